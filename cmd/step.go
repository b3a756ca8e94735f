package cmd

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ako/bench/base/plain"
	"ako/bench/spec"
	"ako/bench/stats"
	"ako/iterate"
	"ako/iterate/history"
)

func newStepCommand(a *app) *cobra.Command {
	var attempt iterate.Attempt
	var paired bool
	command := &cobra.Command{
		Use:   "step -m TITLE",
		Short: "Check, time, profile, log and commit the solution as it is now",
		Long: `Check the solution against the reference, time it against the best step, and commit it with
its record and its entry in ITERATIONS.md. All of that happens, or none of it.

A kernel that is wrong, does not build, crashes or hangs is recorded as failed, with exit status 1.`,
		Example: `  ako step -m "tile by 128"
  ako step -m "vector loads" --hypothesis "the kernel is bound by memory"
  ako step -m "loads only, for a lower bound" --probe`,
		Args: cobra.NoArgs,
		RunE: a.inRun(func(command *cobra.Command, _ []string, run *iterate.Run) error {
			if err := checkProfileFlag(command, attempt.Profile); err != nil {
				return err
			}
			if command.Flags().Changed("paired") {
				attempt.Paired = &paired
			}
			step, err := run.Step(command.Context(), attempt)
			if err != nil {
				return err
			}
			withCommand := struct {
				iterate.StepResult
				Debug string `json:"debug_command,omitempty"`
			}{step, step.DebugCommand()}
			return a.emitStep(withCommand, step, func(io.Writer) {})
		}),
	}
	command.Flags().StringVarP(&attempt.Title, "message", "m", "", "the step's `TITLE`: what changed, in a few words")
	command.Flags().StringVar(&attempt.Hypothesis, "hypothesis", "", "why the change should help")
	command.Flags().BoolVar(&attempt.Probe, "probe", false, "record an experiment: timed even if wrong, never the best, no part of a stall")
	command.Flags().BoolVar(&attempt.Thorough, "thorough", false, thoroughUsage)
	command.Flags().BoolVar(&attempt.All, "all", false, "with many workloads: measure all, even if a screen on some shows no gain")
	command.Flags().StringArrayVar(&attempt.Only, "only", nil, "with --probe: time only this `WORKLOAD`, in which * stands for any text; may be repeated")
	command.Flags().BoolVar(&paired, "paired", false, "under a harness: time the best step again, in a second work tree (default: as in ako.yaml)")
	addProfileFlag(command, &attempt.Profile)
	addVersusFlag(command.Flags(), &attempt.Versus)
	return command
}

func addProfileFlag(command *cobra.Command, when *string) {
	command.Flags().StringVar(when, "profile", "", "`WHEN` to profile, for this step alone: every, improved or off (default: as in ako.yaml)")
	completeFlag(command, "profile", spec.ProfileWhens...)
}

func checkProfileFlag(command *cobra.Command, when string) error {
	if command.Flags().Changed("profile") && !slices.Contains(spec.ProfileWhens, when) {
		return usageErrorf("--profile: %q is not one of %s", when, strings.Join(spec.ProfileWhens, ", "))
	}
	return nil
}

// printNext says what to do after an attempt. A baseline and a finish end with words of their own.
func printNext(w io.Writer, step iterate.StepResult) {
	if step.Status == history.Baseline || step.Status == history.Final {
		return
	}
	var moves []string
	if debug := step.DebugCommand(); debug != "" {
		moves = append(moves, fmt.Sprintf("`%s` looks for where it starts.", debug))
	}
	standing := step.Standing
	switch best, lost := *standing.Best, lostWorkloads(step.Record); {
	case standing.BestFailedIn != nil:
		moves = append(moves, fmt.Sprintf("Mind that %s; see `ako status`.", describeFailedBest(standing)))
	case best != step.Iter && step.Tuning != nil && step.SameAs != nil && *step.SameAs == best:
		move := "try other values, or edit the code"
		if untried := step.Tuning.Space - step.Tuning.Tried; untried > 0 {
			move = fmt.Sprintf("a higher limit goes on with the %d untried", untried)
		}
		moves = append(moves, fmt.Sprintf("Step %d is still the best; %s.", best, move))
	case step.Status == history.Probe && step.Comparison != nil && step.Comparison.Outcome == stats.Improved:
		moves = append(moves, "A probe is never the best; to keep this gain, take the step again without --probe.")
	case best != step.Iter:
		moves = append(moves, fmt.Sprintf("Step %d is still the best; `ako restore best` goes back to it.", best))
	case step.Carried && step.Status == history.Regression:
		moves = append(moves, "This is slower, and is the best only because ako keeps what was committed outside a step.",
			"If that was an experiment, `git revert` its commit and take a step.")
	case len(lost) > 0:
		moves = append(moves, fmt.Sprintf("This is the new best on the whole, but worse on %s.", plain.Line(plain.List(lost))),
			fmt.Sprintf("If that may not be, run `ako reject %d -m WHY`; the role guard in ako.yaml's goals stops such steps.", step.Iter))
	}
	switch {
	case standing.TargetReached:
		moves = append(moves, "The target is reached; end with `ako finish`.")
	case standing.BudgetSpent:
		moves = append(moves, "The budget is used up; end with `ako finish`.")
	case standing.Stalled:
		moves = append(moves, fmt.Sprintf("Stalled: %s. Try a new direction, or end with `ako finish`.", describeStall(standing)))
	case len(moves) == 0:
		moves = append(moves, "This is the new best; build on it, or end with `ako finish`.")
	}
	printFact(w, "Next", strings.Join(moves, "\n"))
}

// lostWorkloads names those on which the step is worse than the one that it had to beat, confirmed or not.
func lostWorkloads(step history.Record) (names []string) {
	if step.Comparison == nil {
		return nil
	}
	for _, change := range step.Comparison.Workloads {
		if change.Outcome == stats.Regression {
			names = append(names, change.Name)
		}
	}
	return names
}

func describeStall(standing iterate.Standing) string {
	return fmt.Sprintf("%s without a %.3g%% gain", plain.Count(standing.StepsWithoutGain, "step"), 100*standing.StallGain)
}
