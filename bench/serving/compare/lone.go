package compare

import (
	"encoding/json"
	"math"

	"ako/bench/serving/load"
	"ako/bench/stats"
)

// assumedDrift is how far two runs of one server are taken to differ, where a side has only one.
const assumedDrift = 0.03

// loneChange judges a ratio by its margin, which is NaN where a side has none.
func loneChange(ratio, margin float64) stats.Change {
	change := stats.Change{Ratio: ratio, Outcome: stats.NoChange}
	if math.IsNaN(margin) {
		return change
	}
	change.Interval = &stats.Interval{ratio / math.Exp(margin), ratio * math.Exp(margin)}
	switch bar := margin + math.Log1p(assumedDrift); {
	case math.Log(ratio) > bar:
		change.Outcome = stats.Improved
	case math.Log(ratio) < -bar:
		change.Outcome = stats.Regression
	}
	return change
}

// margin is one side's part in a figure's interval, as in load.Margins, or NaN.
func margin(runs []run, key string) float64 {
	if interval := stats.SummarizeRuns(samples(runs, key)).Interval(); interval != nil {
		return math.Log(interval[1]/interval[0]) / 2
	}
	if margin, known := runs[0].margins()[key]; known && margin >= 0 {
		return margin
	}
	return math.NaN()
}

// margins returns those that ako saved, or works them out from another client's detail and keeps them.
func (r run) margins() load.Margins {
	if margins, kept := r["margins"].(load.Margins); kept {
		return margins
	}
	var saved struct {
		load.Detail
		Margins load.Margins `json:"margins"`
	}
	encoded, _ := json.Marshal(r) // It came from JSON.
	if json.Unmarshal(encoded, &saved) == nil && saved.Margins == nil {
		concurrency, _ := r.number("max_concurrency")
		saved.Margins = saved.Run().Margins(nil, int(concurrency))
	}
	r["margins"] = saved.Margins
	return saved.Margins
}
