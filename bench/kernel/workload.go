package kernel

import (
	"cmp"
	"context"
	"slices"
	"time"

	"ako/bench"
	"ako/bench/kernel/protocol"
	"ako/bench/kernel/worker"
	"ako/bench/spec"
)

// workload is the processes of a session, set up for one shape. A checker and a timer make their calls through it.
type workload struct {
	spec.Workload
	s *Session
	// label follows the name of a stage, where there are several workloads.
	label string

	judge, candidate, best *side
	problem                protocol.Prepared
	// staged is the slot of the first check.
	staged protocol.Slot
	// weights says how the candidate took over the reference's.
	weights protocol.Weights
	memory  memoryPlan
	// refills says how timed calls get new values.
	refills protocol.RefillArgs
	// usualMS is what a call is expected to take, where that is better known than from the reference's first.
	usualMS float64
}

// newWorkload takes the judge, the candidate, and the best step if there is one.
func (s *Session) newWorkload(shape spec.Workload, sides []*side) *workload {
	w := &workload{Workload: shape, s: s, judge: sides[0], candidate: sides[1]}
	if len(sides) > 2 {
		w.best = sides[2]
	}
	w.memory = memoryPlan{device: s.host.Device, problem: &w.problem}
	return w
}

// prepare loads all sides at once; a model is built as soon as the judge has made the weights.
func (w *workload) prepare(ctx context.Context, sides []*side) error {
	prepared := make(chan struct{})
	return together(ctx, sides, func(ctx context.Context, side *side) error {
		if err := side.load(ctx); err != nil {
			return err
		}
		if side == w.judge {
			err := w.prepareJudge(ctx)
			if err == nil {
				close(prepared)
			}
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-prepared:
		}
		weights, call, err := side.build(ctx, w.problem)
		if m := &w.s.result; side == w.candidate {
			m.Compiled, m.Method.Weights, m.Method.Call, w.weights = err == nil, weightsMethod(weights), call, weights
		}
		side.process.Pause()
		return err
	})
}

func (w *workload) prepareJudge(ctx context.Context) (err error) {
	job := w.s.job
	check, precision := job.Settings.Check, cmp.Or(w.Precision, job.Settings.Precision)
	if precision == spec.Defaults().Precision {
		precision = ""
	}
	w.judge.timings = timings{}
	w.problem, err = ask(ctx, w.judge, protocol.Prepare, protocol.PrepareArgs{
		Inputs: job.Problem.Inputs, Workload: w.Name, Values: w.Set, Weights: string(w.s.attempt.weights),
		Precision: precision, ModelSeed: w.s.modelSeed, InputSeed: w.s.inputSeed,
		Rules: rulesOf(check),
		Args:  check.Args, Pass: job.Settings.Pass, OnHost: w.s.attempt.wrongOnDevice != nil,
		ForNative: w.candidate.isNative() || w.best != nil && w.best.isNative() ||
			slices.ContainsFunc(job.Rivals, func(r bench.Rival) bool { return spec.IsNative(r.Source.Entry) }),
		Keep: w.s.pool.keptBeside(w.Name),
	}, w.judge.watched(0))
	w.s.pool.notePrepared(w)
	return err
}

func rulesOf(check spec.Check) protocol.Rules {
	return protocol.Rules{RTol: check.RTol, ATol: check.ATol, TF32: check.TF32 == "all", Outputs: check.Outputs, ByProblem: check.Rule == spec.ProblemRule}
}

// slowdownAllowed is how much slower than the reference a kernel may be before the timeout starts to run.
const slowdownAllowed = 10

// allowance returns the time that this many calls may take on top of the timeout.
func (w *workload) allowance(side *side, calls int) time.Duration {
	usual := w.problem.ReferenceMS
	if side == w.candidate {
		usual = cmp.Or(w.usualMS, usual)
	}
	return milliseconds(float64(calls) * max(slowdownAllowed*usual, 2*side.callMS))
}

func milliseconds(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }

func askJudge[Args, Reply any](ctx context.Context, w *workload, op protocol.Op[Args, Reply], args Args) (Reply, error) {
	return ask(ctx, w.judge, op, args, w.judge.unwatched(w.allowance(w.judge, 1)))
}

// refill has the judge put new values into the slots with these numbers.
func (w *workload) refill(ctx context.Context, slots ...int) ([]protocol.Slot, error) {
	args := w.refills
	args.Slots = slots
	return askJudge(ctx, w, protocol.Refill, args)
}

// runOne makes a single call, during which the kernel may compile.
func (w *workload) runOne(ctx context.Context, side *side, call protocol.Call) (protocol.Timed, error) {
	made, err := w.run(ctx, side, []protocol.Call{call}, side.watched(w.allowance(side, 1)))
	if err != nil {
		return protocol.Timed{}, err
	}
	return made[0], nil
}

// run makes calls in a side's process while the judge is paused, and pauses the side afterwards.
func (w *workload) run(ctx context.Context, side *side, calls []protocol.Call, limits worker.Limits) ([]protocol.Timed, error) {
	if side != w.judge {
		w.judge.process.Pause()
		defer side.process.Pause()
	}
	started := w.s.now()
	reply, err := ask(ctx, side, protocol.Run, protocol.RunArgs{Calls: calls}, limits)
	if err == nil && !plausible(reply.Calls, len(calls), w.s.since(started)) {
		err = side.blame(&worker.ProtocolError{What: "times that cannot be true"}, stageCall)
	}
	if err != nil {
		return nil, err
	}
	if reply.HasChildren {
		side.process.FindStrays()
	}
	w.noteMemory(side, reply.Memory)
	for i, made := range reply.Calls {
		if !calls[i].OnDevice {
			side.firstMS, side.callMS = cmp.Or(side.firstMS, made.MS), made.MS
		}
	}
	side.calls += len(calls)
	if side == w.candidate {
		if reply.Unwatched != "" {
			w.s.warn("writes outside the tensors that the solution allocates were not looked for: %s", reply.Unwatched)
		}
		for _, name := range reply.MovedSwitches {
			w.warn("the solution changed PyTorch's %s, which ako pins for both sides and put back; see check.tf32", name)
		}
	}
	return reply.Calls, nil
}

func plausible(made []protocol.Timed, count int, elapsed time.Duration) bool {
	return len(made) == count && !slices.ContainsFunc(made, func(call protocol.Timed) bool { return call.MS <= 0 || milliseconds(call.MS) > 2*elapsed })
}

func (w *workload) noteMemory(side *side, now protocol.Memory) {
	w.memory.note(side, now)
	w.s.result.Device.PeakMemoryMB = max(w.s.result.Device.PeakMemoryMB, int(now.Used>>20))
}

// makeRoom has a side hand back the memory that it is not using, if that is short.
func (w *workload) makeRoom(ctx context.Context, side *side) error {
	if !w.memory.crowded() {
		return nil
	}
	defer side.process.Pause()
	_, err := ask(ctx, side, protocol.Release, protocol.None{}, side.unwatched(0))
	return err
}

func (w *workload) isTimed() bool { return !w.s.job.Settings.Goals.OnlyChecks(w.Name) }

// isLargeCheck is true of a workload that is only checked, and whose checks are slow for its size. Trials leave it out.
func (w *workload) isLargeCheck() bool { return !w.isTimed() && w.problem.CallBytes > 256<<20 }

// prefix names the workload in a message, where there are several.
func (w *workload) prefix() string {
	if w.label == "" {
		return ""
	}
	return "workload " + w.Name + ": "
}
