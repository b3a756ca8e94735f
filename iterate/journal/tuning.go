package journal

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"ako/bench/base/plain"
	"ako/bench/tune"
	"ako/bench/tune/effects"
)

// TuningFacts words a search. Its times are those of trials, so none is called a gain.
func TuningFacts(s tune.Summary) []Fact {
	facts := []Fact{{"Trials", describeTrials(s)}}
	if s.Winner != nil {
		text := s.Describe(s.Winner.Params)
		switch {
		case s.Gain && s.Start != nil:
			text += "; it was " + s.Describe(s.Start.Params)
		case s.Start != nil && maps.Equal(s.Winner.Params, s.Start.Params):
			text += ", the source's own"
		case s.Outcome != "":
			text += ", in the trials"
		}
		facts = append(facts, Fact{"Winner", text})
	}
	if s.Outcome != "" {
		facts = append(facts, Fact{"Unchanged", plain.Line(s.Outcome)})
	}
	if text := describeEffects(s); text != "" {
		facts = append(facts, Fact{"Mattered", text})
	}
	return append(facts, shapeFacts(s)...)
}

func describeTrials(s tune.Summary) string {
	text := fmt.Sprintf("%d of %s", s.Tried, plain.Count(s.Space, "configuration"))
	if s.Kernel != "" {
		text += " of " + s.Kernel
	}
	if len(s.Only) > 0 {
		text += ", only on " + plain.List(s.Only)
	}
	if s.Cached > 0 {
		text += fmt.Sprintf(", %d of them from the cache", s.Cached)
	}
	var faults []string
	for _, fault := range slices.Sorted(maps.Keys(s.Faults)) {
		faults = append(faults, fmt.Sprintf("%d %s", s.Faults[fault], fault))
	}
	if len(faults) > 0 {
		text += "; failed: " + strings.Join(faults, ", ")
	}
	return plain.Line(text)
}

func describeEffects(s tune.Summary) string {
	var mattered, others []string
	var among string
	for _, effect := range s.Effects {
		switch {
		case !effect.Varied():
		case effect.Share > 0:
			mattered = append(mattered, effect.Name+" "+plain.Share(100*effect.Share))
		default:
			others = append(others, effect.Name)
			// A gain may come from leaving the source's own value, which the shares do not cover.
			if s.Gain && s.Start != nil && !slices.ContainsFunc(effect.Values, func(v effects.Value) bool { return v.Value == string(s.Start.Params[effect.Name]) }) {
				among = " among the values given"
			}
		}
	}
	text := strings.Join(mattered, ", ")
	if len(others) > 0 {
		text = strings.TrimPrefix(text+"; no clear effect of "+strings.Join(others, ", ")+among, "; ")
	}
	return plain.Line(text)
}

// shapeFacts has a line for each configuration that is the fastest on some workloads.
func shapeFacts(s tune.Summary) (facts []Fact) {
	var order []string
	names, gains := map[string][]string{}, map[string]float64{}
	for _, shape := range s.Shapes {
		config := s.Describe(shape.Params)
		order, names[config], gains[config] = plain.AppendNew(order, config), append(names[config], shape.Name), max(gains[config], shape.Gain)
	}
	if len(order) == 1 && gains[order[0]] <= 1 {
		return []Fact{{"Dispatch", "by shape would gain nothing: the winner is the fastest on every workload"}}
	}
	for _, config := range order {
		text := plain.List(names[config]) + ": " + config
		if gain := gains[config]; gain > 1 && len(names[config]) > 1 {
			text += ", up to " + plain.Times(&gain) + " the winner's speed"
		} else if gain > 1 {
			text += ", " + plain.Times(&gain) + " the winner's speed"
		}
		facts = append(facts, Fact{"Best for", plain.Line(text)})
	}
	if s.DispatchGain != nil {
		facts = append(facts, Fact{"Dispatch", "by shape would give " + plain.Times(s.DispatchGain) + " the winner's speed, unconfirmed"})
	}
	return facts
}
