package cmd

import (
	"path/filepath"

	"ako/bench"
	"ako/bench/spec"
)

// filesRequest is what --ref, --solution and --inputs ask for outside a workspace, with the default settings.
func (a *app) filesRequest(reference, solution, inputs string) (request bench.Request, err error) {
	for _, path := range []*string{&reference, &solution, &inputs} {
		if *path == "" {
			continue
		}
		if *path, err = filepath.Abs(*path); err != nil {
			return request, err
		}
	}
	return bench.Request{
		Reference: spec.SourceAt(reference), Candidate: spec.SourceAt(solution), Inputs: inputs,
		Settings: spec.Defaults(), Progress: a.progress.stage,
	}, nil
}
