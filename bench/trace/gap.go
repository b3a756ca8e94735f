package trace

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"ako/bench/trace/events"
	"ako/bench/trace/source"
)

// GapSettings are those of Magpie's gap analysis, which sums events by name and measures no gaps.
type GapSettings struct {
	// StartPct and EndPct bound a window of each file's time span. An event that touches it counts in full.
	StartPct      float64 `json:"trace_start_pct"`
	EndPct        float64 `json:"trace_end_pct"`
	TopK          int     `json:"top_k"`
	MinDurationUS float64 `json:"min_duration_us"`
	// Categories match any part of an event's category. An empty list takes in all.
	Categories       []string `json:"categories"`
	IgnoreCategories []string `json:"ignore_categories"`
}

// DefaultGapSettings are Magpie's defaults.
func DefaultGapSettings() GapSettings {
	return GapSettings{
		EndPct: 100, TopK: 20,
		Categories: []string{"kernel", "gpu"}, IgnoreCategories: []string{"gpu_user_annotation", "user_annotation"},
	}
}

// GapAnalysis is the gap_analysis entry of Magpie's report. Unlike a Report, it sums all ranks.
type GapAnalysis struct {
	Config          GapSettings `json:"config"`
	TotalDurationUS float64     `json:"total_duration_us"`
	NumRanks        int         `json:"num_ranks"`
	TopKernels      []GapRow    `json:"top_kernels"`
	// ByRank has the top rows of each rank.
	ByRank map[int][]GapRow `json:"-"`
}

// GapRow is the events of one name.
type GapRow struct {
	Name    string  `json:"name"`
	Calls   int     `json:"calls"`
	TotalUS float64 `json:"self_cuda_total_us"`
	MeanUS  float64 `json:"avg_time_us"`
	Pct     float64 `json:"pct_total"`
	// Shapes are the input dimensions of the operators that launched it in the reported rank.
	Shapes []string        `json:"input_shapes,omitempty"`
	Source *source.Finding `json:"source,omitempty"`
}

// Validate says which setting is out of range.
func (s GapSettings) Validate() error {
	switch {
	case !(0 <= s.StartPct && s.StartPct < s.EndPct && s.EndPct <= 100):
		return fmt.Errorf("the gap analysis's window is %g%% to %g%%; give a start below the end, both from 0 to 100", s.StartPct, s.EndPct)
	case s.TopK < 1:
		return fmt.Errorf("the gap analysis's top_k is %d; give 1 or more", s.TopK)
	}
	return nil
}

// collect adds the events of a file that the settings take in.
func (s GapSettings) collect(file *events.File, into sums) {
	first, last := int64(math.MaxInt64), int64(math.MinInt64)
	for e := range file.All() {
		first, last = min(first, e.Start), max(last, e.End)
	}
	span := float64(last - first)
	from, to := first+int64(span*s.StartPct/100), last-int64(span*(100-s.EndPct)/100)
	taken := make([]bool, len(file.Categories))
	for i, category := range file.Categories {
		matches := func(part string) bool { return strings.Contains(strings.ToLower(category), strings.ToLower(part)) }
		taken[i] = (len(s.Categories) == 0 || slices.ContainsFunc(s.Categories, matches)) && !slices.ContainsFunc(s.IgnoreCategories, matches)
	}
	for e := range file.All() {
		if taken[e.Category] && e.End >= from && e.Start <= to && microseconds(e.Duration()) >= s.MinDurationUS {
			into.add(file.Name(e), sum{1, e.Duration()})
		}
	}
}

func (s GapSettings) analysis(processes []*process, operations []Operation) *GapAnalysis {
	shapes := map[string][]string{}
	for _, operation := range operations {
		for _, kernel := range operation.Kernels {
			if dims := string(operation.Dims); dims != "" && !slices.Contains(shapes[kernel], dims) {
				shapes[kernel] = append(shapes[kernel], dims)
			}
		}
	}
	all, ofRank := sums{}, map[int]sums{}
	for _, p := range processes {
		if ofRank[p.rank] == nil {
			ofRank[p.rank] = sums{}
		}
		for name, one := range p.gap {
			all.add(name, one)
			ofRank[p.rank].add(name, one)
		}
	}
	analysis := &GapAnalysis{
		Config: s, TotalDurationUS: microseconds(all.total().ns), NumRanks: len(ofRank),
		TopKernels: s.top(all, shapes), ByRank: map[int][]GapRow{},
	}
	for rank, names := range ofRank {
		analysis.ByRank[rank] = s.top(names, shapes)
	}
	return analysis
}

func (s GapSettings) top(names sums, shapes map[string][]string) []GapRow {
	rows, whole := []GapRow{}, names.total().ns
	for _, name := range names.longestFirst()[:min(s.TopK, len(names))] {
		one := names[name]
		us := microseconds(one.ns)
		rows = append(rows, GapRow{name, one.calls, us, us / float64(one.calls), percent(one.ns, whole), shapes[name], nil})
	}
	return rows
}
