package trace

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
}

// GapRow is the events of one name.
type GapRow struct {
	Name    string  `json:"name"`
	Calls   int     `json:"calls"`
	TotalUS float64 `json:"self_cuda_total_us"`
	MeanUS  float64 `json:"avg_time_us"`
	Pct     float64 `json:"pct_total"`
	// Shapes are the input dimensions of the operators that launched it in the reported rank.
	Shapes []string `json:"input_shapes,omitempty"`
}
