package workspace

import (
	"path/filepath"

	"ako/bench/spec"
)

// Needs returns the absolute paths of a kernel's file and of the local files that it imports, includes or names.
func Needs(source spec.Source, call spec.Call) ([]string, error) {
	needed := newBundle(source.Root)
	needed.call = call
	err := needed.addEntry(filepath.Clean(source.Path()))
	return needed.names(), err
}
