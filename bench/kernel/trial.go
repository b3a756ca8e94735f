package kernel

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"ako/bench"
	"ako/bench/base/plain"
	"ako/bench/kernel/protocol"
	"ako/bench/kernel/worker"
	"ako/bench/stats"
)

const (
	// A variant whose fastest first call takes this many times the leader's time is a clear loser.
	deviceCut, hostCut = 1.25, 2.0
	// One that comes this close to the leader in its first block is timed for more.
	closeCall, closeRounds = 1.05, 2
)

// known is what the variants that passed have taught.
type known struct {
	attempt attempt
	// refills has an entry for each workload on which one has passed every check.
	refills map[string]protocol.RefillArgs
	// leadMS is the least time so far on each workload, and under "" overall.
	leadMS map[string]float64
}

// trial is one variant's turn on the device. It is checked once on each workload, and again in timed calls.
// One that takes the lead gets every check, so the fastest has always passed them all.
type trial struct {
	t     *Trials
	s     *Session
	built prebuilt
	// patience takes the place of timing.timeout for the variant.
	patience time.Duration
	// inFull makes every check first.
	inFull bool

	sides []*side
	// latest is the workload that the sides are set up for.
	latest *workload
	// called is set once the variant has loaded, and has got as far as a call.
	called bool
	// compiling is the time by which first calls outlasted later ones.
	compiling time.Duration
	refills   map[string]protocol.RefillArgs
	result    bench.Trial
}

func (t *Trials) newTrial(job bench.Job, built prebuilt) *trial {
	s := t.session(job, bench.Events{Output: t.base.events.Output})
	s.attempt = t.known.attempt
	return &trial{t: t, s: s, built: built, patience: t.patience(), inFull: t.known.refills == nil}
}

func (r *trial) run(ctx context.Context) (bench.Trial, error) {
	started := r.s.now()
	m, err := r.s.untilSettled(ctx, r.once)
	r.s.closeSides()
	switch {
	case err != nil:
		return bench.Trial{}, err
	case m.Failed():
		return failedTrial(m.Fault, m.Reason), nil
	}
	r.t.seconds = append(r.t.seconds, r.s.since(started).Seconds())
	r.t.known.learn(r)
	if r.t.builders.noteFirstCall(r.built, r.compiling) {
		r.t.turns.limit(int(max(r.t.pool.free()/builderShare/(contextBytes+r.t.pool.largest), 1)))
	}
	return r.result, nil
}

func failedTrial(fault bench.Fault, reason string) bench.Trial {
	return bench.Trial{Fault: fault, Reason: plain.FirstLine(reason)}
}

func (k *known) learn(r *trial) {
	if k.attempt, k.refills = r.s.attempt, r.refills; k.leadMS == nil {
		k.leadMS = map[string]float64{}
	}
	for name, ms := range r.times() {
		k.leadMS[name] = min(ms, k.lead(name))
	}
}

func (k *known) lead(name string) float64 { return cmp.Or(k.leadMS[name], math.Inf(1)) }

// times are named as the leading ones are.
func (r *trial) times() map[string]float64 {
	times := maps.Clone(r.result.Workloads)
	times[""] = *r.result.RuntimeMS
	return times
}

func (r *trial) leads() bool {
	for name, ms := range r.times() {
		if ms < r.t.known.lead(name) {
			return true
		}
	}
	return false
}

func (r *trial) once(ctx context.Context) (err error) {
	r.result, r.latest, r.compiling = bench.Trial{Workloads: map[string]float64{}, Cut: true}, nil, 0
	r.refills = map[string]protocol.RefillArgs{}
	maps.Copy(r.refills, r.t.known.refills)
	if r.sides, err = r.s.start(ctx); err != nil {
		return err
	}
	if err := r.onEachWorkload(ctx, r.checkAndTime); err != nil {
		return err
	}
	var metrics []bench.Metric
	var times []float64
	for _, shape := range r.s.timedWorkloads() {
		metric := bench.Metric{Name: shape.Name, Unit: "ms", Better: "lower"}
		metric.Aim(r.s.job.Settings.Goals)
		metrics, times = append(metrics, metric), append(times, r.result.Workloads[shape.Name])
	}
	if r.result.RuntimeMS, _ = meanOf(bench.RolesOf(metrics), times, nil); r.inFull || !r.leads() {
		return nil
	}
	return r.onEachWorkload(ctx, func(ctx context.Context, c *checker) error { return c.check(ctx) })
}

func (r *trial) onEachWorkload(ctx context.Context, do func(context.Context, *checker) error) error {
	for i := range r.t.workloads {
		err := r.turnTo(ctx, i)
		if err == nil {
			err = do(ctx, &checker{w: r.latest, terse: true})
		}
		if fault, ok := errors.AsType[*faultError](err); ok {
			return &faultError{fault.fault, r.latest.prefix() + fault.reason}
		} else if err != nil {
			return err
		}
	}
	return nil
}

// turnTo sets the sides up for the workload with this index.
func (r *trial) turnTo(ctx context.Context, index int) (err error) {
	s, shape := r.s, r.t.workloads[index]
	if r.latest != nil && r.latest.Name == shape.Name {
		return nil
	}
	if r.t.pool.judgeIsFull() {
		if r.sides, err = s.reopen(ctx, r.sides); err != nil {
			return err
		}
	}
	w := s.newWorkload(shape, r.sides)
	if len(s.workloads) > 1 {
		w.label = " " + shape.Name
	}
	w.refills, w.usualMS, w.candidate.settings.Timing.Timeout, r.latest = r.refills[shape.Name], r.t.known.leadMS[shape.Name], r.patience, w
	if err := w.prepare(ctx, r.sides); err != nil || r.t.builders.knows(index, w.problem) {
		return err
	}
	return r.t.noteCall(ctx, index, w)
}

func (r *trial) checkAndTime(ctx context.Context, c *checker) error {
	w := c.w
	if r.called = true; r.inFull {
		if err := c.check(ctx); err != nil {
			return err
		}
		r.refills[w.Name] = w.refills
	} else if err := c.checkKnown(ctx); err != nil {
		return err
	}
	if !w.isTimed() {
		return nil
	}
	// One timed call of each batch is checked.
	ms, cut, err := (&timer{w: w, checker: c, verifying: cpuVerifyAll}).glance(ctx, r.t.known.lead(w.Name))
	r.result.Workloads[w.Name], r.result.Cut = ms, r.result.Cut && cut
	r.compiling += milliseconds(w.candidate.firstMS - w.candidate.callMS)
	return err
}

// glance times the candidate for as long as it might beat the time of the leader.
func (t *timer) glance(ctx context.Context, leadMS float64) (ms float64, cut bool, err error) {
	candidate, onDevice := []*side{t.w.candidate}, t.w.s.timesOnDevice()
	t.w.memory.settle(t.w.judge, t.w.candidate, nil)
	// The first call warms up, and shows how long a launch takes. What disturbs the others can only make them slower.
	var first []protocol.Timed
	for modes := range slices.Chunk([]bool{false, onDevice, onDevice}, t.w.memory.slots()) {
		timed, err := t.batch(ctx, t.w.candidate, modes, false)
		if first = append(first, timed...); err != nil {
			return 0, false, err
		}
	}
	if ms = min(first[1].MS, first[2].MS); onDevice && ms > deviceCut*leadMS || ms > hostCut*leadMS {
		return ms, true, nil
	}
	t.w.s.holdSpares(ctx)
	defer t.w.s.releaseSpares()
	for round := 0; round == 0 || round <= closeRounds && ms < closeCall*leadMS; round++ {
		if err := t.round(ctx, candidate); err != nil {
			return 0, false, err
		}
		ms = stats.Typical(t.w.candidate.samples)
	}
	return ms, false, nil
}

// failure returns what went wrong in the variant's process, or nil.
func (r *trial) failure() error {
	if len(r.sides) < 2 {
		return nil
	}
	return r.sides[1].process.(*loan).failure
}

// failedToCompile reports whether a compiler refused the variant, in which no earlier one has a part.
func (r *trial) failedToCompile(fault bench.Fault) bool {
	return fault == bench.FaultBuild && r.called
}

// wasHurried reports whether a compiler that held on to Python's lock may have been taken for a hang.
func (r *trial) wasHurried() bool {
	timeout, ok := errors.AsType[*worker.TimeoutError](r.failure())
	return ok && timeout.Compiling && timeout.After < r.s.job.Settings.Timing.Timeout
}
