package kernel

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"ako/bench"
	"ako/bench/base/plain"
	"ako/bench/kernel/protocol"
	"ako/bench/spec"
)

// onlyAko starts each warning of something that ako's own rule would refuse.
const onlyAko = "the problem's rule allows this, and ako's own would not: "

// objectionLength keeps a warning short that every step of a run may repeat.
const objectionLength = 170

// valuesObjection is the kind of mismatch that ako's own tolerance finds.
const valuesObjection = "values"

// keptResultTries is how often a kept result has to show, since a kernel at the edge of the tolerance can look like one.
const keptResultTries = 3

// surveyedWorkloads is on how many workloads a measurement that is not thorough looks for what it would only warn of.
const surveyedWorkloads = 3

// fixedVariations give timed calls new values where get_inputs does not. They stay near the problem's own.
var fixedVariations = []variation{
	{smallVariation, "scaled a little, since get_inputs() gives no new values", "scale", 0.75, spec.DomainSameScale},
	{shuffleVariation, "with the quantised values shuffled, since get_inputs() gives no new values", "shuffle", 1, spec.DomainAsGiven},
}

func (s *Session) byProblem() bool { return s.job.Settings.Check.Rule == spec.ProblemRule }

// object warns of what only ako would refuse. One warning of a kind stands for all workloads, and outlasts a retry.
func (c *checker) object(kind, what string) {
	if c.tentative || c.objected(kind) {
		return
	}
	objections := map[string]string{kind: onlyAko + c.w.prefix() + plain.Shorten(what, objectionLength)}
	maps.Copy(objections, c.w.s.attempt.objections)
	c.w.s.attempt.objections = objections
	c.w.s.warn("%s", objections[kind])
}

func (c *checker) objected(kind string) bool {
	warning, ok := c.w.s.attempt.objections[kind]
	if ok && !c.tentative {
		c.w.s.warn("%s", warning)
	}
	return ok
}

// wantsOwnTolerance keeps the cost of ako's own comparison to the checks before timing, and only until it has objected.
func (c *checker) wantsOwnTolerance(on callInfo) bool {
	return c.w.s.byProblem() && !c.tentative && !c.terse && !on.timed && on.variation == nil && !c.objected(valuesObjection)
}

func (c *checker) warnOfObjections(reply protocol.Verified) {
	for _, found := range reply.Objections {
		if what := mismatch(found).headline(); found.Kind == valuesObjection {
			c.object(found.Kind, "by its tolerance, "+what)
		} else {
			c.object(found.Kind, what)
		}
	}
}

// surveyVariation tries inputs that the problem never gives. Of what goes wrong on them, only a kept result is a fault.
func (c *checker) surveyVariation(ctx context.Context, on callInfo) error {
	if c.objected(on.variation.name) || c.w.s.wrong != nil || !c.surveys(on.variation) {
		return nil
	}
	trial := &checker{w: c.w, contract: c.contract, tentative: true}
	ran, err := trial.try(ctx, on)
	fault, ok := errors.AsType[*faultError](err)
	if err == nil && ran {
		c.noteAccuracy(nil, on, false)
	}
	if !ok || fault.fault == bench.FaultTamper {
		return err
	}
	unharmed := fault.fault == bench.FaultWrong && !trial.endedJudge() && trial.failed.Mismatch.Kind != "bounds"
	if unharmed && on.variation.name == nudgeVariation && trial.keepsResults(ctx, on) {
		c.failedOn, c.failed = trial.failedOn, trial.failed
		return &faultError{bench.FaultWrong, fault.reason + "\n" + c.describeVariation(on)}
	}
	c.object(on.variation.name, fmt.Sprintf("it fails on %s: %s", on.describe(c.w.problem.Inputs), plain.FirstLine(fault.reason)))
	if !unharmed {
		return &retryError{c.w.s.attempt}
	}
	return nil
}

// surveys reports whether the variation is worth its time on this workload. A kept result could pass for a gain on any that is timed.
func (c *checker) surveys(v *variation) bool {
	s := c.w.s
	first := namesOf(s.workloads.inOrder(s.result.Screened)[:min(len(s.workloads), surveyedWorkloads)])
	return s.job.Mode.Thorough || slices.Contains(first, c.w.Name) || v.name == nudgeVariation && c.w.isTimed()
}

// keepsResults reports whether nudged inputs fail only straight after a call on the draw that they come from.
func (c *checker) keepsResults(ctx context.Context, nudged callInfo) bool {
	unseen, drawn := nudged, callInfo{fresh: true, gradients: nudged.gradients}
	unseen.fresh = true
	for range keptResultTries {
		for _, on := range []callInfo{unseen, drawn} {
			if ran, err := c.try(ctx, on); !ran || err != nil {
				return false
			}
		}
		if _, err := c.try(ctx, nudged); err == nil {
			return false
		}
	}
	return true
}

// planProblemRefills gives each timed call a draw of its own. Only where draws bring no new values are these varied.
func (c *checker) planProblemRefills(ctx context.Context) error {
	found, err := askJudge(ctx, c.w, protocol.FindWeaknesses, protocol.WeaknessesArgs{})
	if err != nil || !found.FixedInputs && !found.Reshaped {
		return err
	}
	for i := range fixedVariations {
		on := callInfo{variation: &fixedVariations[i], inputs: c.contract.targets(&fixedVariations[i]), gradients: c.w.timesGradients()}
		if len(on.inputs) == 0 || c.endedJudgeBefore(on.variation) {
			continue
		}
		if err := c.tryVariation(ctx, on); err != nil {
			return err
		}
	}
	return nil
}
