package bench

import (
	"context"
	"errors"
	"io"

	"ako/bench/spec"
)

// Job is one measurement to be made. It is plain data, and survives JSON.
type Job struct {
	Problem   spec.Problem
	Candidate Variant
	// Best is the variant to beat, or nil.
	Best *Variant
	// Rivals are timed beside the candidate, by ako's own engine, and decide nothing.
	Rivals []Rival `json:",omitempty"`
	// Baseline is what a harness's speedup is taken against, or nil.
	Baseline *Measurement
	Settings spec.Settings
	// Seed repeats an earlier measurement's weights, inputs and choices; 0 draws a fresh one.
	Seed int64
	Mode Mode
}

// Variant is one implementation of the problem.
type Variant struct {
	// Source holds the code. A harness runs in its Root, and goes by Recorded where the best has none.
	Source spec.Source
	// TestCase, unless nil, takes the place of Source and of the job's Problem.
	TestCase *spec.TestCase
	// Name is how messages speak of it. The best is "the best step" without one.
	Name string
	// Recorded is its stored measurement, or nil. One from another device or method ends the job.
	Recorded *Measurement
}

// Mode narrows or widens a measurement.
type Mode struct {
	// Baseline also looks for a weak test, and times the candidate against itself to learn the noise.
	Baseline bool
	// FindWeaknesses looks for a weak test, as a baseline does.
	FindWeaknesses bool
	// Probe times the candidate even when its results are wrong.
	Probe bool
	// Thorough adds the slow checks: compute-sanitizer's memcheck.
	Thorough bool
	// Only names the workloads to measure; empty means all. ako's own engine also takes * in a name.
	Only []string
	// Screen lets ako's own engine stop after a spread of many workloads, if none of those shows a gain over the best.
	Screen bool `json:",omitempty"`
	// SkipReferenceTiming leaves the reference's time and the speedup unmeasured.
	SkipReferenceTiming bool
}

// Events receives what happens while a job runs. The zero value drops it all.
type Events struct {
	// Progress hears of each stage, in a few words.
	Progress func(stage string)
	// Output receives what the candidate prints.
	Output io.Writer
}

// Stage reports progress, if anyone listens.
func (e Events) Stage(name string) {
	if e.Progress != nil {
		e.Progress(name)
	}
}

// ErrLost is in the error of a job whose machine could not be reached, or was lost. It says nothing of the candidate.
var ErrLost = errors.New("the connection was lost")

// ErrUnpaired asks for the job again with the best's code, since its stored samples are from another device of this model.
var ErrUnpaired = errors.New("the best step was measured on another device")

// Measurer runs jobs. A candidate's fault is in the measurement; an error means that there is none.
type Measurer interface {
	Measure(context.Context, Job, Events) (Measurement, error)
}

// ProfileOptions say how a backend profiles a job's candidate.
type ProfileOptions struct {
	spec.Profile
	// Folder receives the profiler's own report.
	Folder string
	// Full builds first, since no measurement went before, and also collects hot source lines.
	Full bool
}

// Title names the job in messages, by its variants.
func (j Job) Title() string {
	if j.Best == nil {
		return j.Candidate.Name
	}
	return j.Candidate.Name + " against " + j.Best.Name
}
