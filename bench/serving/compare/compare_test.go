package compare

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ako/bench/stats"
)

func vllmResult(throughput, tpot float64) string {
	return fmt.Sprintf(`{"model_id": "m", "num_prompts": 10, "request_rate": "inf", "max_concurrency": 4, "completed": 10,
"total_input_tokens": 1000, "total_output_tokens": 500, "output_throughput": %v, "median_tpot_ms": %v, "mean_e2el_ms": 9}`+"\n", throughput, tpot)
}

func compareTexts(t *testing.T, before, after string) (Comparison, error) {
	t.Helper()
	paths := []string{filepath.Join(t.TempDir(), "old.json"), filepath.Join(t.TempDir(), "new.json")}
	for i, content := range []string{before, after} {
		if err := os.WriteFile(paths[i], []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return Results(paths[0], paths[1], nil)
}

func TestGainsAndNoise(t *testing.T) {
	var random *rand.Rand
	runs := func(speed float64) (text string) {
		for range confirmingRuns {
			noisy := speed * (1 + 0.02*random.NormFloat64())
			text += vllmResult(100*noisy, 10/noisy)
		}
		return text
	}
	for speed, want := range map[float64]stats.Outcome{1: stats.NoChange, 1.3: stats.Improved, 0.7: stats.Regression} {
		random = rand.New(rand.NewPCG(1, 2))
		for range 20 {
			c, err := compareTexts(t, runs(1), runs(speed))
			if err != nil {
				t.Fatal(err)
			}
			for _, f := range c.Workloads[0].Figures[:2] {
				if *f.Outcome != want || !f.Confirmed || f.Interval == nil {
					t.Errorf("at speed %v, %s is %s: %+v", speed, f.Name, *f.Outcome, f)
				}
			}
		}
	}
}

func TestWhatGivesNoVerdict(t *testing.T) {
	one := vllmResult(100, 10)
	for warning, after := range map[string]string{
		"one run":         vllmResult(200, 5),
		"requests failed": strings.Repeat(strings.NewReplacer(`"completed": 10`, `"completed": 5`, "1000", "500", "500", "250").Replace(vllmResult(200, 5)), 2),
		"does not give its concurrency": `{"model": "m", "latency": {"tpot": {"median_ms": 5}, "e2el": {"mean_ms": 0}},
			"throughput": {"output_throughput": 200, "completed_requests": 10, "total_input_tokens": 1010, "total_output_tokens": 500}}`,
		"mean_e2el_ms is left out": strings.Replace(vllmResult(200, 5), `"mean_e2el_ms": 9`, `"mean_e2el_ms": 0`, 1),
		"no interval": `{"request_rate": Infinity, "max_concurrency": 4, "completed": 10, "total_input_tokens": 1000,
			"total_output_tokens": 500, "output_throughput": 200, "median_tpot_ms": 5}`,
	} {
		c, err := compareTexts(t, one+one, after)
		if err != nil || !strings.Contains(strings.Join(c.Warnings, "\n"), warning) {
			t.Fatalf("%s: %q, %v", warning, c.Warnings, err)
		}
		for _, f := range c.Workloads[0].Figures[:2] {
			if f.Outcome != nil || f.Ratio != 2 {
				t.Errorf("%s: %+v", warning, f)
			}
		}
	}
}

func TestLoneRuns(t *testing.T) {
	withMargin := func(tpot, margin float64) string {
		return strings.Replace(vllmResult(100, tpot), "}", fmt.Sprintf(`, "margins": {"median_tpot_ms": %v}}`, margin), 1)
	}
	detailed := strings.Replace(vllmResult(100, 5), "}", `, "duration": 1, "input_lens": [9, 9, 9, 9], "output_lens": [2, 2, 2, 2],
		"ttfts": [0.1, 0.1, 0.1, 0.1], "itls": [[0.0049], [0.005], [0.0051], [0.005]]}`, 1)
	for after, want := range map[string]stats.Outcome{
		withMargin(8, 0.01): stats.Improved, withMargin(12, 0.01): stats.Regression,
		withMargin(8, 0.3): stats.NoChange, withMargin(9.8, 0): stats.NoChange,
		detailed: stats.Improved, vllmResult(100, 5) + vllmResult(100, 5.1) + vllmResult(100, 4.9): stats.Improved,
	} {
		c, err := compareTexts(t, withMargin(10, 0.01), after)
		if err != nil {
			t.Fatal(err)
		}
		f := c.Workloads[0].Figures[1]
		if f.Outcome == nil || *f.Outcome != want || f.Confirmed || !(f.Interval[0] < f.Ratio && f.Ratio < f.Interval[1]) {
			t.Errorf("%s gave %+v, want %s", after, f, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	one := vllmResult(100, 10)
	for want, after := range map[string]string{
		"concurrency 4 against unlimited": strings.Replace(one, `"max_concurrency": 4`, `"max_concurrency": null`, 1),
		"tokens out 50 against 25":        strings.Replace(one, "500", "250", 1),
		"new.json:2: this is no JSON":     strings.Replace(one, "500", "five", 1),
		"holds no result":                 `{"error": "interrupted"}`,
	} {
		if _, err := compareTexts(t, one, after); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
