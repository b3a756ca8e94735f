package journal

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"ako/bench"
	"ako/bench/base/plain"
	"ako/bench/profile"
	"ako/gitlog"
	"ako/iterate/history"
)

// NewEntry returns the entry of a step that follows h. changes is what DescribeChanges gives.
func NewEntry(h history.History, record history.Record, changes string) *Entry {
	entry := &Entry{
		Iter: record.Iter, Title: record.Title, Status: string(record.Status), Hypothesis: record.Hypothesis,
		Changes: changes, Reason: record.Reason, Bench: StepFacts(record), Profile: ProfileFacts(h, record),
	}
	entry.Speedup, entry.Runtime = RowFigures(&record)
	if a := record.Adopted; a != nil {
		entry.Preface = fmt.Sprintf("The entries above, up to %d, are older than this run and stand as they were written. Their figures were not measured by ako. "+
			"Step 0 below is the solution as ako found it, and numbering goes on at %d.", a.LastIter, a.LastIter+1)
	}
	return entry
}

// RowFigures returns a step's cells in the summary. A stale attempt has none, as the table has no room for the warning.
func RowFigures(r *history.Record) (speedup, runtime string) {
	if r.Stale && r.Status != history.Baseline && r.Status != history.Final {
		return plain.Missing, plain.Missing
	}
	return plain.Times(r.Speedup), plain.Milliseconds(r.RuntimeMS)
}

// RecordFacts is Facts with the step's gain. It marks a speedup of which the gain is the paired figure.
func RecordFacts(r history.Record) []Fact {
	if r.AgainstReference {
		return factsWith(r.Measurement, strings.TrimSuffix(r.UnpairedMark()+"; "+r.GainText(), "; "))
	}
	return Facts(r.Measurement, r.GainText())
}

// StepFacts words a step's figures and warnings.
func StepFacts(r history.Record) []Fact {
	facts := RecordFacts(r)
	if p := r.Previous; p != nil && (r.Comparison == nil || r.ComparedWith == nil || p.Iter != *r.ComparedWith) {
		facts = append(facts, Fact{Label: "Against last", Text: fmt.Sprintf("%.3fx the %s of step %d: %s", p.Ratio, bench.RatioName(r.Metrics), p.Iter, p.Outcome) + r.UnpairedMark()})
	}
	if r.Status == history.Baseline {
		facts = append(facts, Device(r.Measurement))
	}
	if len(r.Only) > 0 {
		facts = append(facts, Fact{Label: "Only", Text: plain.Line(plain.List(r.Only))})
	}
	if r.Tuning != nil {
		facts = append(facts, TuningFacts(*r.Tuning)...)
	}
	facts = append(facts, originFacts(r.Origin)...)
	for _, warning := range r.Warnings {
		facts = append(facts, Fact{Label: "Warning", Text: warning})
	}
	return facts
}

// RivalFacts words the rivals that step timed, which may be nil, and says so where that was beside another solution than best's.
func RivalFacts(step, best *history.Record) []Fact {
	if step == nil {
		return nil
	}
	facts := Rivals(step.Versus)
	for i := range facts {
		if facts[i].Text += fmt.Sprintf("; in step %d", step.Iter); !step.HasSolutionOf(best) {
			facts[i].Text += ", which is not the best"
		}
	}
	return facts
}

// ProfileFacts words a step's profile, less the notes that the digest before it had. The workload's name stays.
func ProfileFacts(h history.History, record history.Record) (facts []Fact) {
	if record.ProfileAbsent != "" {
		return []Fact{{Label: "Profile", Text: "absent: " + record.ProfileAbsent}}
	}
	if record.Profile == nil {
		return nil
	}
	digest := *record.Profile
	if before := history.LastWhere(h.Records, func(r *history.Record) bool { return r.Iter < record.Iter && r.Profile != nil }); before != nil {
		digest.Notes = slices.DeleteFunc(slices.Clone(digest.Notes), func(note string) bool {
			return slices.Contains(before.Profile.Notes, note) && !strings.HasPrefix(note, profile.WorkloadNote)
		})
	}
	var best *profile.Digest
	if other := h.Find(record.ComparedWith); other != nil {
		best = other.Profile
	}
	for _, line := range digest.Lines(best) {
		facts = append(facts, Fact{Label: line.Label, Text: plain.Line(line.Text)})
	}
	return facts
}

// BlobReader returns a blob's content, unless it is larger than limit.
type BlobReader func(id gitlog.ID, limit int64) ([]byte, error)

// DescribeChanges lists the files in which a step differs from best, which may be nil.
func DescribeChanges(record history.Record, best *history.Record, read BlobReader) string {
	if best == nil {
		return "starts from " + plain.List(record.Blobs.Solution.Names())
	}
	before, after := best.Blobs.Solution, record.Blobs.Solution
	names := after.Differences(before)
	if len(names) == 0 {
		return fmt.Sprintf("none since step %d", best.Iter)
	}
	for i, name := range names[:min(len(names), plain.ListLength)] {
		switch {
		case before[name] == "":
			names[i] += " (new)"
		case after[name] == "":
			names[i] += " (removed)"
		default:
			names[i] += countLines(read, before[name], after[name])
		}
	}
	return fmt.Sprintf("%s since step %d", plain.List(names), best.Iter)
}

// countLines says how many lines came and went, or nothing for a blob that is too large to be worth it.
func countLines(read BlobReader, before, after gitlog.ID) string {
	const largest = 1 << 20
	old, oldErr := read(before, largest)
	edited, editedErr := read(after, largest)
	if oldErr != nil || editedErr != nil {
		return ""
	}
	diff := gitlog.DiffLines(old, edited, 100*time.Millisecond)
	return fmt.Sprintf(" (+%d -%d)", diff.Added, diff.Removed)
}
