package trace

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	captureFolder = "capture_traces"
	captureIndex  = "execution_details.json"
	mostFiles     = 4096
)

// repeats matches what holds the ranks' events a second time, or no steps: splits, merges and captures.
var repeats = regexp.MustCompile(`^(` + captureFolder + `|trace_split|merged-.*|graph_capture_.*|\..+)$`)

// jsonFiles returns a file itself, or the JSON files in and below a folder that skip does not match.
func jsonFiles(root string, skip func(name string) bool) (paths []string, isFolder bool, err error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, false, fmt.Errorf("cannot read %s: %w", root, errors.Unwrap(err))
	}
	if !info.IsDir() {
		return []string{root}, false, nil
	}
	// The separator makes the walk enter a root that is a link.
	root += string(filepath.Separator)
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == root:
			return err
		case skip(entry.Name()):
			if entry.IsDir() {
				return filepath.SkipDir
			}
		case !entry.IsDir() && strings.HasSuffix(strings.TrimSuffix(strings.ToLower(path), ".gz"), ".json"):
			if paths = append(paths, path); len(paths) > mostFiles {
				return fmt.Errorf("%s has more than %d JSON files; name the folder of one run", root, mostFiles)
			}
		}
		return nil
	})
	// A file that was unpacked beside itself is the same trace.
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return slices.Contains(paths, path+".gz") }), true, err
}

var rankInPath = regexp.MustCompile(`(?i)(?:rank[-_]?|-TP-)(\d{1,6})\b|(?:rank[-_]?)(\d{1,6})_`)

// rankOfPath reads a file's name, then its folder's. It is 0 if neither has a rank.
func rankOfPath(path string) int {
	for _, name := range []string{filepath.Base(path), filepath.Base(filepath.Dir(path))} {
		if match := rankInPath.FindStringSubmatch(name); match != nil {
			rank, _ := strconv.Atoi(cmp.Or(match[1:]...))
			return rank
		}
	}
	return 0
}

// captureFiles returns the capture traces of a rank, or all if it has none, as ranks mostly capture the same graphs.
// Without a place given, it looks beside the trace and beside the trace's folder if that is a rank's.
func captureFiles(given, trace string, rank int) ([]string, error) {
	if given == "" {
		folder := filepath.Dir(trace)
		if _, err := os.Stat(filepath.Join(folder, captureFolder)); err != nil && rankInPath.MatchString(filepath.Base(folder)) {
			folder = filepath.Dir(folder)
		}
		given = filepath.Join(folder, captureFolder)
		if _, err := os.Stat(given); err != nil {
			return nil, nil
		}
	}
	paths, _, err := jsonFiles(given, func(name string) bool { return name == captureIndex })
	if own := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return rankOfPath(path) != rank }); len(own) > 0 {
		paths = own
	}
	return paths, err
}

var batchInName = regexp.MustCompile(`(?:^|_)bs_?(\d{1,9})`)

// captureBatch is the batch size of a capture trace by the index beside it or by its name, or 0.
func captureBatch(path string) int {
	var index []struct {
		File  string `json:"file"`
		Batch int    `json:"batch_size"`
	}
	// The index is optional: the annotations in a capture say the same.
	if text, err := os.ReadFile(filepath.Join(filepath.Dir(path), captureIndex)); err == nil && json.Unmarshal(text, &index) == nil {
		for _, entry := range index {
			if entry.File == filepath.Base(path) {
				return entry.Batch
			}
		}
	}
	if match := batchInName.FindStringSubmatch(filepath.Base(path)); match != nil {
		batch, _ := strconv.Atoi(match[1])
		return batch
	}
	return 0
}
