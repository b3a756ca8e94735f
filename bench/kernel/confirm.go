package kernel

import (
	"context"
	"slices"

	"ako/bench/kernel/protocol"
	"ako/bench/stats"
)

// allowedWallLoss is the loss in wall time that a gain in device time may bring with it.
const allowedWallLoss = 0.05

// leastSureGain is for pairs that are timed one at a time. Equal code has been confirmed as 1.8% faster there.
const leastSureGain = 0.03

// confirm settles an open answer with both kernels in fresh processes, wave after wave.
func (t *timer) confirm(ctx context.Context) error {
	t.w.s.events.Stage("Confirming in fresh processes" + t.w.label)
	pairs := t.w.memory.pairsAtOnce(t.w.candidate, t.w.best)
	if pairs < stats.WavePairs {
		retire([]*side{t.w.candidate, t.w.best})
	}
	device, wall := stats.Confirmation{Rules: t.rules}, stats.Confirmation{}
	started := t.w.s.now()
	for waves, next := 0, stats.FreshProcesses; next == stats.FreshProcesses; waves++ {
		if waves > 0 && t.w.s.since(started) > t.w.s.job.Settings.Timing.Budget {
			t.change.Confirmed = false
			t.w.warn("the comparison was still open when timing.budget (%s) ran out; a larger budget could settle it", t.w.s.job.Settings.Timing.Budget)
			break
		}
		for range stats.WavePairs / pairs {
			sides, err := t.timeFresh(ctx, slices.Repeat([]role{roleBest, roleCandidate}, pairs))
			if err != nil {
				return err
			}
			device.Add(seriesOf(sides, func(s *side) stats.Series { return s.rounds }))
			wall.Add(seriesOf(sides, func(s *side) stats.Series { return s.wallRounds }))
		}
		*t.change, next = device.Look()
	}
	t.spread = device.Spread()
	if loss, plain := wall.Loss(allowedWallLoss); plain && t.change.Outcome == stats.Improved && t.w.s.job.Settings.Timing.WallGuard {
		t.change.Outcome, t.wallLoss = stats.NoChange, loss
	}
	if pairs < stats.WavePairs && t.change.Outcome == stats.Improved && t.change.Ratio < 1+leastSureGain {
		t.w.warn("memory held only one pair of processes at a time, and then a gain under %.0f%% can be false; check it on smaller inputs", 100*leastSureGain)
	}
	t.w.s.noteGain(t)
	return nil
}

func seriesOf(sides []*side, pick func(*side) stats.Series) (best, candidate []stats.Series) {
	for _, side := range sides {
		if side.role == roleBest {
			best = append(best, pick(side))
		} else {
			candidate = append(candidate, pick(side))
		}
	}
	return best, candidate
}

// learnSpread compares a baseline with itself, for the noise floor of the steps after it.
func (t *timer) learnSpread(ctx context.Context) error {
	if t.w.memory.pairsAtOnce(t.w.candidate, t.w.best) < stats.WavePairs {
		return nil
	}
	t.w.s.events.Stage("Measuring the noise")
	sides, err := t.timeFresh(ctx, slices.Repeat([]role{roleCandidate}, stats.WavePairs))
	if err != nil {
		return err
	}
	_, series := seriesOf(sides, func(s *side) stats.Series { return s.rounds })
	t.spread = stats.SpreadOf(series)
	return nil
}

// timeFresh times a new process for each role, in the same rounds. The next call, or the session's end, ends them.
func (t *timer) timeFresh(ctx context.Context, roles []role) ([]*side, error) {
	retire(t.w.s.fresh)
	sides, err := t.w.s.open(ctx, roles...)
	t.w.s.fresh = sides
	if err != nil {
		return nil, err
	}
	if err := t.startFresh(ctx, sides); err != nil {
		return nil, err
	}
	if err := t.warmFresh(ctx, sides); err != nil {
		return nil, err
	}
	for range stats.MinRounds {
		if err := t.round(ctx, sides); err != nil {
			return nil, err
		}
	}
	return sides, nil
}

// startFresh builds the models and makes their first calls: at once, unless one would tune or memory is short.
func (t *timer) startFresh(ctx context.Context, sides []*side) error {
	slots, err := t.w.refill(ctx, 0)
	if err != nil {
		return err
	}
	recorded := t.w.s.recordedBest()
	oneByOne := t.w.memory.crowded() || len(t.w.s.result.Autotune) > 0 || recorded != nil && len(recorded.Autotune) > 0
	err = together(ctx, sides, func(ctx context.Context, side *side) error {
		defer side.process.Pause()
		if err := side.load(ctx); err != nil {
			return err
		}
		if _, _, err := side.build(ctx, t.w.problem); err != nil || oneByOne {
			return err
		}
		return t.compile(ctx, side, slots[0])
	})
	for _, side := range sides {
		if err == nil {
			err = t.firstCall(ctx, side)
		}
	}
	return err
}

// compile makes a call whose time and result nobody reads, so that several sides can make it at once.
func (t *timer) compile(ctx context.Context, side *side, slot protocol.Slot) error {
	args := protocol.RunArgs{Calls: []protocol.Call{{Slot: slot, NewBuffers: true}}}
	_, err := ask(ctx, side, protocol.Run, args, side.watched(t.w.allowance(side, 2*stats.WavePairs)))
	return err
}
