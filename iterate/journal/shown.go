package journal

import (
	"regexp"
	"strconv"
	"strings"
)

// Row is what a line of a summary table shows, as Markdown.
type Row struct {
	Line                            int
	Title, Speedup, Runtime, Status string
}

// Shown is what a journal tells its reader of each step. It serves to check the journal, never as a source of facts.
type Shown struct {
	Rows map[int][]Row
	// Sections holds the text under each step's last heading.
	Sections map[int]string
}

var (
	tableCell   = regexp.MustCompile(`(?:\\.|[^|\\])*\|`)
	stepHeading = regexp.MustCompile(`^Iter (\d+)\b`)
)

// Read finds the rows and sections in text. A row counts wherever it stands, so a forged one cannot hide in a second table.
func Read(text []byte) Shown {
	shown := Shown{map[int][]Row{}, map[int]string{}}
	const columns = 5
	for i, line := range strings.Split(string(text), "\n") {
		// An indented line is part of a quoted compiler message.
		if strings.HasPrefix(line, "    ") {
			continue
		}
		cells := tableCell.FindAllString(strings.TrimPrefix(strings.TrimSpace(line), "|")+"|", columns)
		if len(cells) < columns {
			continue
		}
		for j, cell := range cells {
			cells[j] = strings.TrimSpace(strings.TrimSuffix(cell, "|"))
		}
		if iter, err := strconv.Atoi(cells[0]); err == nil && cells[columns-1] != "" {
			shown.Rows[iter] = append(shown.Rows[iter], Row{i + 1, cells[1], cells[2], cells[3], cells[4]})
		}
	}
	headings := parse(text).headings
	headings = append(headings, place{offset: len(text)})
	for i, heading := range headings {
		if match := stepHeading.FindSubmatch(heading.text); match != nil {
			iter, _ := strconv.Atoi(string(match[1])) // One too large is no step's.
			shown.Sections[iter] = string(text[heading.offset:headings[i+1].offset])
		}
	}
	return shown
}
