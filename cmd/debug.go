package cmd

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"ako/bench"
	"ako/bench/precision"
	"ako/bench/spec"
)

type debugOptions struct {
	reference, solution, inputs string
	route                       string
	seed                        int64
	settings                    settingFlags
	pypto                       pyptoFlags
}

func newDebugCommand(a *app) *cobra.Command {
	var o debugOptions
	command := &cobra.Command{
		Use:   "debug [--ref FILE --solution FILE]",
		Short: "Find the line, compiler pass or switch where a wrong result starts",
		Long:  `Check the solution as a step would. If it is wrong, describe the error, and look for where it starts.`,
		Example: `  ako init --example softmax
  ako debug --ref kernel.py --solution attempts/cpu_gain.py`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return o.run(command.Context(), a) },
	}
	flags := command.Flags()
	flags.StringVar(&o.reference, "ref", "", "the reference `file`")
	flags.StringVar(&o.solution, "solution", "", "the `file` to debug")
	flags.StringVar(&o.inputs, "inputs", "", "a `file` that gives the inputs, in place of the reference's get_inputs")
	flags.StringVar(&o.route, "route", string(precision.RouteAuto), "the stages to run: "+strings.Join(routeNames(), ", "))
	flags.Int64Var(&o.seed, "seed", 0, "repeat the weights and inputs of an earlier measurement")
	o.settings.register(flags)
	o.pypto.register(flags)
	completeFlag(command, "route", routeNames()...)
	return command
}

func (o *debugOptions) run(ctx context.Context, a *app) error {
	route, err := o.chooseRoute()
	if err != nil {
		return err
	}
	if o.pypto.given() {
		return o.pypto.run(ctx, a, o.solution, route)
	}
	if err := o.settings.validate(); err != nil {
		return err
	}
	report, err := o.debugFiles(ctx, a, route)
	if err != nil {
		return err
	}
	return a.emitDebugReport(report)
}

func (o *debugOptions) debugFiles(ctx context.Context, a *app, route precision.Route) (precision.Report, error) {
	paths := []string{o.reference, o.solution, o.inputs}
	for i, path := range paths {
		if path == "" {
			continue
		}
		var err error
		if paths[i], err = filepath.Abs(path); err != nil {
			return precision.Report{}, err
		}
	}
	request := bench.Request{
		Reference: spec.SourceAt(paths[0]), Candidate: spec.SourceAt(paths[1]), Inputs: paths[2],
		Settings: spec.Defaults(), Progress: a.progress.stage, Seed: o.seed,
	}
	o.settings.apply(&request.Settings)
	return precision.Debug(ctx, request, route)
}
