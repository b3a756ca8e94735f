package rank

import (
	"context"
	"errors"
	"sync"

	"ako/bench"
	"ako/bench/stats"
)

type tournament struct {
	meet     Meet
	inRounds bool
	entries  []entry
	leader   int
	// changes holds each meeting from both sides: the first variant against the second.
	changes map[[2]int]stats.Comparison
}

type entry struct {
	Variant
	// latest is its last measurement as the candidate, and err says why there is none.
	latest *bench.Measurement
	err    error
	// hasLed keeps meetings that contradict each other from passing the lead round for ever.
	hasLed bool
}

func (e entry) out() bool { return e.err != nil || (e.latest != nil && e.latest.Failed()) }

// challengers returns the variants that have yet to meet the leader, newcomers first.
func (t *tournament) challengers() []int {
	var newcomers, others []int
	for i, e := range t.entries {
		_, met := t.changes[[2]int{i, t.leader}]
		switch {
		case e.out() || met || i == t.leader:
		case e.latest == nil:
			newcomers = append(newcomers, i)
		default:
			others = append(others, i)
		}
	}
	return append(newcomers, others...)
}

// challenge has each of the variants meet the leader, all at once.
func (t *tournament) challenge(ctx context.Context, variants []int) {
	measured, errs := make([]*bench.Measurement, len(variants)), make([]error, len(variants))
	var meetings sync.WaitGroup
	for k, i := range variants {
		meetings.Go(func() { measured[k], errs[k] = t.measure(ctx, i, t.leader) })
	}
	meetings.Wait()
	if errors.Join(errs...) != nil && t.leader != Alone && ctx.Err() == nil && !t.leaderStillRuns(ctx) {
		return
	}
	next, bestRatio := t.leader, 0.0
	for k, i := range variants {
		e := &t.entries[i]
		switch e.latest, e.err = measured[k], errs[k]; {
		case e.out():
		case t.leader == Alone:
			next = i
		default:
			change := *e.latest.Comparison
			t.changes[[2]int{i, t.leader}], t.changes[[2]int{t.leader, i}] = change, reversed(change)
			if t.beat(i, t.leader) && !e.hasLed && change.Ratio >= bestRatio {
				next, bestRatio = i, change.Ratio
			}
		}
	}
	if t.leader = next; next != Alone {
		t.entries[next].hasLed = true
	}
}

func (t *tournament) measure(ctx context.Context, candidate, rival int) (*bench.Measurement, error) {
	m, err := t.meet(ctx, candidate, rival)
	switch {
	case err != nil:
		return nil, err
	case !m.Failed() && (m.RuntimeMS == nil || (rival != Alone && m.Comparison == nil)):
		return nil, errors.New("it was not timed")
	}
	return &m, nil
}

// leaderStillRuns finds out whose doing a broken meeting was, and frees the lead if it was the leader's.
func (t *tournament) leaderStillRuns(ctx context.Context) bool {
	leader := &t.entries[t.leader]
	if leader.latest, leader.err = t.measure(ctx, t.leader, Alone); !leader.out() {
		return true
	}
	t.leader = Alone
	clear(t.changes)
	for i := range t.entries {
		t.entries[i].hasLed = false
	}
	return false
}

func (t *tournament) beat(one, other int) bool {
	change := t.changes[[2]int{one, other}]
	return change.Confirmed && change.Outcome == stats.Improved
}

func reversed(c stats.Comparison) stats.Comparison {
	other := stats.Comparison{Change: reversedChange(c.Change), Paired: c.Paired}
	for _, workload := range c.Workloads {
		other.Workloads = append(other.Workloads, reversedChange(workload))
	}
	return other
}

var opposites = map[stats.Outcome]stats.Outcome{
	stats.Improved: stats.Regression, stats.Regression: stats.Improved, stats.NoChange: stats.NoChange,
}

func reversedChange(c stats.Change) stats.Change {
	c.Outcome, c.Ratio = opposites[c.Outcome], 1/c.Ratio
	if c.Interval != nil {
		c.Interval = &stats.Interval{1 / c.Interval[1], 1 / c.Interval[0]}
	}
	return c
}
