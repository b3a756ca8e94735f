package history

import (
	"strings"
	"testing"
	"time"

	"ako/bench"
	"ako/bench/spec"
	"ako/bench/stats"
	"ako/gitlog"
)

// measured returns a correct step of this code, with the outcome of its comparison unless that is empty.
func measured(code string, ms float64, outcome stats.Outcome) Record {
	r := Record{Blobs: Blobs{Solution: BlobIDs{"k": gitlog.ID(code)}}}
	r.Correct, r.Metrics = new(true), []bench.Metric{{Name: "k", Value: ms, Unit: "ms"}}
	if outcome != "" {
		change := stats.Change{Name: "k", Outcome: outcome, Ratio: 2, Confirmed: true}
		r.Comparison = &stats.Comparison{Change: change, Workloads: []stats.Change{change}}
	}
	return r
}

// add judges r as the next step, and appends it.
func (h *History) add(r Record, kind Kind) *Record {
	if r.Iter = len(h.Records); kind != KindBaseline {
		r.ComparedWith = new(h.Best().Iter)
		if same := h.Measured(r.Blobs.Solution, h.Epoch()); same != nil {
			r.SameAs = new(same.Iter)
		}
	}
	h.Judge(&r, Facts{Kind: kind, MinEffect: 0.01, Solution: []string{"solution"}})
	h.Records = append(h.Records, r)
	return h.Last()
}

func TestJudge(t *testing.T) {
	wrong := func(r *Record) { r.Correct, r.Fault = new(false), bench.FaultWrong }
	for name, c := range map[string]struct {
		record Record
		edit   func(*Record)
		kind   Kind
		status Status
		best   int
		says   string
	}{
		"a gain":               {record: measured("new", 5, stats.Improved), status: Improved, best: 3},
		"a loss":               {record: measured("new", 20, stats.Regression), status: Regression},
		"no comparison":        {record: measured("new", 5, ""), status: NoChange},
		"a wrong result":       {record: measured("new", 5, stats.Improved), edit: wrong, status: Failed},
		"a probe":              {record: measured("new", 5, stats.Improved), kind: KindProbe, status: Probe},
		"a wrong probe":        {record: measured("new", 5, ""), edit: wrong, kind: KindProbe, status: Probe},
		"the best again":       {record: measured("start", 5, stats.Improved), status: NoChange, says: "byte for byte that of step 0"},
		"a loser again":        {record: measured("slow", 20, stats.Regression), status: Regression, says: "step 1 already measured"},
		"rejected code":        {record: measured("racy", 5, stats.Improved), status: Improved, says: "step 2, which was rejected"},
		"an unchecked gain":    {record: measured("new", 5, stats.Improved), edit: func(r *Record) { r.Correct = nil }, status: Improved, says: "nothing checked it"},
		"a stale build":        {record: measured("new", 5, stats.Improved), edit: func(r *Record) { r.Stale = true }, status: NoChange, says: "no verdict"},
		"a baseline":           {record: measured("new", 20, ""), kind: KindBaseline, status: Baseline, best: 3},
		"a wrong baseline":     {record: measured("new", 20, ""), edit: wrong, kind: KindBaseline, status: Failed},
		"a finish":             {record: measured("start", 10, stats.Improved), kind: KindFinal, status: Final, says: "step 0 agrees"},
		"a finish that drifts": {record: measured("start", 12, ""), kind: KindFinal, status: Final, says: "step 0 disagrees"},
		"a finish that fails":  {record: measured("start", 10, ""), edit: wrong, kind: KindFinal, status: Failed, says: "is not finished"},
	} {
		var h History
		h.add(measured("start", 10, ""), KindBaseline)
		h.add(measured("slow", 20, stats.Regression), KindAttempt)
		if err := h.Decide(h.add(measured("racy", 5, stats.Improved), KindAttempt), Reject, "racy", time.Time{}); err != nil {
			t.Fatal(err)
		}
		if c.edit != nil {
			c.edit(&c.record)
		}
		got := h.add(c.record, c.kind)
		said := got.Reason + strings.Join(got.Warnings, "\n")
		if got.Status != c.status || h.Best().Iter != c.best || !strings.Contains(said, c.says) || c.says == "" && said != "" {
			t.Errorf("%s is %s, the best is step %d, and it says %q", name, got.Status, h.Best().Iter, said)
		}
		if got.Barred != (c.status == Improved && c.best != got.Iter) {
			t.Errorf("%s: barred is %t", name, got.Barred)
		}
	}
}

func TestSmallLossesOnAGuardAddUp(t *testing.T) {
	withGuard := func(r Record, ms float64) Record {
		r.Metrics = append(r.Metrics, bench.Metric{Name: "small", Value: ms, Unit: "ms", Role: spec.RoleGuard})
		if r.Comparison != nil {
			r.Comparison.Paired = true
			loss := stats.Change{Name: "small", Outcome: stats.NoChange, Ratio: 0.993, Interval: &stats.Interval{0.9929, 0.9931}}
			r.Comparison.Workloads = append(r.Comparison.Workloads, loss)
		}
		return r
	}
	var h History
	h.add(withGuard(measured("start", 8, ""), 1), KindBaseline)
	if first := h.add(withGuard(measured("a", 4, stats.Improved), 1.007), KindAttempt); first.Status != Improved {
		t.Fatalf("one small loss is %s", first.Status)
	}
	second := h.add(withGuard(measured("b", 2, stats.Improved), 1.014), KindAttempt)
	if second.Status != Regression || second.Comparison.Outcome != stats.Regression || !strings.Contains(second.Reason, "worse than step 0 on the guard small") {
		t.Errorf("two small losses are %s: %s", second.Status, second.Reason)
	}
}

func TestPreviousPassesOverProbes(t *testing.T) {
	var h History
	h.add(measured("start", 10, ""), KindBaseline)
	h.add(measured("a", 40, stats.Regression), KindAttempt)
	h.add(measured("b", 1, stats.Improved), KindProbe)
	if got := h.add(measured("c", 20, stats.Regression), KindAttempt).Previous; got == nil || got.Iter != 1 || got.Outcome != stats.Improved {
		t.Errorf("previous is %+v", got)
	}
}
