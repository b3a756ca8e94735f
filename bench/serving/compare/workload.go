package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// lengthTolerance allows for another client's random lengths, and for another tokenizer.
const lengthTolerance = 0.05

// trait is one property of a run's workload.
type trait struct {
	name string
	// of is NaN where a result does not say.
	of        func(run) float64
	tolerance float64
}

var traits = []trait{
	{"concurrency", stated("max_concurrency"), 0},
	{"request rate", stated("request_rate"), 0},
	{"burstiness", burstiness, 0},
	{"prompts", func(r run) float64 { return stated("completed")(r) + r.failed() }, 0},
	{"tokens in", perRequest("total_input_tokens"), lengthTolerance},
	{"tokens out", perRequest("total_output_tokens"), lengthTolerance},
}

// stated reads null and "inf" as no limit.
func stated(key string) func(run) float64 {
	return func(r run) float64 {
		value, present := r[key]
		if number, isNumber := value.(float64); isNumber {
			return number
		} else if present {
			return math.Inf(1)
		}
		return math.NaN()
	}
}

func burstiness(r run) float64 {
	if _, limited := r.number("request_rate"); !limited {
		return 1
	}
	return stated("burstiness")(r)
}

func perRequest(key string) func(run) float64 {
	return func(r run) float64 {
		total, known := r.number(key)
		if completed, some := r.number("completed"); known && some {
			return total / completed
		}
		return math.NaN()
	}
}

// failed goes by the number of prompts where an older client does not count failures.
func (r run) failed() float64 {
	failed, _ := r.number("failed")
	prompts, _ := r.number("num_prompts")
	completed, _ := r.number("completed")
	return max(failed, prompts-completed)
}

// differences names the traits in which two runs are known to differ.
func differences(a, b run) (found []string) {
	for _, t := range traits {
		x, y := t.of(a), t.of(b)
		if x != y && max(x, y) > min(x, y)*(1+t.tolerance) {
			found = append(found, fmt.Sprintf("%s %s against %s", t.name, amount(x), amount(y)))
		}
	}
	return found
}

func amount(value float64) string {
	if math.IsInf(value, 1) {
		return "unlimited"
	}
	return fmt.Sprint(math.Round(value*100) / 100)
}

func describe(r run) string {
	var parts []string
	for _, t := range traits {
		if value := t.of(r); !math.IsNaN(value) && !math.IsInf(value, 1) && (t.name != "burstiness" || value != 1) {
			parts = append(parts, t.name+" "+amount(value))
		}
	}
	return strings.Join(parts, ", ")
}

// unstated names the traits that one of the runs does not give.
func unstated(runs []run) (names []string) {
	for _, t := range traits {
		if slices.ContainsFunc(runs, func(r run) bool { return math.IsNaN(t.of(r)) }) {
			names = append(names, t.name)
		}
	}
	return names
}

// byWorkload gathers the runs of each workload.
func byWorkload(runs []run) (groups [][]run) {
	for _, r := range runs {
		if i := matching(groups, r); i >= 0 {
			groups[i] = append(groups[i], r)
		} else {
			groups = append(groups, []run{r})
		}
	}
	return groups
}

func matching(groups [][]run, r run) int {
	return slices.IndexFunc(groups, func(group []run) bool { return len(differences(group[0], r)) == 0 })
}
