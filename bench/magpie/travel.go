package magpie

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Files returns the absolute paths of what a kernel needs on another machine: its working
// folder, its sources, and what its commands name by a relative path.
func (k Kernel) Files() ([]string, error) {
	if err := k.checkDir(); err != nil {
		return nil, err
	}
	paths := []string{k.inDir(".")}
	for _, source := range k.Sources {
		fromHere, _ := filepath.Abs(source) // Without a current folder, nothing is found there.
		paths = append(paths, k.inDir(source), fromHere)
	}
	for _, word := range slices.Concat(slices.Concat(k.Compile, k.Test)...) {
		if word = strings.TrimPrefix(strings.TrimPrefix(word, "-I"), "-L"); strings.HasPrefix(word, "..") {
			paths = append(paths, k.inDir(word))
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	}), nil
}

// Moved returns the kernel with move applied to all that may hold an absolute path.
func (k Kernel) Moved(move func(text string) string) Kernel {
	moveAll := func(texts []string) []string {
		texts = slices.Clone(texts)
		for i := range texts {
			texts[i] = move(texts[i])
		}
		return texts
	}
	k.Dir, k.Env, k.Compile, k.Test = move(k.inDir(".")), moveAll(k.Env), slices.Clone(k.Compile), slices.Clone(k.Test)
	for _, commands := range [][][]string{k.Compile, k.Test} {
		for i := range commands {
			commands[i] = moveAll(commands[i])
		}
	}
	return k
}

// keys is a Kernel without its methods.
type keys Kernel

// placedKernel keeps a kernel's place in its file, which errors on another machine name too.
type placedKernel struct {
	*keys
	Place, DirPlace *string
}

// MarshalJSON implements json.Marshaler.
func (k Kernel) MarshalJSON() ([]byte, error) {
	return json.Marshal(placedKernel{(*keys)(&k), &k.place, &k.dirPlace})
}

// UnmarshalJSON implements json.Unmarshaler.
func (k *Kernel) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &placedKernel{(*keys)(k), &k.place, &k.dirPlace})
}
