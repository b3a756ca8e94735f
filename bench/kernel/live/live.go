// Package live profiles a solution now, in a run apart from its timing. Where
// the vendor's profiler cannot be used it says why, and falls back to a trace.
package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"ako/bench"
	"ako/bench/kernel"
	"ako/bench/kernel/worker"
	"ako/bench/profile"
	"ako/bench/spec"
)

// Each launch is replayed several times, so a whole network is cut short.
const quickLaunches, fullLaunches = 40, 200

// rehearsedLaunches are recorded by a worker that has had time to get ready, and are no part of the profile.
const rehearsedLaunches = 1

// Backend measures with ako's own engine on this machine, and profiles. Its zero value holds nothing between calls.
type Backend struct {
	// keeps is true once a profile is expected, and kept then holds the latest measurement's processes.
	keeps bool
	kept  *kernel.Session
}

// Measure implements bench.Measurer.
func (b *Backend) Measure(ctx context.Context, job bench.Job, events bench.Events) (bench.Measurement, error) {
	if !b.keeps {
		return kernel.Measure(ctx, job, events)
	}
	b.Close()
	session, err := kernel.Open(job, events)
	if err != nil {
		return bench.Measurement{}, err
	}
	b.kept = session
	m, err := session.Measure(ctx)
	if err != nil || m.Failed() {
		b.Close()
	}
	return m, err
}

// ExpectProfile starts the profiler's worker, and has Measure leave its processes to Profile. Close ends those.
func (b *Backend) ExpectProfile(device string) {
	b.keeps = true
	for kind, file := range map[string]string{"cuda": "/dev/nvidiactl", "rocm": "/dev/kfd"} {
		if _, err := os.Stat(file); err != nil || device == "cpu" {
			continue
		}
		// Without the worker, the profile is only slower.
		if profiler, err := profile.Choose(kind); err == nil && refusalOf(profiler).recall() == nil {
			if parent, err := worker.Connect(device); err == nil {
				_ = parent.KeepProfiledReady(launcher(profiler, false), 1)
			}
		}
	}
}

// Close ends the processes that were kept, and frees the device.
func (b *Backend) Close() {
	if b.kept != nil {
		b.kept.Close()
		b.kept = nil
	}
}

// OpenTrials implements bench.TrialOpener.
func (b *Backend) OpenTrials(ctx context.Context, job bench.Job, events bench.Events) (bench.Trials, error) {
	b.Close()
	trials, err := kernel.OpenTrials(ctx, job, events)
	if err != nil {
		return nil, err
	}
	return trials, nil
}

// Survey returns the files that the job's reference reads.
func (*Backend) Survey(ctx context.Context, job bench.Job, events bench.Events) ([]bench.OpenedFile, error) {
	return kernel.Survey(ctx, job, events)
}

// Profile profiles the candidate on its slowest workload. The roofline is drawn for its recorded time, if it has one.
func (b *Backend) Profile(ctx context.Context, job bench.Job, options bench.ProfileOptions, events bench.Events) (p profile.Profile, err error) {
	options.Timeout = cmp.Or(options.Timeout, spec.DefaultProfile().Timeout)
	if b.kept == nil {
		if b.kept, err = kernel.Open(job, bench.Events{}); err != nil {
			return p, err
		}
	}
	defer b.Close()
	events.Stage("Profiling")

	var metric bench.Metric
	if job.Candidate.Recorded != nil && len(job.Candidate.Recorded.Metrics) > 0 {
		metric = slices.MaxFunc(job.Candidate.Recorded.Metrics, func(a, b bench.Metric) int { return cmp.Compare(a.Value, b.Value) })
	}
	loaded, err := b.kept.ForProfile(ctx, metric.Name)
	if err != nil {
		return p, err
	}
	r := run{ProfileOptions: options, loaded: loaded}
	if p, err = r.record(ctx); err != nil {
		return p, err
	}
	p.Device = loaded.Host().Device.Name
	if name, of := loaded.Workload(); of > 1 || len(job.Mode.Only) > 0 {
		p.Notes = append(p.Notes, profile.NoteWorkload(name, of))
	}
	p.Place(roofline(ctx, job, loaded, 1000*metric.Value))
	return p, ctx.Err()
}

type run struct {
	bench.ProfileOptions
	loaded *kernel.ProfileSession
}

func (r *run) record(ctx context.Context) (profile.Profile, error) {
	kind := r.loaded.Host().Device.Kind
	if kind == "cpu" {
		return r.trace(ctx, profile.ToolOperators)
	}
	p, why := r.underProfiler(ctx, kind)
	if why == nil || ctx.Err() != nil {
		return p, cmp.Or(ctx.Err(), why)
	}
	p, err := r.trace(ctx, profile.ToolKernelTrace)
	if err != nil {
		return p, errors.Join(why, err)
	}
	p.Notes = append(p.Notes, "this is a kernel trace, with no counters: "+strings.Join(strings.Fields(why.Error()), " "))
	return p, nil
}

func (r *run) trace(ctx context.Context, tool profile.Tool) (profile.Profile, error) {
	rows, err := r.loaded.Trace(ctx)
	return profile.FromRows(tool, rows), err
}

func (r *run) underProfiler(ctx context.Context, kind string) (p profile.Profile, err error) {
	profiler, err := profile.Choose(kind)
	if err != nil {
		return p, err
	}
	refusal := refusalOf(profiler)
	if err := refusal.recall(); err != nil && !r.Full {
		return p, err
	}
	profiled, printed, failure := r.replay(ctx, launcher(profiler, r.Full))
	defer profiled.Discard()
	if _, raised := errors.AsType[*worker.PythonError](failure); failure != nil && !raised {
		return p, failure
	}
	p, err = profiler.Collect(ctx, profiled.Output(), printed)
	// A profiler that is refused makes the kernel fail too, and is the cause to name.
	if refusal.remember(err) {
		r.loaded.Parent().DiscardProfiled()
		return p, err
	}
	if err = cmp.Or(failure, err); err != nil {
		return p, err
	}
	if notes := coverage(p, mostLaunches(r.Full)); notes != nil {
		p.Notes, p.Partial = append(p.Notes, notes...), true
	}
	p.Report, err = keep(p.Report, profiled.Output(), r.Folder)
	return p, err
}

func mostLaunches(full bool) int {
	if full {
		return fullLaunches
	}
	return quickLaunches
}

func launcher(profiler profile.Profiler, full bool) worker.Launcher {
	return func(argv []string, folder string) []string {
		return profiler.Wrap(argv, profile.Options{Folder: folder, Full: full, MarkedOnly: true, MaxLaunches: mostLaunches(full) + rehearsedLaunches})
	}
}

// replay makes the call in a worker under the profiler, and starts the workers of the next steps.
func (r *run) replay(ctx context.Context, launch worker.Launcher) (profiled worker.Profiled, printed string, err error) {
	// A worker takes as long to get ready as several steps do, and a context's worth of memory.
	const largeGPU, manyCores, mostWaiting = 60 << 30, 8, 3
	parent, waiting := r.loaded.Parent(), 1
	if r.loaded.Host().Device.Memory > largeGPU && runtime.NumCPU() >= manyCores {
		waiting = mostWaiting
	}
	for range 2 {
		if profiled, err = parent.Profiled(launch); err != nil {
			break
		}
		if !r.Full {
			_ = parent.KeepProfiledReady(launch, waiting)
		}
		if printed, err = r.loaded.Replay(ctx, profiled, r.Timeout); !worker.IsStale(err) {
			break
		}
		profiled.Discard()
		parent.DiscardProfiled()
	}
	return profiled, printed, err
}

// coverage says where a profile holds less, or more, than the one call.
func coverage(p profile.Profile, launches int) []string {
	calls := 0
	for _, kernel := range p.Kernels {
		calls += kernel.Calls
	}
	switch {
	case p.Tool == profile.ToolNCU && calls >= launches:
		return []string{fmt.Sprintf("only the call's first %d launches were profiled", calls)}
	case p.Tool == profile.ToolRocprof || p.Tool == profile.ToolRocprofCompute:
		return []string{fmt.Sprintf("%s records the whole process, so this includes set-up and a warm-up call; rocprofv3 does not", p.Tool)}
	}
	return nil
}

// keep copies the profiler's files to folder, and returns the report's path there.
func keep(report, from, folder string) (string, error) {
	if report == "" || folder == "" {
		return "", nil
	}
	if err := os.CopyFS(folder, os.DirFS(from)); err != nil {
		return "", fmt.Errorf("keeping the profiler's report: %w", err)
	}
	return filepath.Join(folder, strings.TrimPrefix(report, from)), nil
}
