package kernel

import (
	"cmp"
	"context"
	"slices"
	"time"

	"ako/bench/kernel/protocol"
	"ako/bench/spec"
	"ako/bench/stats"
)

const (
	mostCallsPerBlock = 10
	// blockMS is how long a block's calls should take in all.
	blockMS = 8.0
	// One call in five is timed on the host, for the wall time.
	wallShare = 5

	// Every timed call is checked until that has taken the first time; then one in a batch;
	// and after the last time one by a chance, which falls as the checks go on and never to nothing.
	gpuVerifyAll, cpuVerifyAll = 70 * time.Millisecond, 400 * time.Millisecond
	verifyBudget, verifyChance = time.Second, 0.25
)

// timer times the sides of one workload, and compares the candidate with the best step.
type timer struct {
	w       *workload
	checker *checker
	// verifying is the time spent on checking timed calls.
	verifying time.Duration
	// sampling is when the latest first rounds began.
	sampling time.Time

	// timed is the candidate's timing that alternated with the reference's, and with any rival's.
	timed            timings
	referenceSamples []float64
	speedupMargin    float64
	// warmCalls is how many calls a side had made when its times were level, if that took more than the usual warm-up.
	warmCalls map[role]int

	rules  stats.Rules
	change *stats.Change
	spread float64
	// wallLoss is the loss in wall time that blocked a gain, or 0.
	wallLoss float64
}

// time screens the candidate, and confirms in fresh processes what that leaves open.
func (t *timer) time(ctx context.Context) error {
	t.w.s.events.Stage("Timing" + t.w.label)
	t.w.s.holdSpares(ctx)
	t.w.memory.settle(t.w.judge, t.w.candidate, t.w.best)
	next, err := t.screen(ctx)
	switch {
	case err != nil:
		return err
	case t.w.s.job.Settings.Goals.For(t.w.Name).Role == spec.RoleInfo:
		// No verdict rests on it, so it is not worth fresh processes.
	case next == stats.FreshProcesses:
		if gain, plain := t.rules.PlainGain(*t.change); plain && t.w.s.hasEnoughGains() {
			t.change = &gain
			return nil
		}
		return t.confirm(ctx)
	case t.w.s.job.Mode.Baseline && t.w.s.wrong == nil && t.learnsSpread():
		return t.learnSpread(ctx)
	}
	return nil
}

// block is the times of the calls that one side makes before the next has the device.
type block struct{ times, wall []float64 }

// timeBlock times a few calls, each on values that no call has seen.
func (t *timer) timeBlock(ctx context.Context, side *side) (block, error) {
	count := int(min(max(blockMS/side.callMS, 1), mostCallsPerBlock))
	onDevice := make([]bool, count)
	if t.w.s.timesOnDevice() {
		wall := max(count/wallShare, 1)
		onDevice = append(slices.Repeat([]bool{true}, max(count-wall, 1)), make([]bool, wall)...)
	}
	if t.w.memory.crowded() {
		// This call gets the memory again that the side gave back.
		if _, err := t.batch(ctx, side, []bool{false}, false); err != nil {
			return block{}, err
		}
	}
	var taken block
	for modes := range slices.Chunk(onDevice, t.w.memory.slots()) {
		timed, err := t.batch(ctx, side, modes, side.role == roleCandidate && !t.w.memory.crowded())
		if err != nil {
			return block{}, err
		}
		for i, made := range timed {
			if modes[i] || !t.w.s.timesOnDevice() {
				taken.times = append(taken.times, made.MS)
			}
			if !modes[i] {
				taken.wall = append(taken.wall, made.MS)
			}
		}
	}
	if side.role == roleCandidate && t.w.memory.crowded() {
		return taken, t.verifyCrowded(ctx, side)
	}
	return taken, t.w.makeRoom(ctx, side)
}

// batch makes one call in each of the first slots, which the judge has just refilled.
func (t *timer) batch(ctx context.Context, side *side, onDevice []bool, checked bool) ([]protocol.Timed, error) {
	order := make([]int, len(onDevice))
	for i := range order {
		order[i] = i
	}
	if side.backwards = !side.backwards; !side.backwards {
		slices.Reverse(order)
	}
	slots, err := t.w.refill(ctx, order...)
	if err != nil {
		return nil, err
	}
	calls := make([]protocol.Call, len(order))
	for i, slot := range slots {
		calls[i] = protocol.Call{Slot: slot, OnDevice: onDevice[i]}
	}
	if len(calls) > 2 {
		calls[1+t.w.s.random.IntN(len(calls)-2)].NewBuffers = true
	}
	timed, err := t.w.run(ctx, side, calls, side.unwatched(t.w.allowance(side, len(calls))))
	if err == nil && checked {
		err = t.verifyBatch(ctx, side, order, timed)
	}
	return timed, err
}

// verifyBatch checks the calls of a batch. Where time is short it mostly takes the fastest, in which skipped work shows.
func (t *timer) verifyBatch(ctx context.Context, side *side, order []int, timed []protocol.Timed) error {
	if spent := float64(t.verifying) / float64(verifyBudget); spent > 1 && t.w.s.random.Float64() > verifyChance/(spent*spent) {
		return nil
	}
	queue := t.w.s.random.Perm(len(timed))
	if t.w.s.random.IntN(3) > 0 {
		slices.SortFunc(queue, func(a, b int) int { return cmp.Compare(timed[a].MS, timed[b].MS) })
	}
	verifyAll := cpuVerifyAll
	if t.w.s.onGPU() {
		verifyAll = gpuVerifyAll
	}
	for _, i := range queue {
		started := t.w.s.now()
		err := t.checker.verify(ctx, order[i], timed[i], callInfo{timed: true, gradients: t.w.timesGradients(), number: side.calls - len(timed) + i + 1})
		if t.verifying += t.w.s.since(started); err != nil || t.verifying > verifyAll {
			return err
		}
	}
	return nil
}

// verifyCrowded checks one more call, which the side cannot tell from a timed one, after it has made room for the judge.
func (t *timer) verifyCrowded(ctx context.Context, side *side) error {
	timed, err := t.batch(ctx, side, []bool{t.w.s.timesOnDevice()}, false)
	if err != nil {
		return err
	}
	if err := t.w.makeRoom(ctx, side); err != nil {
		return err
	}
	return t.verifyBatch(ctx, side, []int{0}, timed)
}

// firstCall compiles and tunes a side that has not been checked.
func (t *timer) firstCall(ctx context.Context, side *side) error {
	slots, err := t.w.refill(ctx, 0)
	if err != nil {
		return err
	}
	if _, err := t.w.runOne(ctx, side, protocol.Call{Slot: slots[0]}); err != nil {
		return err
	}
	return t.w.makeRoom(ctx, side)
}

// round gives each side one block, in an order drawn by chance, and keeps the times.
func (t *timer) round(ctx context.Context, sides []*side) error {
	for _, i := range t.w.s.random.Perm(len(sides)) {
		side := sides[i]
		taken, err := t.timeBlock(ctx, side)
		if err != nil {
			return err
		}
		side.samples, side.wallSamples = append(side.samples, taken.times...), append(side.wallSamples, taken.wall...)
		side.rounds = append(side.rounds, stats.Typical(taken.times))
		side.wallRounds = append(side.wallRounds, stats.Typical(taken.wall))
	}
	return nil
}
