package live

import (
	"context"
	"os"

	"ako/bench"
	"ako/bench/base/devices"
	"ako/bench/kernel"
	"ako/bench/kernel/protocol"
	"ako/bench/kernel/worker"
	"ako/bench/profile"
	"ako/bench/spec"
)

// roofline measures the ceilings once for a device, and counts the work once for a reference.
// What cannot be found out stays unknown, as on a CPU, whose caches make any one ceiling wrong.
func roofline(ctx context.Context, job bench.Job, loaded *kernel.ProfileSession, timeUS float64) profile.Call {
	settings, host := job.Settings, loaded.Host()
	call := profile.Call{TimeUS: timeUS, ReadBytes: float64(loaded.LeastBytes()), Backward: settings.Pass != spec.PassForward}
	if host.Device.Kind == "cpu" {
		return call
	}
	peaks := cached(cacheFor("peaks", host.Device.ID, host.Versions["torch"]), func() (protocol.Peaks, error) { return loaded.Ceilings(ctx) })
	call.Peaks, call.LaunchUS = devices.MeasuredPeaks(peaks.BytesPerSecond, peaks.FlopsPerSecond), 1e6*peaks.LaunchSeconds

	reference, _ := os.ReadFile(job.Problem.Reference.Path())
	name, _ := loaded.Workload()
	file := cacheFor("work", worker.SourceDigest(), job.Problem.Reference.Path(), reference, job.Problem.Inputs, name, call.ReadBytes,
		settings.Workloads, settings.Precision, settings.Check.TF32, settings.Pass, settings.Check.Args)
	work := cached(file, func() (protocol.Work, error) { return loaded.Work(ctx) })
	// A reference that could not be watched may read any part of its inputs.
	call.Flops, call.MayGather = work.Flops, work.MayGather || work.Flops == nil
	if work.Flops != nil {
		call.ReadBytes, call.WrittenBytes = float64(work.ReadBytes), float64(work.WrittenBytes)
	}
	return call
}
