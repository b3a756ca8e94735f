package render

import (
	"fmt"
	"slices"

	"ako/bench/trace"
	"ako/bench/trace/source"
)

// withSources adds the columns of Magpie's source finder, and the line, if the rows have sources.
// ako looks for no tests and knows no addresses, so those columns stay empty.
func withSources(header string, rows [][]any, top []trace.GapRow) (string, [][]any) {
	if !slices.ContainsFunc(top, func(row trace.GapRow) bool { return row.Source != nil }) {
		return header, rows
	}
	for i, row := range top {
		found, line := source.Finding{}, ""
		if row.Source != nil {
			found = *row.Source
		}
		if found.Line > 0 {
			line = fmt.Sprint(found.Line)
		}
		resolution, notes := found.Resolution, found.Note
		switch resolution {
		case source.Closed, "":
			resolution, notes = "unsupported", found.Library
		case source.Ambiguous:
			resolution, notes = source.Unresolved, fmt.Sprint("ambiguous: ", found.Candidates)
		}
		rows[i] = append(rows[i], found.Kind, "", found.Root, found.File, "", "", "", notes, resolution, "", line)
	}
	return header + ",kind,category,source_repo,source_file,upstream_url,test_file,test_cmd,notes,source_resolution,source_error,source_line", rows
}
