package cmd

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"ako/bench/tune"
	"ako/iterate"
	"ako/iterate/journal"
)

func newTuneCommand(a *app) *cobra.Command {
	var attempt iterate.Attempt
	var options tune.Options
	command := &cobra.Command{
		Use:   "tune",
		Short: "Search the solution's constants, check every result, and record the winner as one step",
		Long: `Try values for constants of the solution: NAME = 64 at the top level of Python, #define NAME 64,
or constexpr int NAME = 64;. Without --param, the space is that of tune in ako.yaml, or else
the kernel's own @triton.autotune list.

Every configuration is checked and timed, and the fastest faces the verdict of any other step.
If it is a gain, it is written into the source; otherwise the step records the source as it was.
Trials are cached, so after Ctrl-C the same command goes on. Exit status 1: none of them passed,
or the source that is recorded fails.`,
		Example: `  ako tune --param BLOCK=64,128,256 --param WARPS=2,4,8
  ako tune --param BM=32,64,128 --param BN=32,64,128 --where "BM * BN <= 8192" --budget 2m`,
		Args: cobra.NoArgs,
		RunE: a.inRun(func(command *cobra.Command, _ []string, run *iterate.Run) error {
			if err := checkTuneFlags(command, attempt, options); err != nil {
				return err
			}
			result, err := run.Tune(command.Context(), attempt, options)
			if err != nil && command.Context().Err() != nil && len(result.Trials) > 0 {
				return a.emitInterruptedSearch(result)
			} else if err != nil {
				return err
			}
			err = a.emitStep(result, result.StepResult, func(w io.Writer) { printTrials(w, result) })
			if err == nil && result.Trials[0].Fault != nil {
				return errCandidateFault
			}
			return err
		}),
	}
	flags, asked := command.Flags(), &options.Asked
	flags.StringArrayVar((*[]string)(&asked.Params), "param", nil, "a constant and its values, as `NAME=V1,V2,…`; may be repeated")
	flags.StringArrayVar((*[]string)(&asked.Where), "where", nil, "try only configurations for which this `EXPR` holds, written as in Python; may be repeated")
	flags.StringVar(&asked.Kernel, "kernel", "", "search the @triton.autotune list of the function of this `NAME`")
	flags.IntVar(&asked.MaxTrials, "max-trials", 0, fmt.Sprintf("try at most `N` configurations, cached ones included (default %d without --budget)", tune.DefaultMaxTrials))
	flags.DurationVar(&asked.Budget, "budget", 0, "stop trying after this `TIME`, such as 90s; the step comes on top")
	flags.StringArrayVar(&options.Only, "only", nil, "run the trials only on this `WORKLOAD`, in which * stands for any text; the winner is judged on all; may be repeated")
	flags.Int64Var(&options.Seed, "seed", 0, "`N` picks the search's choices and the trials' inputs")
	flags.BoolVar(&options.Fresh, "fresh", false, "discard the cached trials of this code")
	flags.StringVarP(&attempt.Title, "message", "m", "", "the step's `TITLE` (default: the winner's values)")
	flags.StringVar(&attempt.Hypothesis, "hypothesis", "", "why these constants should matter")
	flags.BoolVar(&attempt.Thorough, "thorough", false, thoroughUsage)
	addProfileFlag(command, &attempt.Profile)
	return command
}

func checkTuneFlags(command *cobra.Command, attempt iterate.Attempt, options tune.Options) error {
	switch flags, asked := command.Flags(), options.Asked; {
	case flags.Changed("max-trials") && asked.MaxTrials < 1:
		return usageErrorf("--max-trials must be 1 or more")
	case flags.Changed("budget") && asked.Budget <= 0:
		return usageErrorf("--budget must be a time above zero, such as 90s")
	case len(asked.Params) > 0 && asked.Kernel != "":
		return usageErrorf("--kernel searches a list of @triton.autotune, and --param constants; give one of them")
	}
	return checkProfileFlag(command, attempt.Profile)
}

func (a *app) emitInterruptedSearch(result iterate.TuneResult) error {
	const message = "interrupted; nothing was recorded, but the trials are kept, and the same command goes on"
	var best tune.Values
	if result.Tuning.StartLeads() {
		best = result.Tuning.Start.Params
	} else if result.Trials[0].Fault == nil {
		best = result.Trials[0].Params
	}
	value := map[string]any{"error": message, "best_so_far": best, "tuning": result.Tuning, "trials": result.Trials}
	// The status already says that the command failed.
	_ = a.emit(value, func(w io.Writer) {
		printFacts(w, journal.TuningFacts(*result.Tuning))
		if best != nil {
			printFact(w, "Best so far", result.Tuning.Describe(best))
		}
		printTrials(w, result)
	})
	a.say("ako: %s", message)
	return exitError(exitRefused)
}
