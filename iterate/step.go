package iterate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"ako/bench"
	"ako/bench/base/plain"
	"ako/bench/spec"
	"ako/hints"
	"ako/iterate/history"
	"ako/iterate/journal"
	"ako/iterate/rules"
	"ako/iterate/store"
)

const (
	maxTitleLength = 2_000
	maxTextLength  = 100_000
)

// Attempt is what the author says of an edit before it is measured.
type Attempt struct {
	Title, Hypothesis string
	// Probe marks an experiment: it is timed even if wrong, and is never the best.
	Probe bool
	// Thorough adds the slow checks.
	Thorough bool
	// All measures every workload, where a screen on some of them would do.
	All bool
	// Only narrows a probe to the workloads that match one of these.
	Only []string
	// Paired replaces harness.paired for this step, unless it is nil.
	Paired *bool
	// Profile replaces profile.when for this step, unless it is empty.
	Profile string
	// Versus adds to the rivals of ako.yaml. Its paths are from the current folder.
	Versus spec.Versus
	// Warnings tell the reviewer how the edit came about, where that is unusual.
	Warnings []string
	// Origin goes into the record as it is.
	Origin history.Origin
}

// StepResult is a step's record, with where it leaves the run.
type StepResult struct {
	history.Record
	Standing Standing `json:"-"`
	// ProfileFacts words the profile.
	ProfileFacts []journal.Fact `json:"-"`
}

// Step checks, times, logs and commits the live solution. A candidate that
// fails is a step too; with an error, nothing was recorded.
func (r *Run) Step(ctx context.Context, attempt Attempt) (StepResult, error) {
	if err := attempt.check(); err != nil {
		return StepResult{}, err
	}
	return store.Committing(ctx, r.Store, func(s *store.State) (StepResult, error) { return r.step(ctx, s, attempt, nil) })
}

// taskOf returns an attempt's task, with the live solution.
func (r *Run) taskOf(s *store.State, attempt Attempt, hints *rules.Hints) (task, error) {
	t, err := attempt.admit(s, hints)
	if err != nil {
		return t, err
	}
	// A screen would hide a gain over an older parent.
	overtaken := attempt.Origin.Agent > 0 && s.History.Find(attempt.Origin.Parent) != t.best
	t.job.Mode.Screen = s.Config.Screen && !attempt.All && !attempt.Probe && !attempt.Thorough && len(t.carried.Changed) == 0 && !overtaken
	err = t.setRivals(s, nil, r.inWorkspace(attempt.Versus))
	return t, err
}

func (r *Run) step(ctx context.Context, s *store.State, attempt Attempt, ahead *Ahead) (none StepResult, err error) {
	hints := rules.ReadHints(s)
	t, err := r.taskOf(s, attempt, hints)
	if err != nil {
		return none, err
	}
	t.measured = ahead.holdsFor(s, t)
	step := r.newStep(s, t, attempt.Profile)
	defer step.engine.close()
	if err := step.measureAttempt(ctx, attempt, hints.Live.Rules); err != nil {
		return none, err
	}
	step.judge(attempt.kind())
	if err := step.profile(ctx, attempt.Profile); err != nil {
		return none, err
	}
	return step.commit(s.Begin(), t.best)
}

func (a Attempt) check() error {
	return errors.Join(checkTitle(a.Title), checkLength("hypothesis", a.Hypothesis, maxTextLength))
}

// admit returns what is to be measured, unless a rule refuses the attempt.
func (a Attempt) admit(s *store.State, hints *rules.Hints) (t task, err error) {
	if err := cmp.Or(hints.CheckBudget(), hints.Check()); err != nil {
		return t, err
	}
	if hints.Live.Rules.ProfilingOff && a.Profile != "" && a.Profile != spec.ProfileOff {
		return t, rules.ErrProfilingOff
	}
	if t, err = taskAgainstBest(s); err != nil {
		return t, err
	}
	if t.solution, err = s.ReadSolution(); err != nil {
		return t, err
	}
	if s.MayPredateOutside(t.best) {
		if t.carried, err = s.Carry(t.best); err != nil {
			return t, err
		}
	}
	t.job.Mode.Probe, t.job.Mode.Thorough, t.paired = a.Probe, a.Thorough, a.Paired
	if len(a.Only) > 0 && !a.Probe {
		return t, errors.New("--only goes with --probe: a step that could become the best has to time every workload")
	}
	t.job.Mode.Only, err = workloadsMatching(a.Only, t.best)
	return t, err
}

func (a Attempt) kind() history.Kind {
	if a.Probe {
		return history.KindProbe
	}
	return history.KindAttempt
}

// workloadsMatching returns the timed workloads that the patterns of --only stand for.
func workloadsMatching(patterns []string, best *history.Record) (chosen []string, err error) {
	names := bench.Names(best.Metrics)
	for _, pattern := range patterns {
		matching := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !spec.Matches(pattern, name) })
		if len(matching) == 0 && spec.MatchesAny(pattern, best.Checked) {
			return nil, fmt.Errorf("--only: %q has the role check, and is never timed; the timed workloads are %s", pattern, plain.ListFirst(names, bench.FewWorkloads))
		} else if len(matching) == 0 {
			return nil, fmt.Errorf("--only: %q matches no workload; there are %s", pattern, plain.ListFirst(names, bench.FewWorkloads))
		}
		chosen = append(chosen, matching...)
	}
	return slices.Compact(slices.Sorted(slices.Values(chosen))), nil
}

// taskAgainstBest returns a task without a solution, unless conditions changed since the last step.
func taskAgainstBest(s *store.State) (t task, err error) {
	t = newTask(s)
	if t.against(s.History); t.best == nil {
		return t, history.ErrNoBest
	}
	t.reference, err = rules.CheckConditions(s)
	return t, err
}

func (p *pendingStep) measureAttempt(ctx context.Context, attempt Attempt, bound hints.Rules) error {
	p.doubts.ScanEarly()
	if err := p.measure(ctx, attempt.Title); err != nil {
		return err
	}
	if err := p.continueEpoch(); err != nil {
		return err
	}
	p.record.Hypothesis, p.record.Only, p.record.Origin = attempt.Hypothesis, p.task.job.Mode.Only, attempt.Origin
	if err := rules.Bind(p.state, p.record, bound); err != nil {
		return err
	}
	p.record.Warnings = append(p.record.Warnings, attempt.Warnings...)
	return p.doubts.CheckPassAfterFail(p.record)
}

func checkTitle(title string) error {
	if plain.Line(title) == "" {
		return errors.New("the title is empty; say in a few words what changed, with -m")
	}
	return checkLength("title", title, maxTitleLength)
}

func checkLength(what, text string, limit int) error {
	if length := utf8.RuneCountInString(text); length > limit {
		return fmt.Errorf("the %s has %d characters, and the limit is %d", what, length, limit)
	}
	return nil
}
