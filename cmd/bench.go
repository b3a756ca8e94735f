package cmd

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ako/bench"
	"ako/bench/base/plain"
	"ako/bench/spec"
	"ako/iterate/history"
)

type benchOptions struct {
	reference, solution, inputs, against string
	backend, kernelConfig, id, problem   string
	seed                                 int64
	noReference, verbose, thorough       bool
	only                                 []string
	versus                               spec.Versus
	settings                             settingFlags
}

const thoroughUsage = "also run the solution under compute-sanitizer's memcheck, which takes seconds for each workload"

var backends = []string{"cuda", "triton", "tilelang", "cute", "hip"}

func newBenchCommand(a *app) *cobra.Command {
	var o benchOptions
	command := &cobra.Command{
		Use:   "bench [--ref FILE --solution FILE | --problem PATH | -k kernel.yaml]",
		Short: "Check and time a kernel, and record nothing",
		Long: `In a workspace, bench measures the solution as a step would. With --ref and --solution
it needs no workspace and no git, nor with -k, which takes Magpie's kernel YAML, nor with --problem.
There --solution is source or the benchmark's solution JSON, and defaults to the starter or the reference.

It prints the lines COMPILED, CORRECT, RUNTIME, REF_RUNTIME (ms) and SPEEDUP, with -1 for
a figure that was not measured. Reasons, intervals and warnings go to stderr.`,
		Example: `  ako init --example softmax
  ako bench
  ako bench --ref kernel.py --solution attempts/cpu_gain.py --json
  ako bench --ref kernel.py --solution attempts/cpu_gain.py --against kernel.py`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return o.run(command.Context(), a) },
	}
	flags := command.Flags()
	flags.StringVar(&o.reference, "ref", "", "the reference `file`")
	flags.StringVar(&o.solution, "solution", "", "the `file` to measure")
	flags.StringVar(&o.problem, "problem", "", problemUsage)
	flags.StringVar(&o.inputs, "inputs", "", "a `file` that gives the inputs, in place of the reference's get_inputs")
	flags.StringVar(&o.against, "against", "", "another solution `file`, to compare with as a step does with the best")
	flags.StringVarP(&o.kernelConfig, kernelConfigFlag, "k", "", "a `file` of Magpie's kernel YAML that gives the kernel")
	flags.StringVar(&o.id, "id", "", "which kernel of -k to measure, where it lists several")
	flags.StringVar(&o.backend, "backend", "", "one of "+strings.Join(backends, ", ")+"; changes nothing, since ako loads them all alike")
	flags.StringArrayVar(&o.only, "only", nil, "outside a workspace: measure only this `WORKLOAD`, in which * stands for any text; may be repeated")
	flags.Int64Var(&o.seed, "seed", 0, "repeat the weights and inputs of an earlier measurement")
	flags.BoolVar(&o.noReference, "no-ref", false, "check against the reference, but do not time it")
	flags.BoolVar(&o.thorough, "thorough", false, thoroughUsage)
	flags.BoolVar(&o.verbose, "verbose", false, "show what the solution prints, and the method")
	addVersusFlag(flags, &o.versus)
	o.settings.register(flags)
	return command
}

func (o *benchOptions) run(ctx context.Context, a *app) error {
	if err := o.validate(); err != nil {
		return err
	}
	measure := o.measureFiles
	switch {
	case o.kernelConfig != "":
		measure = o.measureConfig
	case o.problem != "":
		measure = o.measureProblem
	case o.solution == "":
		measure = o.measureWorkspace
	}
	m, gain, err := measure(ctx, a)
	if err != nil {
		return err
	}
	if err := a.emit(m, func(w io.Writer) { printBenchLines(w, m) }); err != nil {
		return err
	}
	if !a.json {
		o.printDetails(a, m, gain)
	}
	if m.Failed() {
		return errCandidateFault
	}
	return nil
}

func (o *benchOptions) validate() error {
	alone := o.kernelConfig == "" && o.problem == ""
	switch {
	case o.problem != "" && o.kernelConfig+o.reference+o.inputs != "":
		return usageErrorf("--problem brings its reference and inputs, so leave out --ref, --inputs and -k")
	case o.kernelConfig != "" && o.solution != "":
		return usageErrorf("give --solution or -k, not both")
	case o.kernelConfig == "" && o.id != "":
		return usageErrorf("--id goes with -k")
	case alone && (o.reference == "") != (o.solution == ""):
		return usageErrorf("give both --ref and --solution, or neither to measure the workspace's solution")
	case alone && o.solution == "" && (o.inputs != "" || o.against != ""):
		return usageErrorf("--inputs and --against go with --ref and --solution; a workspace has its own")
	case len(o.only) > 0 && o.solution+o.problem == "":
		return usageErrorf("--only goes with --problem or --solution; in a workspace, use `ako step --probe --only`")
	case o.backend != "" && !slices.Contains(backends, strings.ToLower(o.backend)):
		return usageErrorf("--backend: %q is not one of %s", o.backend, strings.Join(backends, ", "))
	}
	return o.settings.validate()
}

func (o *benchOptions) adjust(job *bench.Job) {
	before := job.Settings
	o.settings.apply(&job.Settings)
	// The best step's record says nothing of another device, method, dtype or workload.
	if now := job.Settings; now.Device != before.Device || now.Precision != before.Precision || now.Pass != before.Pass ||
		now.Timing.Method != before.Timing.Method || len(o.settings.workloads) > 0 {
		job.Best = nil
	}
	job.Seed, job.Mode.SkipReferenceTiming, job.Mode.Thorough = o.seed, o.noReference, o.thorough
	job.Mode.FindWeaknesses, job.Mode.Only = true, o.only
}

func (o *benchOptions) measureWorkspace(ctx context.Context, a *app) (bench.Measurement, *float64, error) {
	run, err := a.openRunOr("To measure without a run, give --ref and --solution")
	if err != nil {
		return bench.Measurement{}, nil, err
	}
	return run.Bench(ctx, o.versus, o.adjust, a.events(o.verbose))
}

func (o *benchOptions) measureFiles(ctx context.Context, a *app) (bench.Measurement, *float64, error) {
	job, err := a.filesRequest(o.reference, o.solution, o.inputs)
	if err != nil {
		return bench.Measurement{}, nil, err
	}
	m, err := o.measureJob(ctx, a, &job)
	return m, nil, err
}

// measureJob completes a job from the flags, and measures it.
func (o *benchOptions) measureJob(ctx context.Context, a *app, job *bench.Job) (bench.Measurement, error) {
	here, err := os.Getwd()
	if err != nil {
		return bench.Measurement{}, err
	}
	job.Rivals = bench.RivalsOf(o.versus, here)
	o.adjust(job)
	reference, _ := filepath.EvalSymlinks(job.Problem.Reference.Path()) // The engine reports a missing file.
	if solution, err := filepath.EvalSymlinks(job.Candidate.Source.Path()); err == nil && solution != reference && job.Problem.Inputs != job.Candidate.Source.Path() {
		job.Problem.Reference.Barred = map[string]string{solution: "the solution itself, and so would follow any mistake in it; " +
			"have it import a copy of the original, or start a run with `ako init`, which freezes one"}
	}
	if o.against != "" {
		against, err := filepath.Abs(o.against)
		if err != nil {
			return bench.Measurement{}, err
		}
		job.Best = &bench.Variant{Source: spec.SourceAt(against), Name: o.against}
	}
	engine := a.engine()
	defer engine.Close()
	return engine.Measure(ctx, *job, a.events(o.verbose))
}

func printBenchLines(w io.Writer, m bench.Measurement) {
	truth := map[bool]string{true: "True", false: "False"}
	figure := func(format string, value *float64) string {
		if value == nil {
			return "-1"
		}
		return fmt.Sprintf(format, *value)
	}
	fmt.Fprintln(w, "COMPILED:", truth[m.Compiled])
	if m.Correct != nil {
		fmt.Fprintln(w, "CORRECT:", truth[*m.Correct])
	}
	fmt.Fprintln(w, "RUNTIME:", figure("%.6f", m.RuntimeMS))
	fmt.Fprintln(w, "REF_RUNTIME:", figure("%.6f", m.RefRuntimeMS))
	fmt.Fprintln(w, "SPEEDUP:", figure("%.4fx", m.Speedup))
}

func (o *benchOptions) printDetails(a *app, m bench.Measurement, gain *float64) {
	var details bytes.Buffer
	overBaseline := ""
	if gain != nil {
		overBaseline = plain.Times(gain) + " over the starting kernel" + history.Record{Measurement: m}.UnpairedMark()
	}
	printMeasurement(&details, m, overBaseline)
	if o.verbose {
		printFact(&details, "Device", strings.TrimSpace(m.Device.Name+" "+m.Device.Driver))
		printFact(&details, "Method", m.Method.Timing)
		printFact(&details, "Seed", fmt.Sprint(m.Seed))
	}
	a.say("%s", strings.TrimRight(details.String(), "\n"))
}
