package history

import (
	"cmp"
	"fmt"
	"strings"

	"ako/bench"
	"ako/bench/base/plain"
)

// Brief is the gist of a record.
type Brief struct {
	Iter      int       `json:"iter"`
	Title     string    `json:"title"`
	Status    Status    `json:"status"`
	Verdict   string    `json:"verdict"`
	RuntimeMS *float64  `json:"runtime_ms"`
	Speedup   *float64  `json:"speedup"`
	Gain      *float64  `json:"gain"`
	GainText  string    `json:"-"`
	Reason    string    `json:"reason"`
	Next      string    `json:"next,omitempty"`
	Previous  *Previous `json:"previous"`
	Decision  *Decision `json:"decision"`
	SameAs    *int      `json:"same_as"`
	// SpeedupCell, GainCell and LastCell are Speedup, Gain and Previous as a table shows them.
	SpeedupCell, GainCell, LastCell string `json:"-"`
	// VerdictCell is Verdict, or what has become of it; see Today.
	VerdictCell string `json:"-"`
	// Narrowed is set where the figures are those of only some workloads.
	Narrowed bool `json:"-"`
}

// Brief returns the gist of r.
func (r Record) Brief() Brief {
	speedup, gain, last := r.ratioCells()
	return Brief{r.Iter, r.Title, r.Status, r.Verdict(), r.RuntimeMS, r.Speedup, r.Gain, r.GainText(), plain.FirstLine(r.Reason), r.Next, r.Previous, r.LastDecision(), r.SameAs, speedup, gain, last, r.Verdict(), len(r.Only) > 0}
}

// GainText words the gain over the starting kernel, to stand beside the speedup. It is empty where it would add nothing.
func (r Record) GainText() string {
	start := "the starting kernel"
	if r.Epoch > 0 {
		start = "this epoch's baseline"
	}
	switch {
	case r.Gain == nil || r.Status == Baseline:
		return ""
	case r.RefRuntimeMS == nil && r.Comparison != nil && r.Comparison.Paired:
		return "against " + start + ", by way of the best step"
	case r.RefRuntimeMS == nil:
		return "against " + start
	}
	if paired := r.PairedGain(); paired != nil {
		return plain.Times(paired) + " over " + start
	}
	return plain.Times(r.Gain) + " over " + start + r.UnpairedMark()
}

// UnpairedMark follows a ratio to another step's recorded time, which can differ from one that is taken side by side.
// It is empty under a harness, where stored samples are the rule.
func (r Record) UnpairedMark() string {
	if r.RefRuntimeMS == nil && r.Screened == nil {
		return ""
	}
	return ", unpaired"
}

// PairedWith reports whether ako's own engine timed the step side by side with step iter.
func (r Record) PairedWith(iter int) bool {
	return (r.RefRuntimeMS != nil || r.Screened != nil) && r.Comparison != nil && r.Comparison.Paired && r.ComparedWith != nil && *r.ComparedWith == iter
}

// PairedGain returns the gain as it was taken side by side, or nil unless the baseline was the step to beat.
func (r Record) PairedGain() *float64 {
	if r.Gain != nil && (r.PairedWith(0) || r.AgainstRebaseline && r.ComparedWith != nil && r.PairedWith(*r.ComparedWith)) {
		return &r.Comparison.Ratio
	}
	return nil
}

// UnpairedCell starts a table's cell that holds an unpaired ratio.
const UnpairedCell = "~"

// ratioCells returns the speedup, the gain and the ratio to the step before, for a table.
func (r Record) ratioCells() (speedup, gain, last string) {
	cell := func(ratio *float64, paired bool) string {
		if ratio == nil || paired || r.UnpairedMark() == "" {
			return plain.Times(ratio)
		}
		return UnpairedCell + plain.Times(ratio)
	}
	gain, last = cell(cmp.Or(r.PairedGain(), r.Gain), r.PairedGain() != nil || r.Status == Baseline), plain.Missing
	if r.Previous != nil {
		last = cell(&r.Previous.Ratio, r.PairedWith(r.Previous.Iter))
	}
	return cell(r.Speedup, !r.AgainstReference), gain, last
}

// Summary is the status with the main figures, in a few words.
func (r Record) Summary() string {
	parts := []string{string(r.Status)}
	if r.RuntimeMS != nil {
		parts = append(parts, plain.Milliseconds(r.RuntimeMS))
	}
	if r.Speedup != nil {
		parts = append(parts, plain.Times(r.Speedup))
	}
	if r.Screened != nil {
		parts = append(parts, "screened")
	}
	if r.AgainstReference {
		parts = append(parts, "unpaired")
	}
	return strings.Join(parts, ", ")
}

// Verdict is the status with what qualifies it.
func (r Record) Verdict() string {
	var doubts []string
	if r.Status == Probe && r.Failed() {
		doubts = append(doubts, string(r.Fault))
	}
	if r.Correct == nil {
		doubts = append(doubts, "unchecked")
	}
	if r.Comparison != nil && !r.Comparison.Confirmed && r.Status != Probe {
		doubts = append(doubts, "unconfirmed")
	}
	if r.Screened != nil {
		doubts = append(doubts, "screened")
	}
	if r.Stale {
		doubts = append(doubts, "stale build")
	}
	if r.Carried {
		doubts = append(doubts, "carried")
	}
	if decision := r.LastDecision(); decision != nil {
		doubts = append(doubts, decision.Kind.Past())
	}
	if len(doubts) == 0 {
		return string(r.Status)
	}
	return fmt.Sprintf("%s (%s)", r.Status, strings.Join(doubts, ", "))
}

// DebugCommand is the command that looks into the step's failure, and empty where Debug cannot.
func (r Record) DebugCommand() string {
	if len(r.Blobs.Reference) == 0 || r.Method.Timing == "harness" || r.Fault != bench.FaultWrong && r.Fault != bench.FaultCrash {
		return ""
	}
	return fmt.Sprintf("ako debug %d", r.Iter)
}
