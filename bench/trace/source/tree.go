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
	"strings"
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

func extension(file string) string { return strings.ToLower(filepath.Ext(file)) }

// list reads each file once. What cannot be read defines nothing.
func (s *shelf) list(ctx context.Context) catalogue {
	names, files := catalogue{}, make(chan string, 256)
	var readers sync.WaitGroup
	var guard sync.Mutex
	for range runtime.GOMAXPROCS(0) {
		readers.Go(func() {
			var buffer bytes.Buffer
			for file := range files {
				found := readDefinitions(filepath.Join(s.tree.root, file), &buffer)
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
	_ = fs.WalkDir(os.DirFS(s.tree.root), s.folder, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && file != s.folder && (holdsNoSource.MatchString(file) || s.tree.installed && slices.Contains(vendorsHeaders, file)):
			return fs.SkipDir
		case entry.Type().IsRegular() && slices.Contains(s.language.extensions, extension(file)):
			files <- file
		}
		return ctx.Err()
	})
	close(files)
	readers.Wait()
	return names
}

// holdsNoSource matches hidden folders, environments within a checkout, and PyTorch's 8,000 headers of host code.
var holdsNoSource = regexp.MustCompile(`(?:^|/)(?:\.[^/]+|__pycache__|node_modules|site-packages|include/(?:ATen/ops|torch))$`)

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
	if extension(file) == ".py" {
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

// tree is a checkout or a folder of packages.
type tree struct {
	root string
	// installed trees change only by an installer, so their catalogues are kept.
	installed bool
	shelves   map[[2]string]*shelf
}

// shelf is the files of one language in one folder of a tree. They are read when a kernel first needs them.
type shelf struct {
	tree     *tree
	language language
	folder   string
	names    catalogue
	// files holds what was read for a kernel, as many kernels are instances of one template.
	files map[string][]definition
}

func (t *tree) shelf(of language, folder string) *shelf {
	key := [2]string{of.name, folder}
	if t.shelves == nil {
		t.shelves = map[[2]string]*shelf{}
	}
	if t.shelves[key] == nil {
		t.shelves[key] = &shelf{tree: t, language: of, folder: folder, files: map[string][]definition{}}
	}
	return t.shelves[key]
}

func whole(trees []*tree, of language) (shelves []*shelf) {
	for _, t := range trees {
		shelves = append(shelves, t.shelf(of, "."))
	}
	return shelves
}

func (s *shelf) read(ctx context.Context) catalogue {
	if s.names == nil && s.tree.installed {
		s.names = s.listInstalled(ctx)
	} else if s.names == nil {
		s.names = s.list(ctx)
	}
	return s.names
}

// definitions reads the files afresh, so that no line comes from a kept catalogue.
func (s *shelf) definitions(ctx context.Context, name string) (found []definition) {
	for _, file := range slices.Sorted(slices.Values(s.read(ctx)[name])) {
		if s.files[file] == nil {
			s.files[file] = readDefinitions(filepath.Join(s.tree.root, file), new(bytes.Buffer))
		}
		for _, d := range named(s.files[file], name) {
			d.root, d.inTest = s.tree.root, testPath.MatchString(file)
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
