package kernel

import (
	"context"
	"errors"
	"slices"
	"strings"

	"ako/bench"
	"ako/bench/base/plain"
	"ako/bench/kernel/protocol"
)

// checker decides whether the candidate is right on one workload.
type checker struct {
	w        *workload
	contract contract
	// tentative is true for a checker that tries other rules out, and so records nothing.
	tentative bool
	// terse saves the time of looking for a declaration under which a refused candidate would pass.
	terse bool
	// refills lists the variations that have passed, and that timed calls can use.
	refills refills
	// failedOn is the latest call that went wrong, and failed what the judge said of it.
	failedOn callInfo
	failed   protocol.Verified
	// ungiven names the gradients that the latest backward pass lacked.
	ungiven []string
}

// check runs the candidate on fresh draws, on varied inputs and on carried state, and looks for a weak test.
func (c *checker) check(ctx context.Context) error {
	w, job := c.w, c.w.s.job
	if err := errors.Join(checkArgNames(job.Settings.Check, w.problem), checkOutputNames(job.Settings.Check, w.problem), c.checkPass()); err != nil {
		return err
	}
	if err := c.retryUnvaried(); err != nil {
		return err
	}
	w.s.events.Stage("Compiling and checking" + w.label)
	if w.weights.Unstated {
		w.s.warn("the solution has no function that takes the call %s, so it was called as the reference is", job.Settings.Call)
	}
	c.contract = newContract(job.Settings.Check, w.problem)
	if err := c.checkAll(ctx); err != nil {
		return c.withAdvice(ctx, err)
	}
	c.warnOfUncheckedWeights()
	if accuracy := w.s.result.Accuracy; accuracy != nil {
		for _, name := range c.checkedGradients() {
			accuracy.Gradients = plain.AppendNew(accuracy.Gradients, name)
		}
	}
	if w.s.byProblem() && w.isLargeCheck() {
		return nil
	}
	if w.s.byProblem() {
		if err := c.planProblemRefills(ctx); err != nil {
			return err
		}
	}
	w.refills = protocol.RefillArgs{Fresh: w.s.byProblem() || c.refills.needDraws(c.contract), Scaled: c.refills.scaled, Shuffled: c.refills.shuffled}
	// Where values cannot be varied, only new draws keep a result from being kept.
	// A problem's inputs are not the user's to change, so once is enough to hear of them.
	if job.Mode.Baseline || job.Mode.FindWeaknesses || w.refills.Fresh && !w.s.byProblem() {
		return c.warnOfWeakTest(ctx)
	}
	return nil
}

// checkAll makes every check, and again with gradients where those are only checked and not timed.
func (c *checker) checkAll(ctx context.Context) error {
	on := callInfo{gradients: c.w.timesGradients()}
	for _, check := range []func(context.Context, callInfo) error{c.checkDraws, c.checkUpstream, c.checkVariations, c.checkCarriedState} {
		if err := check(ctx, on); err != nil {
			return err
		}
	}
	if on.gradients || len(c.w.problem.Gradients) == 0 {
		return nil
	}
	return c.checkOptionalGradients(ctx)
}

// checkDraws makes its calls first in one refilled buffer, and last in new ones.
func (c *checker) checkDraws(ctx context.Context, on callInfo) error {
	trials := c.w.s.job.Settings.Check.Trials
	// A problem's evaluator calls each test once, and a large one has values enough.
	if c.w.s.byProblem() && c.w.isLargeCheck() && !c.w.s.job.Mode.Thorough {
		trials = 1
	}
	for trial := range trials {
		on.fresh, on.newBuffers = trial > 0, trial == trials-1 && trial > 0
		_, err := c.try(ctx, on)
		if c.w.candidate.calls == 1 && !c.tentative {
			err = c.weighFirstCall(err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) checkVariations(ctx context.Context, on callInfo) error {
	for i := range variations {
		if on.variation, on.inputs = &variations[i], c.contract.targets(&variations[i]); len(on.inputs) == 0 {
			continue
		}
		switch {
		case c.endedJudgeBefore(on.variation):
		case c.w.s.byProblem():
			if err := c.surveyVariation(ctx, on); err != nil {
				return err
			}
		default:
			if err := c.tryVariation(ctx, on); err != nil {
				return c.blameVariation(ctx, err)
			}
		}
	}
	return nil
}

// endedJudgeBefore reports whether an earlier attempt found the variation fatal, and warns that it is left out.
func (c *checker) endedJudgeBefore(v *variation) bool {
	fatal := slices.Contains(c.w.s.attempt.fatalVariations, v.description)
	if fatal {
		c.warn("the reference crashes on inputs %s, so these were not checked; check.domain: %s saves the time of finding that out", v.description, v.excusedBy)
	}
	return fatal
}

// checkCarriedState finds an update of the state that is left out, which rewinding before each call would hide.
func (c *checker) checkCarriedState(ctx context.Context, on callInfo) error {
	if unseen := c.w.problem.UnseenState; len(unseen) > 0 {
		c.warn("weak test: the reference updates %s, which no output shows and ako did not compare, so a solution that never updates them would pass; "+
			"to have them compared, return them from both models", plain.List(unseen))
	}
	if len(c.w.problem.State) == 0 {
		return nil
	}
	ran, err := c.tryOnNewDraw(ctx, on, &carriedVariation)
	if err == nil && !ran {
		c.warn("weak test: the reference fails %s, so a solution that never updates %s would pass",
			carriedVariation.description, strings.Join(c.w.problem.State, ", "))
	}
	return err
}

// tryOnNewDraw makes one call under a variation that leaves the inputs as drawn, unless it has ended the judge before.
func (c *checker) tryOnNewDraw(ctx context.Context, on callInfo, v *variation) (ran bool, err error) {
	if slices.Contains(c.w.s.attempt.fatalVariations, v.description) {
		return false, nil
	}
	on.variation, on.fresh = v, true
	if ran, err = c.try(ctx, on); err != nil {
		return ran, c.blameVariation(ctx, err)
	}
	return ran, nil
}

// blameVariation makes sure that a wrong result was the variation's doing: a kernel that
// has stopped working is wrong on the inputs as drawn too.
func (c *checker) blameVariation(ctx context.Context, err error) error {
	wrong := c.w.s.wrong
	if wrong == nil || c.tentative || c.endedJudge() {
		return err
	}
	c.w.s.wrong = nil
	if _, again := c.try(ctx, callInfo{fresh: true, gradients: c.failedOn.gradients}); again != nil {
		return again
	}
	c.w.s.wrong = wrong
	return err
}

// tryVariation varies all its inputs at once or, if the reference refuses that, one by one.
func (c *checker) tryVariation(ctx context.Context, on callInfo) error {
	ran, err := c.try(ctx, on)
	if ran && on.gradients == c.w.timesGradients() && on.variation.name == smallVariation {
		c.refills.scaled = on.inputs
	} else if ran && on.variation.name == shuffleVariation {
		c.refills.shuffled = on.inputs
	}
	if ran || err != nil || len(on.inputs) == 1 {
		return err
	}
	for _, input := range on.inputs[:min(len(on.inputs), mostSingleVariations)] {
		on.inputs = []int{input}
		if _, err := c.try(ctx, on); err != nil {
			return err
		}
	}
	return nil
}

// try makes one checked call. It reports false when the inputs lie outside the reference's own domain.
func (c *checker) try(ctx context.Context, on callInfo) (bool, error) {
	w := c.w
	args := protocol.StageArgs{Fresh: on.fresh, Carried: on.variation == &carriedVariation, Gradients: on.gradients, Kind: "given", Amount: 1, Only: on.inputs}
	if v := on.variation; v != nil {
		args.Kind, args.Amount = v.kind, v.amount
	}
	staged, err := askJudge(ctx, w, protocol.Stage, args)
	if err != nil && on.variation != nil && ctx.Err() == nil {
		next := w.s.attempt
		next.fatalVariations = append(next.fatalVariations, on.variation.description)
		return false, &retryError{next}
	}
	if err != nil || staged.Skipped {
		return false, err
	}
	return true, c.runStaged(ctx, staged, on)
}

// checkKnown makes one checked call, on inputs for which the judge has the reference's results already.
func (c *checker) checkKnown(ctx context.Context) error {
	c.contract = newContract(c.w.s.job.Settings.Check, c.w.problem)
	staged, err := askJudge(ctx, c.w, protocol.StageKnown, protocol.None{})
	if err != nil {
		return err
	}
	return c.runStaged(ctx, staged, callInfo{gradients: c.w.timesGradients()})
}

func (c *checker) runStaged(ctx context.Context, staged protocol.Staged, on callInfo) error {
	w := c.w
	if w.noteMemory(w.judge, staged.Memory); w.staged == nil {
		w.staged = staged.Slot
	}
	if err := w.makeRoom(ctx, w.judge); err != nil {
		return err
	}
	made, err := w.runOne(ctx, w.candidate, protocol.Call{Slot: staged.Slot, NewBuffers: on.newBuffers, Canaries: on.hasCanaries() || w.candidate.isNative()})
	if err != nil {
		return c.explainCrash(err, on)
	}
	if err := w.makeRoom(ctx, w.candidate); err != nil {
		return err
	}
	on.number = w.candidate.calls
	return c.verify(ctx, 0, made, on)
}

// verify has the judge check one of the candidate's calls.
func (c *checker) verify(ctx context.Context, slot int, made protocol.Timed, on callInfo) error {
	w := c.w
	if w.s.wrong != nil && !c.tentative {
		return nil
	}
	reply, err := askJudge(ctx, w, protocol.Verify, protocol.VerifyArgs{
		Slot: slot, Result: made.Result, Scratch: c.contract.scratch(), Keep: !c.tentative, Strict: c.wantsOwnTolerance(on),
	})
	if err != nil {
		return err
	}
	w.noteMemory(w.judge, reply.Memory)
	c.weighGradients(&reply, on)
	c.warnOfComparison(reply)
	if !reply.Unchecked && !c.tentative {
		c.noteAccuracy(reply.Accuracy, on, reply.Mismatch != nil)
	}
	if reply.Mismatch == nil {
		return w.makeRoom(ctx, w.judge)
	}
	if c.failedOn, c.failed = on, reply; c.tentative {
		return &faultError{bench.FaultWrong, mismatch(*reply.Mismatch).headline()}
	}
	fault := &faultError{bench.FaultWrong, c.explain(mismatch(*reply.Mismatch), on) + describeDetached(reply) + c.describeUnmatched(reply)}
	if w.s.wrong = (&faultError{bench.FaultWrong, w.prefix() + fault.reason}); !w.s.job.Mode.Probe || c.endedJudge() {
		return fault
	}
	return w.makeRoom(ctx, w.judge)
}

// explainCrash adds to a crash the kind of input on which it happened.
func (c *checker) explainCrash(err error, on callInfo) error {
	fault, ok := errors.AsType[*faultError](err)
	if !ok || fault.fault != bench.FaultCrash {
		return err
	}
	if c.failedOn, c.failed = on, (protocol.Verified{}); on.variation == nil {
		return err
	}
	return &faultError{fault.fault, fault.reason + "\n" + c.describeVariation(on)}
}

func (c *checker) describeVariation(on callInfo) string {
	if on.variation == &carriedVariation {
		return "It is right in a single call, and fails " + carriedVariation.description +
			". Each call has to update its state as the reference's does: " + strings.Join(c.w.problem.State, ", ") + "."
	}
	if on.variation == &upstreamVariation {
		return "It is right until the upstream gradient has a negative mean. " +
			"Look for a backward pass that loses a loss's sign, or lacks a sum over the upstream gradient, as a norm's mean."
	}
	advice := map[string]string{
		nudgeVariation:   " Look for a result that is kept under part of the inputs.",
		edgeVariation:    " Look for a last tile that is left out, or a factor that is near 1 on the inputs as drawn.",
		shuffleVariation: " Look for a result that is kept from an earlier call.",
	}[on.variation.name]
	if wrong := c.failed.Mismatch; on.variation.name == edgeVariation && wrong != nil && wrong.NotFinite > 0 {
		advice = " Look for a value that overflows."
	}
	return "It is right on the inputs as drawn, and fails on " + on.describe(c.w.problem.Inputs) + "." + advice
}

// noteAccuracy keeps the largest error on inputs of the usual size, or the one that failed.
func (c *checker) noteAccuracy(seen *protocol.Accuracy, on callInfo, failed bool) {
	if c.w.s.result.Accuracy == nil {
		c.w.s.result.Accuracy = &bench.Accuracy{Hooks: c.w.problem.Hooks}
	}
	kept := c.w.s.result.Accuracy
	if seen != nil && (failed || (on.variation == nil && (seen.MaxError > kept.MaxError || kept.Checks == 0))) {
		kept.MaxError, kept.RTol, kept.ATol = seen.MaxError, seen.RTol, seen.ATol
	}
	kept.Checks++
	kept.Inputs = plain.AppendNew(kept.Inputs, on.label())
}

func (c *checker) warn(format string, args ...any) {
	if !c.tentative {
		c.w.warn(format, args...)
	}
}
