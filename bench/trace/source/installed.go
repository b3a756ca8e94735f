package source

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ako/bench/base/proc"
)

const pythonTimeout = 5 * time.Second

// installedTrees asks the interpreter where its packages are, and imports none. Without a Python there are none.
func installedTrees(ctx context.Context) (trees []*tree) {
	output, _ := proc.Output(ctx, pythonTimeout, proc.Python(), "-c", `import sys; print(*sys.path, sep="\n")`)
	seen := map[string]bool{}
	for folder := range strings.SplitSeq(output, "\n") {
		// lib64 is often a link to lib.
		folder, err := filepath.EvalSymlinks(folder)
		if base := filepath.Base(folder); err == nil && !seen[folder] && (base == "site-packages" || base == "dist-packages") {
			seen[folder] = true
			trees = append(append(trees, editableTrees(folder)...), &tree{root: folder, installed: true})
		}
	}
	return trees
}

// editableTrees returns the checkouts that `pip install -e` linked into a folder of packages.
func editableTrees(packages string) (trees []*tree) {
	records, _ := filepath.Glob(filepath.Join(packages, "*.dist-info", "direct_url.json"))
	for _, file := range records {
		var record struct {
			URL     string `json:"url"`
			DirInfo struct {
				Editable bool `json:"editable"`
			} `json:"dir_info"`
		}
		if !readJSON(file, &record) || !record.DirInfo.Editable {
			continue
		}
		if address, err := url.Parse(record.URL); err == nil && address.Scheme == "file" {
			trees = append(trees, &tree{root: address.Path})
		}
	}
	return trees
}

// torchHeaders holds PyTorch's own kernels alone.
const torchHeaders = "torch/include"

// vendorsHeaders are most of the C++ that is installed, and define nobody else's kernels.
var vendorsHeaders = []string{torchHeaders, "nvidia", "triton/backends"}

// likelySets returns the installed files that may define a kernel.
// Reading all of them takes several times as long as reading a trace.
func likelySets(trees []*tree, of language, name symbol, kernel Kernel) (sets []*fileSet) {
	folders := []string{"."}
	switch {
	case pyTorchName.MatchString(name.text):
		folders = []string{torchHeaders}
	case of.name == python.name && len(kernel.Frames) > 0 && (name.cxx || kernel.Minor):
		folders = packagesOf(kernel.Frames)
	}
	for _, t := range trees {
		if !t.installed {
			sets = append(sets, t.fileSet(of, "."))
			continue
		}
		for _, folder := range folders {
			sets = append(sets, t.fileSet(of, folder))
		}
	}
	return sets
}

// packagesOf returns every name in the frames' paths, as the machine that was traced may have had a package anywhere.
func packagesOf(frames []string) (names []string) {
	for _, frame := range frames {
		path, _, _ := strings.Cut(frame, "(")
		names = append(names, strings.Split(path, "/")...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" || name[0] == '.' })
}

// indexFormat changes when the scanners find other names.
const indexFormat = 3

// listInstalled caches the index until a package is added or removed, which changes the folder's time.
func (s *fileSet) listInstalled(ctx context.Context) index {
	folder := filepath.Join(s.tree.root, s.folder)
	if _, err := os.Stat(folder); err != nil {
		return index{}
	}
	info, err := os.Stat(s.tree.root)
	cache, cacheErr := os.UserCacheDir()
	if err != nil || cacheErr != nil {
		return s.list(ctx)
	}
	var kept struct {
		Stamp string `json:"stamp"`
		Names index  `json:"names"`
	}
	file := proc.CacheFile(filepath.Join(cache, "ako", "sources", fmt.Sprintf("%.8x-%s.json", sha256.Sum256([]byte(folder)), s.language.name)))
	stamp := fmt.Sprint(indexFormat, info.ModTime().UnixNano())
	if file.Load(&kept) && kept.Stamp == stamp {
		return kept.Names
	}
	kept.Stamp, kept.Names = stamp, s.list(ctx)
	if ctx.Err() == nil {
		file.Store(kept)
	}
	return kept.Names
}

func readJSON(file string, into any) bool {
	content, err := os.ReadFile(file)
	return err == nil && json.Unmarshal(content, into) == nil
}

// inductorCache is where torch.compile writes its kernels on this machine.
func inductorCache() string {
	if folder := os.Getenv("TORCHINDUCTOR_CACHE_DIR"); folder != "" {
		return folder
	}
	name := os.Getenv("USER")
	if current, err := user.Current(); name == "" && err == nil {
		name = current.Username
	}
	return filepath.Join(os.TempDir(), "torchinductor_"+name)
}

// generated finds a kernel of Inductor's. Every compiled graph numbers its kernels from 0, so the name
// alone proves nothing: only the file does, which is named by a hash of its content.
func (f *Finder) generated(ctx context.Context, name, recordedFile string) Finding {
	finding := Finding{Kind: Inductor, Resolution: Unresolved}
	if recordedFile != "" {
		if found := definitionsIn(recordedFile, name); len(found) > 0 {
			return finding.resolve(found)
		}
	}
	// The cache may have been copied from the machine that was traced.
	hashed := filepath.Join(filepath.Base(filepath.Dir(recordedFile)), filepath.Base(recordedFile))
	if found := definitionsIn(filepath.Join(f.cache.root, hashed), name); len(found) > 0 {
		return finding.resolve(found)
	}
	sameName := definitions(ctx, allFiles(f.checkouts, python), name)
	if recordedFile == "" {
		finding.Note = "the trace does not name its file; record it with record_shapes=True"
		return finding.withCandidates(append(sameName, f.cache.fileSet(python, ".").definitions(ctx, name)...))
	}
	if found := where(sameName, func(d definition) bool { return filepath.Base(d.File) == filepath.Base(recordedFile) }); len(found) > 0 {
		return finding.resolve(found[:1])
	}
	finding.Note = "it was generated as " + recordedFile + ", which is not here; name a copy of that cache with --source"
	return finding
}
