package history

import (
	"fmt"
	"maps"
	"math"
	"path"
	"slices"

	"ako/bench"
	"ako/bench/base/plain"
	"ako/bench/stats"
)

// Kind is what a step was measured for.
type Kind int

// The kinds of step.
const (
	KindAttempt Kind = iota
	KindProbe
	KindBaseline
	KindFinal
)

// Facts is what a verdict needs beside the records.
type Facts struct {
	Kind Kind
	// MinEffect is the smallest relative change that counts.
	MinEffect float64
	// Solution holds the solution's patterns, to tell the author where edits count.
	Solution []string
}

// Judge gives a new record its status. No other code sets one, or changes what the measurement concluded.
// Unless the record is a baseline, its ComparedWith has to be a step of h.
func (h History) Judge(record *Record, facts Facts) {
	switch {
	case facts.Kind == KindBaseline && record.Failed():
		record.Status = Failed
	case facts.Kind == KindBaseline:
		record.Status, record.Gain = Baseline, new(1.0)
	case facts.Kind == KindFinal:
		judgeFinal(record, h.Find(record.ComparedWith))
	default:
		h.discountComparison(record, facts.Solution)
		best := h.Find(record.ComparedWith)
		record.AgainstRebaseline = record.Epoch > 0 && best.Status == Baseline
		record.AgainstReference = record.PairedWith(best.Iter) && best.IsReference() && record.Screened == nil
		record.Status = statusOf(record, facts.Kind)
		if record.Carried {
			Rank(h.Epoch()).judgeCarried(record)
		} else if record.Status == Improved {
			Rank(h.Epoch()).judgeGain(record, facts.MinEffect)
		}
		record.Previous = h.previous(record, facts.MinEffect)
	}
}

// discountComparison overrules a comparison that cannot be about the edit: that of a stale build, or of the best solution with itself.
func (h History) discountComparison(record *Record, solution []string) {
	// A rebuild after a stale one is other code, though the solution is the same.
	best := h.Find(record.ComparedWith)
	isBest := record.HasSolutionOf(best) && (!best.Stale || maps.Equal(record.Artefacts, best.Artefacts))
	switch {
	case record.Stale && !record.Failed():
		record.Comparison = nil
		record.Reason = "no verdict: the artefacts were built from other source, so the figures may not be this solution's"
	case isBest && !record.Failed():
		if record.Reason = fmt.Sprintf("the solution is byte for byte that of step %d, the best", best.Iter); record.Tuning == nil {
			record.Reason += "; edits count only in " + plain.List(solution)
		}
		if record.Comparison != nil {
			record.Comparison.Outcome = stats.NoChange
			for i := range record.Comparison.Workloads {
				record.Comparison.Workloads[i].Outcome = stats.NoChange
			}
		}
	case record.SameAs != nil && record.Screened == nil && h.Find(record.SameAs).Screened != nil:
		// Measuring on all workloads what was only screened is no repeat.
	case record.SameAs != nil && maps.Equal(record.Artefacts, h.Find(record.SameAs).Artefacts):
		record.Warnf("step %d already measured this very solution", *record.SameAs)
	}
}

func statusOf(record *Record, kind Kind) Status {
	switch {
	case kind == KindProbe:
		return Probe
	case record.Failed():
		return Failed
	case record.Comparison == nil:
		return NoChange
	}
	return Status(record.Comparison.Outcome)
}

// judgeGain holds a step that beat the best to the earlier steps and decisions.
func (r *Ranking) judgeGain(record *Record, minEffect float64) {
	if loss := r.cumulativeLoss(record, minEffect); loss != "" {
		record.Status, record.Comparison.Outcome = Regression, stats.Regression
		record.Reason = fmt.Sprintf("%s; to accept that, run `ako keep %d -m WHY`\nagainst the best step alone: %s", loss, record.Iter, record.Reason)
	} else if bar := r.bar(record); bar != "" {
		record.Barred = true
		record.Warnf("this step does not become the best: %s", bar)
	}
}

// judgeCarried says what becomes of the best step now that it has been measured with outside changes.
func (r *Ranking) judgeCarried(record *Record) {
	subject := fmt.Sprintf("this is step %d, the best, with what changed outside the run since", *record.ComparedWith)
	switch bar := r.bar(record); {
	case record.Failed():
		record.Warnf("%s, and it fails; mend it and run `ako rebaseline -m WHY`, or take that change back with `git revert`", subject)
	case bar != "":
		record.Barred = true
		record.Warnf("%s, but it does not become the best: %s", subject, bar)
	default:
		record.Warnf("%s, so it takes that step's place whatever its time; the figures before it predate the change", subject)
	}
}

func (h History) previous(record *Record, minEffect float64) *Previous {
	counts := func(r *Record) bool { return !r.Failed() && r.Status != Probe && !r.Stale && r.Screened == nil }
	previous := LastWhere(h.Epoch(), counts)
	if record.Agent > 0 {
		// The latest step may be another agent's, which says nothing of this one's progress.
		line := newLineage(h.Epoch(), nil).line(record)
		if i := slices.IndexFunc(line, counts); i >= 0 {
			previous = line[i]
		}
	}
	if previous == nil || record.Stale || record.Screened != nil {
		return nil
	}
	comparison := record.Comparison
	if previous.Iter != *record.ComparedWith || comparison == nil {
		comparison = bench.CompareRecorded(previous.Measurement, record.Measurement, minEffect)
	}
	if comparison == nil {
		return nil
	}
	return &Previous{previous.Iter, comparison.Change}
}

// MarkStaleBuild sets Stale on a new record whose artefacts were first seen with other sources.
func (h History) MarkStaleBuild(record *Record) {
	if len(record.Artefacts) == 0 {
		return
	}
	const advice = "so this step may have checked and timed old code; rebuild from clean and step again, " +
		"or, if the edit cannot change them and you want it, `ako keep` this step"
	if first := FirstWhere(h.Records, func(r *Record) bool { return maps.Equal(r.Artefacts, record.Artefacts) }); first != nil {
		if changed := record.Blobs.Solution.Differences(first.Blobs.Solution); len(changed) > 0 {
			record.Stale = true
			record.Warnf("stale build: %s changed since step %d and the artefacts (%s) did not, %s",
				plain.List(changed), first.Iter, plain.List(slices.Sorted(maps.Keys(record.Artefacts))), advice)
			return
		}
	}
	// A build may remake its library, and still leave its copy of a header as it was.
	sources := map[string][]string{}
	for name := range record.Blobs.Solution {
		sources[path.Base(name)] = append(sources[path.Base(name)], name)
	}
	var copies []string
	for name, sum := range record.Artefacts {
		if same := sources[path.Base(name)]; len(same) == 1 {
			first := FirstWhere(h.Records, func(r *Record) bool { return r.Artefacts[name] == sum })
			if first != nil && first.Blobs.Solution[same[0]] != record.Blobs.Solution[same[0]] {
				copies = append(copies, name)
			}
		}
	}
	if slices.Sort(copies); len(copies) > 0 {
		record.Stale = true
		record.Warnf("stale build: the artefacts %s did not change with the sources of the same names, %s", plain.List(copies), advice)
	}
}

// drift is the relative difference from which a fresh figure disagrees with a recorded one.
const drift = 0.05

// judgeFinal sets a fresh measurement of the best step against its record.
func judgeFinal(record, best *Record) {
	record.Status, record.Comparison = Final, nil
	if record.Failed() {
		record.Status, record.Title = Failed, "finish with "+record.Title
		record.Warnf("step %d passed when it was recorded and fails now, so the run is not finished", best.Iter)
		if record.FailedMemcheck() {
			record.Warnf("mend it and check that with `ako step --thorough`, or fall back on the best before it with `ako reject %d -m WHY`", best.Iter)
		}
		return
	}
	disagreements := Disagreements(bench.Judged(record.Metrics), best)
	if len(disagreements) == 0 && speedupsDisagree(record, best) {
		judgeSpeedup(record, best)
		return
	}
	if len(disagreements) > bench.FewWorkloads {
		disagreements = append(disagreements[:plain.ListLength], fmt.Sprintf("%d more figures differ from the record", len(disagreements)-plain.ListLength))
	}
	record.Warnings = append(record.Warnings, disagreements...)
	record.Reason = fmt.Sprintf("measured afresh, step %d agrees with its record", best.Iter)
	if len(disagreements) > 0 {
		record.Reason = fmt.Sprintf("measured afresh, step %d disagrees with its record; quote the fresh figure", best.Iter)
		if record.Method.Timing == "harness" {
			record.Warnf("stored samples have drifted, so earlier verdicts may have too; `ako step --paired` times the best step beside each candidate")
		}
	}
}

func speedupsDisagree(a, b *Record) bool {
	return a.Speedup != nil && b.Speedup != nil &&
		disagree(bench.Metric{Value: *a.Speedup, Interval: a.SpeedupCI}, bench.Metric{Value: *b.Speedup, Interval: b.SpeedupCI})
}

// judgeSpeedup explains a final speedup that differs though the step's own figures held: the time that it is set against has changed.
func judgeSpeedup(record, best *Record) {
	record.Reason = fmt.Sprintf("measured afresh, step %d has the figures of its record, but another speedup", best.Iter)
	cause := "the difference lies in the time that it is set against"
	if record.RefRuntimeMS == nil && best.Comparison != nil && best.Comparison.Paired {
		cause = "this one is against the baseline's stored samples, and that one went by way of an earlier step, timed again; `ako verify` times the baseline afresh"
	}
	record.Warnf("the speedup is %s now, and step %d recorded %s: %s", plain.Times(record.Speedup), best.Iter, plain.Times(best.Speedup), cause)
}

// Disagreements describes the fresh metrics that differ from best's by more than noise and drift.
func Disagreements(fresh []bench.Metric, best *Record) (warnings []string) {
	for _, now := range fresh {
		for _, then := range best.Metrics {
			if now.Name == then.Name && disagree(now, then) {
				warnings = append(warnings, fmt.Sprintf("%s is %s now, and step %d recorded %s",
					now.Name, plain.Quantity(now.Value, now.Unit), best.Iter, plain.Quantity(then.Value, now.Unit)))
			}
		}
	}
	return warnings
}

func disagree(a, b bench.Metric) bool {
	overlap := a.Interval != nil && b.Interval != nil && a.Interval[0] <= b.Interval[1] && b.Interval[0] <= a.Interval[1]
	return !overlap && math.Abs(a.Value-b.Value) > drift*math.Abs(b.Value)
}
