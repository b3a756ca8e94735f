package cmd

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"ako/bench/magpie"
	"ako/bench/spec"
)

const kernelConfigFlag = "kernel-config"

// readKernelConfig names the keys that have no effect before anything runs.
func readKernelConfig(a *app, path string) (magpie.Config, error) {
	config, err := magpie.Read(path)
	config = config.WithoutRay("only `ako compare` takes kernels to a cluster")
	sayRemarks(a, config)
	return config, err
}

func sayRemarks(a *app, config magpie.Config) {
	for _, remark := range slices.Concat(config.Ignored, config.Warnings) {
		a.say("ako: %s", remark)
	}
}

var testCaseFlags = []string{kernelConfigFlag, "id", "device", "verbose", "json", rayFlag, raySendFlag}

func runTestCases(ctx context.Context, a *app, config magpie.Config, settings *settingFlags, verbose bool) (magpie.Timings, error) {
	request, err := testCaseRequest(a, config, settings, verbose)
	if err != nil {
		return magpie.Timings{}, err
	}
	return magpie.Measure(ctx, request)
}

// testCaseRequest refuses a flag that only ako's own checks and timers could follow.
func testCaseRequest(a *app, config magpie.Config, settings *settingFlags, verbose bool) (magpie.Request, error) {
	var err error
	settings.flags.Visit(func(flag *pflag.Flag) {
		if !slices.Contains(testCaseFlags, flag.Name) {
			err = usageErrorf("--%s has no effect on kernels that their own testcase_command checks and runs; leave it out", flag.Name)
		}
	})
	request := magpie.Request{Config: config, Settings: spec.Defaults(), Progress: a.progress.stage}
	settings.apply(&request.Settings)
	if verbose {
		request.Output = a.stderr
	}
	return request, err
}
