package magpie

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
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

// absolutePath finds a path at the start of a word, after a flag such as -I, or in a list.
var absolutePath = regexp.MustCompile(`(^|^-\w|\s-\w|[\s=:,"'<>])(/[^\s:,;"'<>]*)`)

// Moved returns the kernel for a machine on which the files that were sent, and all within them, lie where there says.
func (k Kernel) Moved(sent []string, there func(path string) string) Kernel {
	move := func(text string) string {
		starts := absolutePath.FindAllStringSubmatchIndex(text, -1)
		for _, match := range slices.Backward(starts) {
			if rest := text[match[4]:]; slices.ContainsFunc(sent, func(path string) bool { return startsWithPath(rest, path) }) {
				text = text[:match[4]] + there(rest)
			}
		}
		return text
	}
	moveAll := func(texts []string) []string {
		texts = slices.Clone(texts)
		for i := range texts {
			texts[i] = move(texts[i])
		}
		return texts
	}
	k.Dir, k.Env, k.Compile, k.Test = there(k.inDir(".")), moveAll(k.Env), slices.Clone(k.Compile), slices.Clone(k.Test)
	for _, commands := range [][][]string{k.Compile, k.Test} {
		for i := range commands {
			commands[i] = moveAll(commands[i])
		}
	}
	return k
}

func startsWithPath(text, path string) bool {
	rest, found := strings.CutPrefix(text, path)
	return found && (rest == "" || strings.ContainsAny(rest[:1], "/ :,;\"'"))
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
