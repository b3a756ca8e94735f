package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"ako/bench/base/plain"
	"ako/bench/spec"
	"ako/iterate/history"
	"ako/iterate/journal"
)

// result says of what the headline is true: on which device and inputs, against what, and by which checks.
func (r run) result() (f facts) {
	step := r.Quoted
	f.add("Best", own("step %d, %s: ", r.Best.Iter, r.today.Verdict(r.Best)).quoting(title(r.Best)))
	if ratio := gain(step); ratio != nil && r.Best != r.Baseline {
		bounds := ""
		if isUnpaired(step) {
			bounds = ", timed apart,"
		} else if interval := gainInterval(step); interval != nil {
			bounds = fmt.Sprintf(" (95%%: %s to %s)", plain.Number(interval[0]), plain.Number(interval[1]))
		}
		words := own("%s%s over step %d", plain.Times(ratio), bounds, r.Baseline.Iter)
		if paired := r.Best.PairedGain(); paired != nil && step != r.Best {
			words.Own += fmt.Sprintf("; %s when step %d was timed side by side with it", plain.Times(paired), r.Best.Iter)
		}
		f.add("Gain", words)
	}
	measured := journal.Facts(step.Measurement, "")
	if !isStale(step) {
		f.quoteAll(labelled(measured, "Runtime", "Problem score"))
		if step.Method.Timing == "device-events" {
			f.quoteAll(labelled(measured, "Wall time"))
		}
		targets := journal.Targets(step.Metrics)
		f.quoteAll(targets[:min(len(targets), mostItems)])
	}
	f.quoteAll(labelled(r.byIter[r.Best.Iter].ProfileFacts, "Limit"))
	f.quote("Device", device(step))
	if r.Config.Harness == nil {
		f.quote("Inputs", r.inputs())
		f.quote("Pass", map[string]string{"": "forward", spec.PassBackward: "backward", spec.PassBoth: "forward and backward"}[step.Method.Pass])
		f.quoteAll(labelled(measured, "Call"))
		f.quote("Reference", r.reference())
	} else {
		f.quote("Reference", "none of ako's: the harness chooses shapes, dtypes and pass, and says what is right")
	}
	f.quoteAll(labelled(measured, "Correct", "Memcheck"))
	for _, checked := range labelled(measured, "Checked only") {
		f.quote(checked.Label, checked.Text+" (not timed)")
	}
	if step.Accuracy != nil {
		f.quote("Inputs checked", checkedInputs(step.Accuracy.Inputs))
	}
	f.quote("Not checked", strings.Join(r.unchecked(), "; "))
	return f
}

// inputWords says what the names in a record's accuracy.inputs stand for.
var inputWords = map[string]string{
	"given": "as drawn", "nudged": "a few values halved", "edge": "the ends of rows scaled up", "signs": "signs flipped",
	"negative": "all negative", "large": "scaled up", "small": "scaled down", "shuffled": "quantised values shuffled",
	"carried": "two calls in a row", "upstream": "an upstream gradient of a negative mean", "timed": "new values in timed calls",
}

func checkedInputs(names []string) string {
	var all []string
	for _, name := range names {
		all = append(all, cmp.Or(inputWords[name], name))
	}
	return strings.Join(all, "; ")
}

func labelled(all []journal.Fact, labels ...string) []journal.Fact {
	return slices.DeleteFunc(slices.Clone(all), func(f journal.Fact) bool { return !slices.Contains(labels, f.Label) })
}

// device leaves the pass to a fact of its own.
func device(step *history.Record) string {
	m := step.Measurement
	m.Method.Pass = ""
	return journal.Device(m).Text
}

var dtypeOfTensor = regexp.MustCompile(`(\w+)\[`)

// inputs gives the shapes of the first workload. The table of workloads has the others.
func (r run) inputs() string {
	metrics := r.Baseline.Metrics
	var dtypes []string
	for _, metric := range metrics {
		for _, match := range dtypeOfTensor.FindAllStringSubmatch(metric.Inputs, -1) {
			dtypes = plain.AppendNew(dtypes, match[1])
		}
	}
	switch {
	case len(dtypes) == 0:
		return fmt.Sprintf("those of %s, with the precision %s; the records hold no shapes", cmp.Or(r.Config.Inputs, "the reference"), r.Config.Precision)
	case len(metrics) == 1:
		return metrics[0].Inputs
	}
	return fmt.Sprintf("%s in %s, each listed below; the first is %s", plain.Count(len(metrics), "workload"), plain.List(dtypes), metrics[0].Inputs)
}

func (r run) reference() string {
	what := cmp.Or(r.Config.Reference, "the starting kernel")
	if problem := r.Config.Problem; problem != nil {
		what = fmt.Sprintf("that of the %s problem %s", problem.Format, problem.Name)
	} else if slices.Contains(r.Config.Kernel, what) {
		what += " as it was at the start"
	}
	return fmt.Sprintf("%s, frozen in %s/", what, r.Config.Frozen)
}

// unchecked names what a reader may take "correct" to cover, and it does not.
func (r run) unchecked() (gaps []string) {
	add := func(applies bool, gap string) {
		if applies {
			gaps = append(gaps, gap)
		}
	}
	step, check := r.Quoted, r.Config.Check
	switch {
	case step.Correct == nil:
		gaps = append(gaps, "the results")
	case r.Config.Harness != nil:
		gaps = append(gaps, "whatever the harness does not check, since ako sees only its verdict")
	default:
		gaps = append(gaps, "other shapes and dtypes")
		add(check.Rule == spec.ProblemRule, "other values than the problem's own")
		add(check.Rule == "" && check.Domain != spec.DomainAny, "values outside the domain "+check.Domain)
		for _, name := range slices.Sorted(maps.Keys(check.Args)) {
			gaps = append(gaps, fmt.Sprintf("what the rule for %s excuses (%s)", name, strings.Join(check.Args[name], ", ")))
		}
		add(step.Accuracy == nil || len(step.Accuracy.Gradients) == 0, "gradients")
		add(len(step.Memcheck) == 0 && len(r.Best.Memcheck) == 0, "reads out of bounds, as no memory checker ran")
	}
	if launches := r.Best.Launches; launches != nil && !launches.Checked {
		gaps = append(gaps, "the rules on languages and libraries: "+launches.Unchecked)
	}
	return gaps
}

func (r run) method() (f facts) {
	step := r.Quoted
	f.quote("Driver", step.Device.Driver)
	f.quote("Versions", pairs(step.Versions))
	if h := r.Config.Harness; h != nil {
		f.quote("Build", h.Build)
		f.quote("Check", h.Check)
		f.quote("Harness", h.Bench)
	}
	f.quote("Weights", step.Method.Weights)
	f.quote("Switches", pairs(step.Method.Switches))
	f.quote("Rules", strings.Join(r.Best.Rules.Describe(), "; "))
	if adopted := r.Steps[0].Adopted; adopted != nil {
		f.add("Earlier log", own("Entries up to %d were not measured by ako, and are left out.", adopted.LastIter))
	}
	if r.Usage != (history.Usage{}) {
		f.quote("Usage", journal.DescribeUsage(r.Usage)+", as the agents' tools reported it")
	}
	if len(r.roofline().Rows) == 0 {
		f.add("Roofline", own("Unknown: no profile of the best steps gives a ceiling."))
	}
	f.add("Verdicts", own("A step improves only if it beats the best so far by more than the noise, and by %.3g%% at least. Intervals are 95%%.", 100*r.Config.Timing.MinEffect))
	audit := "This report measured nothing; ako verify measures the best step again."
	if len(r.Findings) == 0 && r.Unaudited == "" {
		audit = "Records, commits, journal and code agree. " + audit
	}
	f.quote("History", audit)
	return f
}

func pairs(values map[string]string) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		parts = append(parts, key+" "+values[key])
	}
	return strings.Join(parts, ", ")
}
