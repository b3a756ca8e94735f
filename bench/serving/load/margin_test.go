package load

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

// The requests of a wave share a batch, and so most of their scatter.
func TestMarginsCoverTheTruthThoughRequestsShareTheirLuck(t *testing.T) {
	const runs, waves, streams, truth = 200, 10, 8, 1000.0
	random := rand.New(rand.NewPCG(1, 2))
	truths := map[string]float64{"mean_e2el_ms": truth, "median_e2el_ms": truth, "request_throughput": streams}
	covered := map[string]int{}
	for range runs {
		var run Run
		for range waves {
			shared := truth + 100*random.NormFloat64()
			run.duration += time.Duration(shared) * time.Millisecond
			for range streams {
				run.replies = append(run.replies, replyAt(0, 2, 10, int(shared+10*random.NormFloat64())))
			}
		}
		figures, margins := Summarize(nil, run), run.Margins(nil, streams)
		for key, want := range truths {
			if math.Abs(math.Log(*figures[key]/want)) <= margins[key] {
				covered[key]++
			}
		}
	}
	for key := range truths {
		if share := float64(covered[key]) / runs; share < 0.9 || share == 1 {
			t.Errorf("the 95%% interval of %s holds the truth in %.0f%% of runs", key, 100*share)
		}
	}
}

func TestOneRequestHasNoMargins(t *testing.T) {
	if margins := (Run{duration: time.Second, replies: []reply{replyAt(0, 2, 5, 9)}}).Margins(nil, 1); margins != nil {
		t.Error(margins)
	}
}
