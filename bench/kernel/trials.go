package kernel

import (
	"context"
	"slices"
	"time"

	"ako/bench"
	"ako/bench/stats"
)

const (
	// A request hangs once it has taken ten times as long as a whole trial does, and this long.
	patienceFactor, leastPatience = 10, 2 * time.Second
	// A fault is put down to the variant, whatever its process held before, once as many of its kind have come again in a fresh one.
	trustedFaults = 2
)

// Trials tries variant after variant with one judge, in processes that it keeps. It holds the device's lock until Close.
type Trials struct {
	// base has the job, the parent and the lock. Each turn on the device is a session like it.
	base     *Session
	pool     *pool
	builders *builders
	turns    *turns
	width    int
	// workloads are those that a trial visits.
	workloads workloadList

	// The rest belongs to whoever has the device.
	known known
	// repeated counts the faults of each kind that a fresh process has shown again, since one last did not.
	repeated map[bench.Fault]int
	// faulty has the entry files of the variants that failed their trial.
	faulty []string
	// seconds is how long each trial that passed had the device.
	seconds []float64
}

// OpenTrials starts the judge, and has it study the job's workloads.
func OpenTrials(ctx context.Context, job bench.Job, events bench.Events) (*Trials, error) {
	s, err := Open(job, events)
	if err != nil {
		return nil, err
	}
	return openTrials(ctx, s)
}

func openTrials(ctx context.Context, s *Session) (*Trials, error) {
	s.job.Best, s.job.Rivals, s.job.Mode, s.pool = nil, nil, bench.Mode{Only: s.job.Mode.Only}, &pool{}
	t := &Trials{base: s, pool: s.pool, builders: &builders{}, known: known{attempt: s.attempt}, repeated: map[bench.Fault]int{}}
	if err := t.study(ctx); err != nil {
		t.Close()
		return nil, err
	}
	t.builders.host, t.builders.fork = s.host, s.forkBuilder
	count := builderCount(!s.timesOnDevice())
	// Variants that wait for the device should leave no builder idle.
	t.turns, t.width = newTurns(count, !s.timesOnDevice()), count+(count+1)/2
	return t, nil
}

// study finds out how each workload is called, for the builders.
func (t *Trials) study(ctx context.Context) error {
	defer t.base.closeSides()
	sides, err := t.base.start(ctx)
	for i := 0; err == nil && i < len(t.base.workloads); i++ {
		w := t.base.newWorkload(t.base.workloads[i], sides)
		if err = w.prepareJudge(ctx); err == nil && !w.isLargeCheck() {
			t.workloads = append(t.workloads, w.Workload)
			err = t.noteCall(ctx, len(t.workloads)-1, w)
		}
	}
	return err
}

func (t *Trials) noteCall(ctx context.Context, index int, w *workload) error {
	slots, err := w.refill(ctx, 0)
	if err == nil {
		t.builders.noteCall(index, firstCall{w.problem, slots[0]})
	}
	return err
}

// Width implements bench.Trials.
func (t *Trials) Width() int { return t.width }

// Device implements bench.Trials.
func (t *Trials) Device() bench.Device { return t.base.result.Device }

// Close ends the processes and frees the device. No other call may be under way.
func (t *Trials) Close() {
	t.builders.close()
	t.pool.drop(everyMember)
	t.base.Close()
}

// Try implements bench.Trials.
func (t *Trials) Try(ctx context.Context, variant bench.Variant) (bench.Trial, error) {
	job := t.base.job
	job.Candidate = variant
	for {
		built, err := t.prebuild(ctx, job)
		if err != nil {
			return bench.Trial{}, err
		}
		if built.fault != nil {
			return failedTrial(built.fault.fault, built.fault.reason), nil
		}
		done, err := t.turns.toTime(ctx)
		if err != nil {
			return bench.Trial{}, err
		}
		if !t.builders.couldDoMore(built) {
			defer done()
			return t.tryFairly(ctx, job, built)
		}
		done()
	}
}

func (t *Trials) prebuild(ctx context.Context, job bench.Job) (prebuilt, error) {
	done, err := t.turns.toBuild(ctx)
	if err != nil {
		return prebuilt{}, err
	}
	defer done()
	return t.builders.build(ctx, newSession(job, bench.Events{}).newSide(roleCandidate), t.builders.knownCalls()), nil
}

// tryFairly makes sure that a fault is the variant's own, and not that of one that had the process before.
func (t *Trials) tryFairly(ctx context.Context, job bench.Job, built prebuilt) (bench.Trial, error) {
	t.pool.exclusive, t.pool.shared = false, false
	first := t.newTrial(job, built)
	result, err := first.run(ctx)
	if err != nil || result.Fault == "" {
		return result, err
	}
	if hurried := first.wasHurried(); hurried || t.pool.shared && !first.failedToCompile(result.Fault) && t.repeated[result.Fault] < trustedFaults {
		t.pool.exclusive = true
		t.pool.drop(func(m *member) bool { return !m.judge && slices.Contains(m.held, job.Candidate.Source.Path()) })
		again, fault := t.newTrial(job, built), result.Fault
		if again.inFull = true; hurried {
			again.patience = job.Settings.Timing.Timeout
		}
		if result, err = again.run(ctx); err != nil || result.Fault == "" {
			t.repeated[fault] = 0
			return result, err
		}
		t.repeated[fault]++
	}
	t.faulty = append(t.faulty, job.Candidate.Source.Path())
	return result, nil
}

// patience returns how long a variant may take over a request in which no compiler is seen.
func (t *Trials) patience() time.Duration {
	timeout := t.base.job.Settings.Timing.Timeout
	if len(t.seconds) == 0 {
		return timeout
	}
	usual, _ := stats.Median(t.seconds, 0)
	return min(timeout, max(leastPatience, milliseconds(1000*patienceFactor*usual)))
}

// session returns one for a job that has the device. closeSides ends it.
func (t *Trials) session(job bench.Job, events bench.Events) *Session {
	job.Seed = t.base.job.Seed
	s := newSession(job, events)
	s.parent, s.fork, s.quiet, s.now, s.lock, s.pool = t.base.parent, t.base.fork, t.base.quiet, t.base.now, t.base.lock, t.pool
	return s
}

// Measure is the ordinary measurement, in the processes that are kept. The best step runs only in processes that have
// held no other kernel. So does the candidate where that matters: alone, and before a fault or a gain stands.
func (t *Trials) Measure(ctx context.Context, job bench.Job, events bench.Events) (bench.Measurement, error) {
	done, err := t.turns.toTime(ctx)
	if err != nil {
		return bench.Measurement{}, err
	}
	defer done()
	t.builders.close()
	t.pool.exclusive = job.Best == nil || slices.Contains(t.faulty, job.Candidate.Source.Path())
	for {
		t.pool.shared = false
		s := t.session(job, events)
		m, err := s.Measure(ctx)
		s.closeSides()
		if ctx.Err() != nil || !t.pool.shared || err == nil && !m.Failed() && (m.Comparison == nil || m.Comparison.Outcome != stats.Improved) {
			return m, err
		}
		if t.pool.exclusive = true; err != nil || m.Failed() {
			t.pool.drop(func(m *member) bool { return len(m.held) > 1 })
		}
	}
}
