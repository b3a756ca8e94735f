package render

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ako/bench/trace"
)

// Workload is the load that was traced, for the names of files. A zero is not known and is left out.
type Workload struct{ ISL, OSL, Concurrency int }

func (w Workload) suffix() (text string) {
	for i, value := range []int{w.ISL, w.OSL, w.Concurrency} {
		if value > 0 {
			text += fmt.Sprintf("_%s%d", []string{"ISL", "OSL", "CONC"}[i], value)
		}
	}
	return text
}

// Files are contents by their paths in a result folder.
type Files map[string][]byte

var unfitForFileName = regexp.MustCompile(`[^\pL\pN_]+`)

// TraceLensFiles returns the folder tracelens: a roofline table for each stage, and the timeline.
func TraceLensFiles(r *trace.Report, workload Workload) Files {
	files := Files{}
	for _, p := range parts(r) {
		stem := fmt.Sprintf("%.40s", strings.Trim(unfitForFileName.ReplaceAllString(p.name, "_"), "_"))
		path := func() string {
			return "tracelens/" + cmp.Or(stem, "span") + workload.suffix() + "_kernel_roofline_simple.csv"
		}
		for base, n := stem, 2; files[path()] != nil; n++ {
			stem = fmt.Sprintf("%s_%d", base, n)
		}
		files[path()] = rooflineCSV(p.Operations)
	}
	if r.Timeline != nil {
		files["tracelens/gpu_timeline.csv"] = timelineCSV(*r.Timeline)
	}
	return files
}

// GapFiles returns the folder gap_analysis, or nothing for nil.
func GapFiles(gap *trace.GapAnalysis) Files {
	files := Files{}
	if gap != nil {
		files["gap_analysis/gap_analysis.csv"] = gapCSV(gap.TopKernels)
		for rank, rows := range gap.ByRank {
			files[fmt.Sprintf("gap_analysis/gap_analysis_rank%d.csv", rank)] = gapCSV(rows)
		}
	}
	return files
}

// Write puts the files in a folder and returns their paths. It writes all or none,
// and replaces nothing: a file that is there already must have the same content.
func (f Files) Write(folder string) (paths []string, err error) {
	absent := Files{}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		path := filepath.Join(folder, name)
		paths = append(paths, path)
		switch content, err := os.ReadFile(path); {
		case errors.Is(err, fs.ErrNotExist):
			absent[path] = f[name]
		case err != nil:
			return nil, fmt.Errorf("cannot write to %s: %w", folder, err)
		case !bytes.Equal(content, f[name]):
			return nil, fmt.Errorf("%s is there already, with other content; nothing was written. Name another folder, or remove the old results", path)
		}
	}
	var created []string
	for path, content := range absent {
		if err := create(path, content); err != nil {
			for _, path := range created {
				_ = os.Remove(path) // The first error is the one to tell.
			}
			return nil, fmt.Errorf("cannot write to %s: %w", folder, err)
		}
		created = append(created, path)
	}
	return paths, nil
}

func create(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = cmp.Or(err, file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}
