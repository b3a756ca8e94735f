package worker

import (
	"crypto/rand"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

//go:embed python/main.py python/ako_worker/*.py python/ako_worker/*/*.py
var sources embed.FS

// SourceDigest changes with the embedded Python.
var SourceDigest = sync.OnceValue(func() string {
	var parts []string
	// Reading an embedded file cannot fail.
	_ = fs.WalkDir(sources, ".", func(path string, _ fs.DirEntry, _ error) error {
		content, _ := sources.ReadFile(path)
		parts = append(parts, path, string(content))
		return nil
	})
	return digest(parts...)
})

// install writes the Python into dir and returns its entry point.
func install(dir string) (string, error) {
	target := filepath.Join(dir, "worker-"+SourceDigest())
	// Written each time, since a cleaner of temporary files may have taken some.
	err := fs.WalkDir(sources, ".", func(path string, entry fs.DirEntry, _ error) error {
		file := filepath.Join(target, path)
		if entry.IsDir() {
			return os.MkdirAll(file, 0o700)
		}
		content, _ := sources.ReadFile(path)
		if info, err := os.Stat(file); err == nil && info.Size() == int64(len(content)) {
			return nil
		}
		return writeWhole(file, content)
	})
	return filepath.Join(target, "python", "main.py"), err
}

// writeWhole makes a file appear whole or not at all, since a Python may be reading it.
func writeWhole(path string, content []byte) error {
	partial := path + "." + rand.Text()
	return errors.Join(os.WriteFile(partial, content, 0o600), os.Rename(partial, path))
}
