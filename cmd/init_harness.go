package cmd

import (
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"ako/bench/spec"
)

// harnessOnlyFlags mean nothing without --bench.
var harnessOnlyFlags = []string{
	"check", "build", "metric", "field", "field-name", "field-where", "field-file", "artefact", "higher", "lower", "paired", "gpus", "budget",
	"build-timeout", "check-timeout", "bench-timeout", "profile-command", "profile-kernels",
}

func (o *initOptions) addHarnessFlags(flags *pflag.FlagSet) {
	harness, profile := &o.harness, &o.config.Profile
	flags.StringVar(&harness.Bench, "bench", "", "time with your own `CMD`, which prints RUNTIME: <ms>")
	flags.StringVar(&harness.Check, "check", "", "with --bench: a `CMD` that fails when the kernel is wrong")
	flags.StringVar(&harness.Build, "build", "", "with --bench: a `CMD` to run first, untimed")
	flags.StringArrayVar(&harness.Artefacts, "artefact", nil, "with --bench: a `GLOB` for what the build makes, to catch a stale build; may be repeated")
	flags.StringArrayVar(&harness.Metrics, "metric", nil, "with --bench: a `REGEX` that finds a figure in its output; may be repeated")
	flags.StringArrayVar(&o.fields, "field", nil, "with --bench: take figures from this `FIELD[=UNIT]` of its JSON, CSV or table; UNIT may be a field too; may be repeated")
	flags.StringSliceVar(&harness.Fields.Name, "field-name", nil, "with --field: the `FIELDS` that name a figure, as in mode,size")
	flags.StringArrayVar(&harness.Fields.Where, "field-where", nil, "with --field: take only the records with `FIELD=TEXT`; may be repeated")
	flags.StringVar(&harness.Fields.File, "field-file", "", "with --field: the `FILE` or glob that the command writes, in place of its output")
	flags.BoolVar(&harness.Paired, "paired", false, "with --bench: time the best step again at every step, in a second work tree")
	flags.IntSliceVar(&harness.GPUs, "gpus", nil, "with --bench: lock and show only the GPUs with these `INDICES`, as in 0,1")
	flags.DurationVar(&harness.Budget, "budget", harness.Budget, "with --bench: the `TIME` within which it is repeated")
	flags.DurationVar(&harness.BuildTimeout, "build-timeout", harness.BuildTimeout, "the `TIME` that --build may take")
	flags.DurationVar(&harness.CheckTimeout, "check-timeout", harness.CheckTimeout, "the `TIME` that --check may take")
	flags.DurationVar(&harness.BenchTimeout, "bench-timeout", harness.BenchTimeout, "the `TIME` that one run of --bench may take")
	flags.StringVar(&profile.Command, "profile-command", "", "with --bench: a `CMD` to profile in its place, such as one shape on one rank")
	flags.StringVar(&profile.Kernels, "profile-kernels", "", "with --bench: a `REGEX` for the kernels to profile")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.Replace(name, "artifact", "artefact", 1))
	})
}

func (o *initOptions) askedHarness() *spec.Harness {
	harness := o.harness
	for _, text := range o.fields {
		harness.Fields.Values = append(harness.Fields.Values, spec.ParseField(text))
	}
	return &harness
}

// addGoalFlags keeps the goals in the order of the command line, in which later ones override.
func (o *initOptions) addGoalFlags(flags *pflag.FlagSet) {
	add := func(name, usage string, goal spec.Goal) {
		flags.Func(name, usage, func(match string) error {
			goal.Match = match
			o.config.Goals = append(o.config.Goals, goal)
			return nil
		})
	}
	// A name may hold = itself, as m=512 does, so the value follows the last one.
	addWithValue := func(name, usage string, set func(goal *spec.Goal, value string) bool) {
		flags.Func(name, usage, func(text string) error {
			at := strings.LastIndex(text, "=")
			goal := spec.Goal{Match: text[:max(at, 0)]}
			if at < 1 || !set(&goal, text[at+1:]) {
				return usageErrorf("write NAME=VALUE, with a value above zero")
			}
			o.config.Goals = append(o.config.Goals, goal)
			return nil
		})
	}
	add("primary", "score only the workloads or metrics of this `NAME`, in which * stands for any text", spec.Goal{Role: spec.RolePrimary})
	add("guard", "the workloads or metrics of this `NAME` must not get worse, and are not scored", spec.Goal{Role: spec.RoleGuard})
	add("info", "the workloads or metrics of this `NAME` are recorded and never judged", spec.Goal{Role: spec.RoleInfo})
	add("check-only", checkOnlyUsage, spec.Goal{Role: spec.RoleCheck})
	addWithValue("weight", "weigh workloads in the score, as `NAME=WEIGHT`", func(goal *spec.Goal, value string) bool {
		var err error
		goal.Weight, err = strconv.ParseFloat(value, 64)
		return err == nil && goal.Weight > 0
	})
	addWithValue("target", "show how far workloads are from a target, as `NAME=VALUE`, such as big=40us", func(goal *spec.Goal, value string) bool {
		goal.Target = value
		return value != ""
	})
	add("higher", "with --bench: more is better for the metrics of this `NAME`", spec.Goal{Better: spec.Higher})
	add("lower", "with --bench: less is better for the metrics of this `NAME`", spec.Goal{Better: spec.Lower})
}
