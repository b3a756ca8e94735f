package serving

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"time"

	"ako/bench/magpie/node"
	"ako/bench/serving/load"
)

// Report is all that one benchmark found. Its JSON has the keys of a lone result at the top, and several under sweep.
type Report struct {
	Results []Result
	Metrics []Metric
	// Profile is nil unless there was a profiled run.
	Profile  *Profile
	Folder   string
	Remarks  []node.Remark
	Warnings []string
}

// Result is one workload's figures, from all its runs together.
type Result struct {
	Workload load.Workload
	Figures  load.Figures
	Details
}

// Details is a result apart from its figures. The keys down to max_concurrency are vLLM's.
type Details struct {
	Date         string    `json:"date"`
	Backend      string    `json:"backend"`
	EndpointType string    `json:"endpoint_type"`
	Label        *string   `json:"label"`
	Model        string    `json:"model_id"`
	Tokenizer    *string   `json:"tokenizer_id"`
	Prompts      int       `json:"num_prompts"`
	Rate         load.Rate `json:"request_rate"`
	Burstiness   load.Rate `json:"burstiness"`
	Concurrency  *int      `json:"max_concurrency"`

	InputLen   int            `json:"input_len"`
	OutputLen  int            `json:"output_len"`
	RangeRatio float64        `json:"range_ratio"`
	URL        string         `json:"url"`
	PromptForm string         `json:"prompt_form"`
	Seed       uint64         `json:"seed"`
	Failures   []load.Failure `json:"failures"`
	// Runs holds each run's own figures, if there are several.
	Runs     []load.Figures `json:"runs,omitempty"`
	Warnings []string       `json:"warnings"`
}

func (b *benchmark) result(w load.Workload, runs []load.Run) Result {
	endpoint := "openai"
	if b.client.Form() == "chat" {
		endpoint = "openai-chat"
	}
	r := Result{w, load.Summarize(b.Goodput, runs...), Details{
		Date: time.Now().Format("20060102-150405"), Backend: cmp.Or(b.Config.Framework, endpoint), EndpointType: endpoint,
		Model: cmp.Or(b.Config.Model, b.client.Model), Prompts: w.Prompts, Rate: load.Rate(w.Rate), Burstiness: load.Rate(w.Burstiness),
		InputLen: w.InputLen, OutputLen: w.OutputLen, RangeRatio: w.RangeRatio,
		URL: b.client.URL(), PromptForm: b.client.Form(), Seed: b.Seed, Failures: load.Failures(runs...), Warnings: load.Doubts(runs...),
	}}
	if w.Concurrency > 0 {
		r.Concurrency = &w.Concurrency
	}
	if math.IsInf(w.Rate, 1) && w.Prompts < w.Concurrency {
		r.Warnings = append(r.Warnings, "there are fewer prompts than streams, so that concurrency was never reached; raise --num-prompts")
	}
	if len(runs) > 1 {
		for _, run := range runs {
			r.Runs = append(r.Runs, load.Summarize(b.Goodput, run))
		}
	}
	return r
}

// Failed reports whether any request failed.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r.Results, func(result Result) bool { return len(result.Failures) > 0 })
}

// MarshalJSON implements json.Marshaler.
func (r Result) MarshalJSON() ([]byte, error) { return joinObjects(r.Details, r.Figures) }

// MarshalJSON implements json.Marshaler.
func (r Report) MarshalJSON() ([]byte, error) {
	rest := map[string]any{
		"metrics": append([]Metric{}, r.Metrics...), "profile": r.Profile, "result_dir": nil, "ignored": append([]node.Remark{}, r.Remarks...),
	}
	if r.Folder != "" {
		rest["result_dir"] = r.Folder
	}
	if len(r.Results) != 1 {
		return joinObjects(map[string]any{"sweep": r.Results, "warnings": append([]string{}, r.Warnings...)}, rest)
	}
	lone := r.Results[0]
	lone.Warnings = append(slices.Clip(lone.Warnings), r.Warnings...)
	return joinObjects(lone, rest)
}

// joinObjects makes one JSON object of several, none of them empty, and keeps the order of their keys.
func joinObjects(objects ...any) ([]byte, error) {
	members := make([][]byte, len(objects))
	for i, object := range objects {
		encoded, err := json.Marshal(object)
		if err != nil {
			return nil, err
		}
		members[i] = encoded[1 : len(encoded)-1]
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), nil
}
