package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"ako/bench/serving"
)

func newServingCommand(a *app) *cobra.Command {
	var o servingOptions
	command := &cobra.Command{
		Use:   "serving (-b FILE | --url BASE | --compare OLD NEW)",
		Short: "Benchmark an inference server, or compare two results",
		Long: `Measure the latency and throughput of a streaming OpenAI-style server, as
` + "`vllm bench serve`" + ` defines them.

--url uses a server that runs; OPENAI_API_KEY holds its key. -b reads Magpie's benchmark
YAML, starts vLLM, SGLang or Atom, measures, traces a second run, stops the server and
writes a result folder. Flags override the file. Several values, as in --concurrency 1,8,64,
make a sweep.

RUNTIME and METRIC lines give the --metric figures, so the command can be a run's --bench.

Exit status: 0 every request completed; 1 some or all failed; 2 ako could not measure.`,
		Example: `  ako serving --url http://127.0.0.1:8000 --concurrency 8 --num-prompts 80 --input-len 512 --output-len 128
  ako serving --url http://127.0.0.1:8000 --request-rate 2,4,8 --goodput ttft:200,tpot:20
  ako serving -b benchmark.yaml --plan
  ako serving -b benchmark.yaml --repeat 7 -o before
  ako serving --compare before after`,
		RunE: func(command *cobra.Command, args []string) error {
			if o.compare {
				return o.runComparison(a, args)
			}
			if len(o.goodput) > 0 {
				// vLLM's client takes its limits as separate words.
				o.goodput, args = append(o.goodput, args...), nil
			}
			if len(args) > 0 {
				return usageErrorf("%q belongs to no flag; give -b FILE, --url BASE or --compare OLD NEW", serving.Request{}.Secrets().Hide(args[0]))
			}
			request, err := o.request(a)
			if err != nil {
				return err
			}
			return o.run(command.Context(), a, request)
		},
	}
	o.register(command.Flags())
	return command
}

func (o *servingOptions) run(ctx context.Context, a *app, request serving.Request) error {
	switch onRay, err := o.chooseRay(&request.Config); {
	case err != nil:
		return err
	case onRay:
		return o.runOnRay(ctx, a, request)
	case o.plan:
		return showServingPlan(ctx, a, request)
	}
	report, err := serving.Run(ctx, request)
	if err != nil && len(report.Results) == 0 {
		return err
	}
	if err := a.emit(report, report.WriteText); err != nil {
		return err
	}
	return servingStatus(a, report.Failed(), err)
}

func showServingPlan(ctx context.Context, a *app, request serving.Request) error {
	plan, err := serving.Describe(ctx, request)
	if err != nil {
		return err
	}
	return a.emit(plan, plan.WriteText)
}

func servingStatus(a *app, requestsFailed bool, err error) error {
	switch {
	case err != nil:
		a.say("ako: the benchmark did not finish: %s", err)
		return exitError(exitRefused)
	case requestsFailed:
		return errCandidateFault
	}
	return nil
}
