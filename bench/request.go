package bench

import (
	"cmp"
	"context"
	"io"

	"ako/bench/spec"
)

// Request says what Measure is to measure.
type Request struct {
	Reference spec.Source
	// Inputs is the absolute path of a file that replaces the reference's get_inputs, or empty.
	Inputs    string
	Candidate spec.Source
	// Best is the step to beat, or nil.
	Best     *Rival
	Settings spec.Settings
	// Seed repeats an earlier measurement's weights and inputs; 0 draws a fresh one.
	Seed int64
	// Baseline also looks for a weak test, and times the candidate against itself to learn the noise.
	Baseline bool
	// Probe times the candidate even when its results are wrong.
	Probe bool
	// Only names the workloads to measure; empty means all.
	Only []string
	// SkipReferenceTiming leaves the reference's time and the speedup unmeasured.
	SkipReferenceTiming bool
	// Progress hears of each stage, in a few words. It may be nil.
	Progress func(stage string)
	// Output receives what the candidate printed. It may be nil.
	Output io.Writer
	// Examine is given the candidate's failure, if it has one, while the failing inputs are still held. It may be nil.
	Examine func(context.Context, *Failure) error
}

// Rival is the step to beat.
type Rival struct {
	// Source is timed again in turn with the candidate.
	Source spec.Source
	// Name is how messages speak of it, if not as the best step.
	Name string
	// Recorded is its stored measurement, or nil. Measure refuses to go on when
	// that was taken on another device or by another method.
	Recorded *Measurement
}

func (r *Rival) name() string { return cmp.Or(r.Name, "the best step") }
