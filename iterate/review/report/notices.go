package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"ako/bench/base/plain"
	"ako/iterate/history"
	"ako/iterate/review"
)

// notice is what should give a reader pause. A grave one speaks against merging.
type notice struct {
	Title string `json:"title"`
	Items []text `json:"items"`
	Grave bool   `json:"grave"`
}

func (r run) notices() []notice {
	all := slices.DeleteFunc([]notice{
		{"The rules changed during this run", r.rebaselines(), false},
		{"The history contradicts itself", r.contradictions(), true},
		{"The best step has failed since", r.laterFailure(), true},
		{"The best step builds on a rejected one", r.remnants(true), true},
		{"What got " + r.changes.lossWord(r.changes.slower()...), r.losses(), true},
		{"Decisions that overrule the figures", r.decisions(), false},
		{"Doubts", r.doubts(), false},
	}, func(n notice) bool { return len(n.Items) == 0 })
	for i, n := range all {
		if more := len(n.Items) - mostItems; more > 0 {
			all[i].Items = append(all[i].Items[:mostItems], own("and %d more", more))
		}
	}
	return all
}

// RejectedCode has a sentence for each rejected step that the best one builds on.
func RejectedCode(a review.Result) (warnings []string) {
	for _, remnant := range a.Remnants {
		if step := remnant.Rejected; remnant.BuildsOn {
			warnings = append(warnings, fmt.Sprintf("step %d, the best, builds on step %d, which was rejected: %s", a.Best.Iter, step.Iter, why(step)))
		}
	}
	return warnings
}

// Losses names the workloads that the mean's gain hides, the worst first.
func Losses(a review.Result) []string {
	c := changesOf(a)
	slower := c.slower()
	if len(slower) == 0 || len(a.Workloads) == 1 {
		return nil
	}
	var names []string
	for _, row := range slower {
		names = append(names, fmt.Sprintf("%s (%s)", plain.ShortLine(row.Name, titleWidth), c.word(row)))
	}
	const shown = 3
	return []string{fmt.Sprintf("against %s, %d of %d workloads got %s: %s", baseName(a.Baseline), len(slower), len(a.Workloads), c.lossWord(slower...), plain.ListFirst(names, shown))}
}

func (r run) rebaselines() (items []text) {
	for _, step := range r.Steps[1:] {
		if step.Status != history.Baseline {
			continue
		}
		changed := ""
		if len(step.NewRules) > 0 {
			changed = ", which changed " + plain.Line(plain.List(step.NewRules))
		}
		items = append(items, own("Step %d is a rebaseline", step.Iter).quoting(changed+": "+title(step.Record)))
	}
	return items
}

func (r run) contradictions() (items []text) {
	for _, finding := range r.Findings {
		place, problem, _ := strings.Cut(finding.String(), ":")
		if stepName.FindString(place) == place {
			items = append(items, text{place, ":" + problem})
		} else {
			items = append(items, quoted(finding.String()))
		}
	}
	return items
}

func (r run) laterFailure() []text {
	if r.FailedSince == nil {
		return nil
	}
	return []text{own("Step %d measured the same code, and it failed: ", *r.FailedSince).quoting(reason(r.byIter[*r.FailedSince].Record))}
}

func reason(step *history.Record) string {
	return plain.ShortLine(plain.FirstLine(step.Reason), reasonWidth)
}

func why(step *history.Record) string { return plain.ShortLine(step.LastDecision().Why, reasonWidth) }

func (r run) buildsOn() []int {
	iters := []int{}
	for _, remnant := range r.Remnants {
		if remnant.BuildsOn {
			iters = append(iters, remnant.Rejected.Iter)
		}
	}
	return iters
}

// remnants words the rejected steps that the best builds on, or else those that it may.
func (r run) remnants(buildsOn bool) (items []text) {
	for _, remnant := range r.Remnants {
		if remnant.BuildsOn != buildsOn {
			continue
		}
		if step := remnant.Rejected; buildsOn {
			items = append(items, own("Step %d builds on step %d, so its gain may come from what was rejected there: ", r.Best.Iter, step.Iter).quoting(why(step)))
		}
		if len(remnant.Held)+len(remnant.Lacked) > 0 {
			items = append(items, r.remnantLines(remnant))
		} else if !buildsOn {
			items = append(items, own("Step %d went on from the rejected step %d. It has none of that step's changes to the letter, but may have reworded them.", r.Best.Iter, remnant.Rejected.Iter))
		}
	}
	return items
}

func (r run) remnantLines(remnant review.Remnant) text {
	const shown = 3
	verb, lines, of, did := "has", remnant.Held, remnant.Added, "added"
	if len(lines) == 0 {
		verb, lines, of, did = "lacks", remnant.Lacked, remnant.Removed, "removed"
	}
	share := fmt.Sprintf("%d of the %d lines", len(lines), of)
	if of == 1 {
		share = "the line"
	}
	var quotes []string
	for _, line := range lines {
		quotes = append(quotes, "“"+plain.ShortLine(line, titleWidth)+"”")
	}
	return own("Step %d %s %s that the rejected step %d %s: ", r.Best.Iter, verb, share, remnant.Rejected.Iter, did).quoting(plain.ListFirst(quotes, shown))
}

func (r run) losses() (items []text) {
	for _, row := range r.changes.slower() {
		words := fmt.Sprintf("%s is %s: %s before, %s after", plain.Shorten(row.Name, titleWidth), r.changes.word(row), row.From, row.To)
		items = append(items, quoted(plain.Line(words)))
	}
	return items
}

// decisions leaves out a rejection that has a notice of its own.
func (r run) decisions() (items []text) {
	for _, step := range r.Steps {
		decision := step.LastDecision()
		if decision == nil || slices.Contains(r.buildsOn(), step.Iter) {
			continue
		}
		superseded := ""
		if step.IsKept() && !maps.Equal(step.Blobs.Solution, r.Best.Blobs.Solution) {
			superseded = fmt.Sprintf(", and has since been superseded by step %d", r.Best.Iter)
		}
		items = append(items, own("Step %d was %s%s: ", step.Iter, decision.Kind.Past(), superseded).quoting(why(step.Record)))
	}
	return items
}

func (r run) doubts() []text {
	items := r.remnants(false)
	if r.Quoted.Correct == nil {
		items = append(items, own("Nothing checked the best step's results."))
	}
	if unsure := r.changes.maybeSlower(); len(unsure) > 0 {
		items = append(items, own("These workloads look over 10%% worse than before, but are too noisy to tell: ").quoting(plain.ShortLine(plain.List(unsure), 2*reasonWidth)))
	}
	if !r.Finished {
		items = append(items, own("The run is not finished: the branch may end with other code than the best, and the best of many steps is flattered by luck."))
	}
	if r.Unaudited != "" {
		items = append(items, own("The history was not checked: ").quoting(r.Unaudited))
	}
	for _, note := range r.Notes {
		items = append(items, quoted(plain.Line(note)))
	}
	var said []string
	// The baseline's time is half of the gain, and only its warnings tell of a weak test.
	for _, step := range []*history.Record{r.Quoted, r.Best, r.Baseline} {
		for _, warning := range step.Warnings {
			if !slices.Contains(said, warning) {
				said, items = append(said, warning), append(items, own("Step %d: ", step.Iter).quoting(plain.ShortLine(warning, 2*reasonWidth)))
			}
		}
	}
	return items
}
