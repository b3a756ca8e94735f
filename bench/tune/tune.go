// Package tune searches the constants of a solution. Its trials only choose a candidate: the caller's usual verdict, from a
// measurement of its own, says whether that is a gain, so the luck of many trials never is one. It writes no file of the user's.
package tune

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"ako/bench"
	"ako/bench/base/plain"
	"ako/bench/spec"
	"ako/bench/tune/constants"
)

// DefaultMaxTrials bounds a search that has no other limit. A space of up to this size is searched whole.
const DefaultMaxTrials = 200

// Subject is the code to tune, and the way to measure it.
type Subject struct {
	Files constants.Files
	// Settings are further files that may hold a compiler's flags.
	Settings constants.Files
	Measurer bench.Measurer
	// Stage returns a job for a private copy of the code, with edited in place of its files, and what removes the copy.
	// Calls may overlap, but not for the same edits.
	Stage func(edited constants.Files) (job bench.Job, remove func(), err error)
	// Verdict measures such a copy in full, against the code to beat.
	Verdict func(ctx context.Context, edited constants.Files) (m bench.Measurement, gain bool, err error)
	// Writable returns an error unless a step may change these files.
	Writable func(names []string) error
	// Passed is set where the code is known to pass in its own folder.
	Passed bool
	// Cache is the folder that keeps trials. Conditions is all that they rest on beside the code, the job's settings and the device.
	Cache      string
	Conditions any
}

// Options say what to search.
type Options struct {
	// Asked is the command line's, and comes before Stored, which is that of ako.yaml.
	Asked, Stored spec.Tune
	// Seed picks the search's choices and the trials' inputs.
	Seed int64
	// Only names the workloads to which the subject's jobs are narrowed, or none. The verdict is on all.
	Only []string
	// Fresh sets the cached trials aside.
	Fresh bool
	// TimeLeft, unless it is 0, ends the trials whatever the other limits are.
	TimeLeft time.Duration
}

// Result is what a search found.
type Result struct {
	Summary Summary
	// Trials has every configuration that was tried, the fastest first.
	Trials []Trial
	// Edited has the winner's files, where it is a gain.
	Edited constants.Files
}

// tuner is one search.
type tuner struct {
	Subject
	Options
	events bench.Events
	plan   *plan
	cache  *cache
	goals  spec.Goals
	// tried has the space's trials in the order in which they ended, and outside that of a start that is not in the space.
	tried   []*attempt
	outside *attempt
	winner  *attempt
	summary Summary
}

// attempt is a configuration's trial.
type attempt struct {
	config int
	bench.Trial
	// again has its costs as a finalist.
	again      []float64
	losesGuard bool
	cached     bool
}

// cost is what the search lowers. It is +Inf for a failure.
func (a *attempt) cost() float64 {
	switch {
	case a.Fault != "":
	case a.Cost > 0:
		return a.Cost
	case a.RuntimeMS != nil:
		return *a.RuntimeMS
	}
	return math.Inf(1)
}

func (a *attempt) passed() bool { return !math.IsInf(a.cost(), 1) }

// metrics returns its times by name, and then its other figures, each with its role.
func (a *attempt) metrics(goals spec.Goals) (metrics []bench.Metric) {
	for _, name := range slices.Sorted(maps.Keys(a.Workloads)) {
		metrics = append(metrics, bench.Metric{Name: name, Value: a.Workloads[name], Unit: "ms", Better: spec.Lower})
	}
	metrics = append(metrics, a.Others...)
	for i := range metrics {
		metrics[i].Aim(goals)
	}
	return metrics
}

// costOn returns one figure, turned so that lower is better, or 0 where the trial lacks it.
func (a *attempt) costOn(name string) float64 {
	i := slices.IndexFunc(a.Others, func(m bench.Metric) bool { return m.Name == name })
	switch {
	case i < 0:
		return a.Workloads[name]
	case a.Others[i].Better == spec.Higher:
		return 1 / a.Others[i].Value
	}
	return a.Others[i].Value
}

// Run searches, times the finalists again, and has the verdict given on the best.
// With an error, such as an interruption, the result holds the trials so far.
func Run(ctx context.Context, subject Subject, options Options, events bench.Events) (result Result, err error) {
	t := &tuner{Subject: subject, Options: options, events: events, summary: Summary{Only: options.Only}}
	if t.plan, err = t.makePlan(ctx); err != nil {
		return result, err
	}
	if err := t.Writable(slices.Sorted(maps.Keys(t.plan.template()))); err != nil {
		return result, err
	}
	edited, err := t.run(ctx)
	result = t.result()
	result.Edited = edited
	return result, cmp.Or(ctx.Err(), err)
}

func (t *tuner) run(ctx context.Context) (constants.Files, error) {
	lap := stopwatch()
	job, remove, err := t.Stage(t.plan.edits(t.plan.first))
	if err != nil {
		return nil, err
	}
	defer remove()
	job.Seed, t.goals = t.Seed, job.Settings.Goals
	trials, err := t.open(ctx, job)
	if err != nil {
		return nil, err
	}
	t.summary.Seconds.Open = lap()
	err = t.search(ctx, trials, job)
	trials.Close()
	if t.summary.Seconds.Search = lap(); err != nil {
		return nil, err
	}
	t.applyGuards()
	if err := t.retime(ctx, trials, job); err != nil {
		return nil, err
	}
	t.summary.Seconds.Finalists = lap()
	defer func() { t.summary.Seconds.Verdict = lap() }()
	return t.decide(ctx)
}

// stopwatch returns a function that gives the seconds since its last call.
func stopwatch() func() float64 {
	last := time.Now()
	return func() float64 {
		before := last
		last = time.Now()
		return float64(last.Sub(before).Milliseconds()) / 1000
	}
}

func (t *tuner) open(ctx context.Context, job bench.Job) (bench.Trials, error) {
	if opener, ok := t.Measurer.(bench.TrialOpener); ok {
		return opener.OpenTrials(ctx, job, t.events)
	}
	t.events.Stage("Measuring a private copy")
	trials, err := openJobs(ctx, t.Measurer, job)
	if err == nil && t.Passed && t.plan.start != nil && trials.first.Fault != "" {
		err = fmt.Errorf("the solution passes in its own folder, but not in a private copy of the tracked files, where trials have to run; "+
			"commit what the commands need, or have the build make it:\n%s", plain.Indent(trials.first.Reason, "  "))
	}
	if err == nil && trials.first.Fault == "" {
		if err = t.checkCopiesAreRead(ctx, trials); err == nil {
			err = t.checkDefaultsAreRead(ctx, trials)
		}
	}
	return trials, err
}

// checkCopiesAreRead spoils each file to be tuned in a copy, and expects a failure. Commands that run other code
// than their copy's would pass any configuration, and the verdict would then vouch for values that never ran.
func (t *tuner) checkCopiesAreRead(ctx context.Context, trials bench.Trials) error {
	for _, name := range slices.Sorted(maps.Keys(t.plan.template())) {
		t.events.Stage("Checking that the commands read " + name)
		trial, err := t.tryEdits(ctx, trials, constants.Files{name: []byte("ako has spoilt this copy to see that it is read\n")})
		if err != nil {
			return err
		}
		if trial.Fault == "" {
			return fmt.Errorf("the commands still pass in a private copy in which %s is no code at all, so no trial would test its values; "+
				"have them use the file in the folder that they start in, and no absolute path, installed package or fallback", name)
		}
	}
	return nil
}

// checkDefaultsAreRead puts an #error beside each default, and expects a failure. Only the build knows all its flags.
func (t *tuner) checkDefaultsAreRead(ctx context.Context, trials bench.Trials) error {
	for _, c := range t.plan.defaults {
		t.events.Stage("Checking that no flag overrides " + c.Name)
		trial, err := t.tryEdits(ctx, trials, t.Files.Rewrite(map[constants.Place]string{c.Place: c.Value + "\n#error ako checks that this line is read\n"}))
		if err != nil {
			return err
		}
		if trial.Fault == "" {
			return fmt.Errorf("%s: the build skips this default of %s, so all trials would be alike; take out the flag that overrides it, such as -D%[2]s, or its #ifndef",
				t.Files.Where(c.Place), c.Name)
		}
	}
	return nil
}

// try has one configuration tried in a copy of its own. The first one has the copy that the trials were opened with.
func (t *tuner) try(ctx context.Context, trials bench.Trials, job bench.Job, config int) (bench.Trial, error) {
	if config != t.plan.first {
		return t.tryEdits(ctx, trials, t.plan.edits(config))
	}
	return tryJob(ctx, trials, job)
}

func (t *tuner) tryEdits(ctx context.Context, trials bench.Trials, edited constants.Files) (bench.Trial, error) {
	job, remove, err := t.Stage(edited)
	if err != nil {
		return bench.Trial{}, err
	}
	defer remove()
	return tryJob(ctx, trials, job)
}

func tryJob(ctx context.Context, trials bench.Trials, job bench.Job) (bench.Trial, error) {
	trial, err := trials.Try(ctx, job.Candidate)
	// Whatever an interrupted trial says of the configuration is the interruption's doing.
	return trial, cmp.Or(ctx.Err(), err)
}
