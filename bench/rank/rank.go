// Package rank orders variants of a kernel from meetings of two at a time. It never
// orders two figures from different meetings by size alone: a winner has beaten each
// other variant side by side, and what cannot be told apart shares a rank. How a
// meeting is measured is the caller's business.
package rank

import (
	"context"
	"fmt"

	"ako/bench"
	"ako/bench/stats"
)

// MaxVariants bounds one ranking.
const MaxVariants = 1000

// Alone stands in for the rival of a variant that is measured by itself.
const Alone = -1

// Variant is how a contestant is named.
type Variant struct {
	// File is its source file, or what stands for that.
	File string `json:"file"`
	// ID is its name in a kernel YAML.
	ID string `json:"id,omitempty"`
}

// Meet checks and times one variant, in turn with a rival that has been checked before.
// Both are indices. An error leaves the candidate unmeasured.
type Meet func(ctx context.Context, candidate, rival int) (bench.Measurement, error)

// Status is where a variant ended.
type Status string

// The places in which a variant may end.
const (
	Winner     Status = "winner"
	Tied       Status = "tied"
	Slower     Status = "slower"
	Failed     Status = "failed"
	Unmeasured Status = "unmeasured"
)

// Row is one variant's result. A nil figure was not measured.
type Row struct {
	// Rank is nil for a variant that failed or was not measured.
	Rank *int `json:"rank"`
	Variant
	Status    Status          `json:"status"`
	Correct   *bool           `json:"correct"`
	Fault     bench.Fault     `json:"fault,omitempty"`
	RuntimeMS *float64        `json:"runtime_ms"`
	RuntimeCI *stats.Interval `json:"runtime_ci"`
	// Ratio is its time over the leader's, from the meeting of the two.
	Ratio   *float64        `json:"ratio"`
	RatioCI *stats.Interval `json:"ratio_ci"`
	// Speedup is against the reference.
	Speedup  *float64       `json:"speedup"`
	Reason   string         `json:"reason"`
	Metrics  []bench.Metric `json:"metrics,omitempty"`
	Warnings []string       `json:"warnings"`
	// Node is where in a cluster its time or its fault was found.
	Node string `json:"node,omitempty"`
}

// Result is a ranking, fastest first.
type Result struct {
	// Winner is nil for a tie, and where no variant is both right and measured.
	Winner  *string      `json:"winner"`
	Reason  string       `json:"reason"`
	Ranking []Row        `json:"ranking"`
	Method  bench.Method `json:"method"`
	Device  bench.Device `json:"device"`
}

// Rank has each variant meet the leader so far, and then the last leader meet the
// rest. It returns an error when that shows nothing of any variant.
func Rank(ctx context.Context, variants []Variant, meet Meet) (Result, error) {
	return (&tournament{meet: meet}).play(ctx, variants)
}

// InRounds is Rank for meetings that are held at the same time on several devices: all variants
// meet the leader, and the one that beats it by most leads the next round. A variant that could not
// be measured may owe that to its device, so then nobody wins.
func InRounds(ctx context.Context, variants []Variant, meet Meet) (Result, error) {
	return (&tournament{meet: meet, inRounds: true}).play(ctx, variants)
}

func (t *tournament) play(ctx context.Context, variants []Variant) (Result, error) {
	if len(variants) == 0 || len(variants) > MaxVariants {
		return Result{}, fmt.Errorf("there are %d variants, and ako ranks from 1 to %d", len(variants), MaxVariants)
	}
	t.leader, t.changes = Alone, map[[2]int]stats.Comparison{}
	for _, variant := range variants {
		t.entries = append(t.entries, entry{Variant: variant})
	}
	for next := t.challengers(); len(next) > 0; next = t.challengers() {
		if !t.inRounds || t.leader == Alone {
			next = next[:1]
		}
		t.challenge(ctx, next)
		if ctx.Err() != nil {
			return Result{}, ctx.Err()
		}
	}
	for _, e := range t.entries {
		if e.err == nil {
			return t.result(), nil
		}
	}
	return Result{}, t.entries[0].err
}
