package report

import (
	"fmt"
	"slices"
	"strings"

	"ako/bench"
	"ako/bench/base/plain"
	"ako/bench/spec"
	"ako/iterate/history"
	"ako/iterate/review"
)

// Summary is what every form says, in plain text.
type Summary struct {
	Headline string `json:"headline"`
	// Gain is the headline's figure, or nil.
	Gain *float64 `json:"gain"`
	// SlowerWorkloads has the worst first. BuildsOnRejected numbers the rejected steps that the best one builds on.
	SlowerWorkloads  []string `json:"slower_workloads"`
	BuildsOnRejected []int    `json:"builds_on_rejected"`

	Tally text   `json:"tally"`
	Sides []side `json:"sides"`
	// SidesNote says what kind of figures the sides have.
	SidesNote text     `json:"sides_note"`
	Notices   []notice `json:"notices"`
	Result    facts    `json:"result"`
	Method    facts    `json:"method"`

	Tables      []table `json:"-"`
	ChangeTitle text    `json:"-"`
}

// side is the kernel before or after, the reference or a rival.
type side struct {
	Name   string `json:"name"`
	Figure string `json:"figure"`
	Remark text   `json:"remark"`
}

// Summarize words a run.
func Summarize(a review.Report) Summary { return newRun(a).summarize() }

func (r run) summarize() Summary {
	s := Summary{
		Headline: r.headline(), Gain: gain(r.Quoted), SlowerWorkloads: []string{}, BuildsOnRejected: r.buildsOn(),
		Tally: r.tally(), Sides: r.sides(), SidesNote: r.sidesNote(), Notices: r.notices(), Result: r.result(), Method: r.method(),
		Tables:      slices.DeleteFunc([]table{r.gains(), r.changes.table(), r.tree(), r.failures(), effectsTable(r.leadingSearch()), r.roofline()}, func(t table) bool { return len(t.Rows) == 0 }),
		ChangeTitle: own("From step %d to step %d: %s, %s", r.Steps[0].Iter, r.Best.Iter, plain.Count(len(r.Changes), "file"), r.Changes.Lines()),
	}
	if len(r.Changes) == 0 {
		s.ChangeTitle = own("None: the best code is that of step %d.", r.Steps[0].Iter)
	}
	for _, row := range r.changes.slower() {
		s.SlowerWorkloads = append(s.SlowerWorkloads, row.Name)
	}
	return s
}

// headline is often all that is read or quoted, so it carries the gravest doubts itself.
func (r run) headline() string {
	var result string
	switch ratio := gain(r.Quoted); {
	case r.Best == r.Baseline:
		result = "no step has beaten " + baseName(r.Baseline)
	case ratio == nil:
		result = fmt.Sprintf("step %d is the best", r.Best.Iter)
	default:
		if result = fmt.Sprintf("%s the %s of %s", plain.Times(ratio), bench.RatioName(r.Quoted.Metrics), baseName(r.Baseline)); len(r.scored()) > 1 {
			result += " (geometric mean)"
		}
	}
	var buts []string
	if len(r.Findings) > 0 {
		buts = append(buts, "its history contradicts itself")
	}
	if r.FailedSince != nil {
		buts = append(buts, "it has failed since")
	}
	if len(r.buildsOn()) > 0 {
		buts = append(buts, "it builds on a rejected step")
	}
	if slower := r.changes.slower(); len(slower) > 0 && len(r.Workloads) > 1 {
		buts = append(buts, fmt.Sprintf("%d of %d workloads got %s", len(slower), len(r.Workloads), r.changes.lossWord(slower...)))
	}
	if len(buts) > 0 {
		result += ", but " + strings.Join(buts, " and ")
	}
	return plain.Line(r.Best.Run) + ": " + result
}

// scored returns the metrics that make up the gain.
func (r run) scored() (metrics []bench.Metric) {
	for i, role := range bench.RolesOf(r.Quoted.Metrics) {
		if role.Weight > 0 {
			metrics = append(metrics, r.Quoted.Metrics[i])
		}
	}
	return metrics
}

// figure is the step's time, or the one figure that is scored in its place, or its gain where several are scored that are not all times.
func (r run) figure(step *history.Record) string {
	if _, mixed := bench.ScoredTimes(step.Metrics); step.RuntimeMS != nil && !mixed || isStale(step) {
		return runtimeCell(step)
	}
	if scored := r.scored(); len(scored) == 1 {
		if metric := bench.MetricNamed(step.Metrics, scored[0].Name); metric.Name != "" {
			return plain.Line(plain.Quantity(metric.Value, metric.Unit))
		}
	}
	return gainCell(step)
}

func (r run) sides() []side {
	before := side{"Before", r.figure(r.Baseline), own("step %d, %s", r.Baseline.Iter, baseName(r.Baseline))}
	sides, subject := []side{before, {"After", r.figure(r.Quoted), own("step %d, the best", r.Best.Iter)}}, "the best"
	if r.Best == r.Baseline {
		sides, subject = []side{{"Unchanged", r.figure(r.Quoted), before.Remark}}, "the kernel"
	}
	if remark := &sides[len(sides)-1].Remark; isStale(r.Quoted) {
		remark.Own += "; its build was stale, so it has no figure"
	} else if r.Quoted != r.Best {
		remark.Own += fmt.Sprintf(", as step %d measured it afresh", r.Quoted.Iter)
	}
	if r.Quoted.RefRuntimeMS != nil && r.Quoted.Speedup != nil {
		remark := own("%s has %s its speed", subject, plain.Times(r.Quoted.Speedup))
		if r.Baseline.IsReference() && r.Best != r.Baseline {
			remark.Own = "the same files as before, timed again; " + remark.Own
		}
		sides = append(sides, side{"The reference", plain.Milliseconds(r.Quoted.RefRuntimeMS), remark})
	}
	if r.Rivalled == nil {
		return sides
	}
	if !r.Rivalled.HasSolutionOf(r.Best) {
		subject = fmt.Sprintf("step %d, which is not the best,", r.Rivalled.Iter)
	}
	for _, rival := range r.Rivalled.Versus {
		if !rival.Timed() {
			continue
		}
		remark := own("%s has %s its speed", subject, plain.Times(rival.Speedup))
		if !rival.Correct {
			remark.Own += "; this rival is outside the tolerance"
		}
		sides = append(sides, side{plain.ShortLine(spec.RivalTitle(rival.Name), titleWidth), plain.Milliseconds(rival.RuntimeMS), remark})
	}
	return sides
}

func (r run) sidesNote() text {
	var notes []string
	if scored := r.scored(); len(scored) > 1 {
		mean, count := "geometric means", plain.Count(len(scored), "workload")
		if slices.ContainsFunc(scored, func(m bench.Metric) bool { return m.Weight != 0 }) {
			mean = "weighted " + mean
		}
		notes = append(notes, fmt.Sprintf("These are %s over %s.", mean, count))
	}
	if others := len(r.Quoted.Metrics) - len(r.scored()); others > 0 {
		notes = append(notes, fmt.Sprintf("The gain leaves out %s that the run does not score.", plain.Count(others, "workload")))
	}
	switch {
	case r.Best == r.Baseline || gain(r.Quoted) == nil:
	case isUnpaired(r.Quoted):
		notes = append(notes, "Before and after were timed apart, so the machine's drift is in the gain.")
	case r.Quoted.PairedGain() != nil:
		notes = append(notes, "The gain was timed side by side, and may differ from the ratio of these times.")
	}
	if r.Baseline.Epoch > 0 && r.OverStart > 0 && gain(r.Quoted) != nil {
		notes = append(notes, fmt.Sprintf("Across the change of rules, the records give the best %s the speed of step %d, the starting kernel.", plain.Times(&r.OverStart), r.Steps[0].Iter))
	}
	return text{Own: strings.Join(notes, " ")}
}
