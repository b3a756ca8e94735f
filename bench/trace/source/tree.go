package source

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"sync"
)

// maxFileSize is far above any file that a person wrote.
const maxFileSize = 8 << 20

// definition is a kernel's, in one file.
type definition struct {
	Place
	name   string
	triton bool
	// renamed is set where Triton's repr= adds to the name of each compiled kernel.
	renamed bool
	scope   []string
	arity
	root   string
	inTest bool
}

// language is a kind of file that may define kernels.
type language struct {
	name       string
	extensions []string
}

var (
	python = language{"python", []string{".py"}}
	cxx    = language{"cxx", []string{".cu", ".cuh", ".hip", ".h", ".hh", ".hpp", ".hxx", ".cpp", ".cc", ".cxx", ".inl", ".inc"}}
)

// catalogue lists the files that define each name, from the root of their tree.
type catalogue map[string][]string

// list reads each file of a language under root once. What cannot be read defines nothing.
func list(ctx context.Context, root string, of language) catalogue {
	names, files := catalogue{}, make(chan string, 256)
	var readers sync.WaitGroup
	var guard sync.Mutex
	for range runtime.GOMAXPROCS(0) {
		readers.Go(func() {
			var buffer bytes.Buffer
			for file := range files {
				found := readDefinitions(filepath.Join(root, file), &buffer)
				guard.Lock()
				for _, d := range found {
					if !slices.Contains(names[d.name], file) {
						names[d.name] = append(names[d.name], file)
					}
				}
				guard.Unlock()
			}
		})
	}
	_ = fs.WalkDir(os.DirFS(root), ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && file != "." && holdsNoSource.MatchString(file):
			return fs.SkipDir
		case entry.Type().IsRegular() && slices.Contains(of.extensions, filepath.Ext(file)):
			files <- file
		}
		return ctx.Err()
	})
	close(files)
	readers.Wait()
	return names
}

// holdsNoSource matches hidden folders, environments within a checkout, and PyTorch's 7,000 generated headers.
var holdsNoSource = regexp.MustCompile(`(?:^|/)(?:\.[^/]+|__pycache__|node_modules|site-packages|include/ATen/ops)$`)

func readDefinitions(file string, buffer *bytes.Buffer) (found []definition) {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil
	}
	opened, err := os.Open(file)
	if err != nil {
		return nil
	}
	defer opened.Close()
	buffer.Reset()
	if _, err := buffer.ReadFrom(opened); err != nil {
		return nil
	}
	if filepath.Ext(file) == ".py" {
		found = scanPython(bytes.TrimPrefix(buffer.Bytes(), []byte("\ufeff")))
	} else {
		found = scanC(buffer.Bytes())
	}
	for i := range found {
		found[i].File = file
	}
	return found
}

var testPath = regexp.MustCompile(`(?:^|/)(?:(?:\w+_|unit)?tests?/|test_[^/]*$|[^/]*_test\.\w+$)`)

// tree is a folder that is read when a kernel first needs it.
type tree struct {
	root string
	// installed trees change only by an installer, so their catalogues are kept.
	installed  bool
	catalogues map[string]catalogue
	// files holds what was read for a kernel, as many kernels are instances of one template.
	files map[string][]definition
}

// definitions reads the files afresh, so that no line comes from a kept catalogue.
func (t *tree) definitions(ctx context.Context, name string, in language) (found []definition) {
	if t.catalogues == nil {
		t.catalogues, t.files = map[string]catalogue{}, map[string][]definition{}
	}
	if t.catalogues[in.name] == nil {
		read := list
		if t.installed {
			read = listInstalled
		}
		t.catalogues[in.name] = read(ctx, t.root, in)
	}
	for _, file := range slices.Sorted(slices.Values(t.catalogues[in.name][name])) {
		if t.files[file] == nil {
			t.files[file] = readDefinitions(filepath.Join(t.root, file), new(bytes.Buffer))
		}
		for _, d := range named(t.files[file], name) {
			d.root, d.inTest = t.root, testPath.MatchString(file)
			found = append(found, d)
		}
	}
	return found
}

func definitionsIn(file, name string) []definition {
	return named(readDefinitions(file, new(bytes.Buffer)), name)
}

func named(all []definition, name string) []definition {
	return where(all, func(d definition) bool { return d.name == name })
}
