package iterate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"ako/bench"
	"ako/bench/base/plain"
	"ako/bench/spec"
	"ako/bench/tune"
	"ako/bench/tune/constants"
	"ako/iterate/history"
	"ako/iterate/rules"
	"ako/iterate/store"
	"ako/workspace"
)

// TuneResult is a search's step, with all its trials.
type TuneResult struct {
	StepResult
	// Winner is nil where no configuration passed.
	Winner tune.Values  `json:"winner"`
	Trials []tune.Trial `json:"trials"`
}

// Tune searches constants of the live solution, and records one step: of the winner if that is a gain, and else of the
// solution as it is. Until that commit it writes no file of the user's. With an error, the result has the trials so far.
// The attempt's title may be empty.
func (r *Run) Tune(ctx context.Context, attempt Attempt, options tune.Options) (TuneResult, error) {
	if err := errors.Join(checkTitle(cmp.Or(attempt.Title, "tune")), checkLength("hypothesis", attempt.Hypothesis, maxTextLength)); err != nil {
		return TuneResult{}, err
	}
	return store.Committing(ctx, r.Store, func(s *store.State) (result TuneResult, err error) {
		t := &tuning{run: r, state: s, attempt: attempt, hints: rules.ReadHints(s), copies: filepath.Join(s.Store.StateDir(), "tune")}
		if t.task, err = attempt.admit(s, t.hints); err != nil {
			return result, err
		}
		// A search that was killed leaves its copies behind.
		if err := os.RemoveAll(t.copies); err != nil {
			return result, err
		}
		defer t.close()
		subject, err := t.subject()
		if err != nil {
			return result, err
		}
		if options.Only, err = workloadsMatching(options.Only, t.task.best); err != nil {
			return result, err
		}
		options.Stored, t.only = s.Config.Tune, options.Only
		if left := t.hints.Budget().TimeLeftS; left != nil {
			options.TimeLeft = time.Duration(*left) * time.Second
		}
		found, err := tune.Run(ctx, subject, options, r.Events)
		if result.Tuning, result.Trials = &found.Summary, found.Trials; err != nil {
			return result, s.Locate(err)
		}
		if winner := found.Summary.Winner; winner != nil {
			result.Winner = winner.Params
		}
		step, err := t.record(ctx, found)
		if err == nil {
			result.StepResult = step
		}
		return result, err
	})
}

// tuning is the workspace's side of a search.
type tuning struct {
	run     *Run
	state   *store.State
	attempt Attempt
	hints   *rules.Hints
	// task has the solution as the search found it.
	task task
	// only narrows the trials to these workloads.
	only []string
	// copies holds a folder for each configuration that is being measured.
	copies  string
	staging sync.Mutex
	// step is the latest that was measured, or nil.
	step *pendingStep
	// engine makes the trials, or is nil.
	engine *engine
}

func (t *tuning) subject() (tune.Subject, error) {
	s, last := t.state, t.state.History.Last()
	files := constants.Files{}
	for name, file := range t.task.solution {
		if file.Mode.IsPlain() {
			files[name] = file.Content
		}
	}
	e, conditions := t.run.engine(s), []any{last.Run, last.Epoch, last.Blobs.Reference, last.Blobs.Harness, t.task.best.Versions}
	if t.engine = e; e.traits.ReadsWorkTree {
		others, err := s.Config.In(s.Repo).Surroundings(last.Blobs.Harness.Names())
		if err != nil {
			return tune.Subject{}, err
		}
		conditions = append(conditions, others)
	}
	live, err := s.LiveStep()
	return tune.Subject{
		Files: files, Settings: constants.Files{workspace.ConfigFile: s.Settings.Content},
		Measurer: e.backend, Stage: t.stage, Verdict: t.verdict, Writable: t.writable,
		Passed: live != nil && live.Epoch == last.Epoch && live.PassedWhole(),
		Cache:  filepath.Join(s.Store.StateDir(), "trials"), Conditions: conditions,
	}, err
}

func (t *tuning) writable(names []string) error {
	barred, _, err := rules.Untouchables(t.state, t.hints.InForce().Untouchable, t.state.History.Last())
	if names = slices.DeleteFunc(names, func(name string) bool { return barred[name] == "" }); len(names) > 0 {
		return fmt.Errorf("tuning would change %s, which %s says not to touch", plain.List(names), workspace.HintsFile)
	}
	return err
}

// files returns the edited files with their modes.
func (t *tuning) files(edited constants.Files) workspace.Files {
	files := workspace.Files{}
	for name, content := range edited {
		files[name] = workspace.File{Content: content, Mode: t.task.solution[name].Mode}
	}
	return files
}

// taskOf returns the task with the edits, and a folder to lay it out in. Equal edits have an equal one, for compilers' caches.
func (t *tuning) taskOf(edited constants.Files) (task, string) {
	own := t.task
	own.solution = maps.Clone(own.solution)
	maps.Copy(own.solution, t.files(edited))
	return own, filepath.Join(t.copies, fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", edited))))
}

func (t *tuning) stage(edited constants.Files) (bench.Job, func(), error) {
	t.staging.Lock()
	defer t.staging.Unlock()
	own, folder := t.taskOf(edited)
	own.job.Best, own.job.Mode = nil, bench.Mode{Only: t.only}
	job, _, err := t.run.engine(t.state).adapter.apart(folder).stage(own)
	return job, func() { _ = os.RemoveAll(folder) }, err // What stays goes with the other copies.
}

// verdict measures and judges a step of the edits, as Step would.
func (t *tuning) verdict(ctx context.Context, edited constants.Files) (m bench.Measurement, gain bool, err error) {
	if err := t.measure(ctx, edited, t.attempt.Profile); err != nil {
		return m, false, err
	}
	t.step.judge(history.KindAttempt)
	record := t.step.record
	return record.Measurement, record.Status == history.Improved && !record.Barred, nil
}

func (t *tuning) measure(ctx context.Context, edited constants.Files, profileWhen string) error {
	t.closeStep()
	own, folder := t.taskOf(edited)
	if err := own.setRivals(t.state, nil, nil); err != nil {
		return err
	}
	t.step = t.run.newStep(t.state, own, profileWhen)
	// Snapshots are apart from the work tree as it is, and later steps find them in their cache.
	if e := t.step.engine; e.traits.ReadsWorkTree {
		e.adapter = e.adapter.apart(folder)
	}
	return t.step.measureAttempt(ctx, t.attempt, t.hints.Live.Rules)
}

// record commits the search's step, and has the commit write the winner into the source.
func (t *tuning) record(ctx context.Context, found tune.Result) (none StepResult, err error) {
	when := t.attempt.Profile
	if !found.Summary.Gain {
		when = cmp.Or(when, spec.ProfileOff)
		if err := t.measure(ctx, nil, when); err != nil {
			return none, err
		}
	}
	record := t.step.record
	record.Tuning, record.Title = &found.Summary, cmp.Or(record.Title, titleOf(found.Summary))
	if !found.Summary.Gain {
		t.step.judge(history.KindAttempt)
	}
	if err := t.step.profile(ctx, when); err != nil {
		return none, err
	}
	winner := t.files(found.Edited)
	for _, name := range winner.Names() {
		if now, err := workspace.Read(t.state.Dir(), name); err != nil || !now.Equal(t.task.solution[name]) {
			record.Warnf("%s was edited during the search, and is left so; `ako restore %d` puts the tuned version there", name, record.Iter)
			delete(winner, name)
		}
	}
	tx := t.state.Begin()
	if tx.Writes, err = store.PlanWrites(t.state.Dir(), winner); err != nil {
		return none, err
	}
	return t.step.commit(tx, t.task.best)
}

func titleOf(s tune.Summary) string {
	const longest = 200
	if s.Gain {
		return plain.Shorten("tune "+s.Describe(s.Winner.Params), longest)
	}
	return plain.Shorten("tune "+strings.Join(s.Params, ", "), longest) + ": source unchanged"
}

func (t *tuning) closeStep() {
	if t.step != nil {
		t.step.engine.close()
	}
	if t.engine != nil {
		t.engine.close()
	}
}

func (t *tuning) close() {
	t.closeStep()
	_ = os.RemoveAll(t.copies) // The next search tries again.
}
