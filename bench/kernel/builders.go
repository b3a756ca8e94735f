package kernel

import (
	"bytes"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"ako/bench"
	"ako/bench/base/proc"
	"ako/bench/kernel/protocol"
	"ako/bench/kernel/worker"
)

const (
	// builderBytes is the host memory that a compiler may take.
	builderBytes, mostBuilders = 2 << 30, 32
	// A runner that waits this long for a compiler once, or the shorter time twice, shows that builders need the device.
	longBuild, shortBuild = 3 * time.Second, 250 * time.Millisecond
	// Their contexts and tensors then take up to a quarter of it.
	builderShare = 4
)

// builders compile variants ahead, into the caches where the runner finds them. What goes wrong in their Python decides
// nothing: the runner then compiles for itself.
//
// At first they make no context: they run the variant on a stand-in for the GPU, which serves for Triton and for
// all that builds on import. On the CPU they only import it.
type builders struct {
	// fork gives a bare process, unless it is for the device.
	fork func(ctx context.Context, forDevice bool) (process, error)
	host protocol.Host

	mutex sync.Mutex
	idle  []process
	// calls has one for each workload, in the memory of the latest judge.
	calls []firstCall
	// onDevice is set once a variant's first call has to be made in earnest, as for torch.compile.
	onDevice bool
	// unbuilt counts the variants that the runner had to compile.
	unbuilt int
}

// firstCall is what it takes to call a kernel on one workload.
type firstCall struct {
	Problem protocol.Prepared
	Slot    protocol.Slot
}

// prebuilt says how far a builder got.
type prebuilt struct {
	onDevice bool
	// done is true if nothing is thought to be left to compile.
	done bool
	// fault is a native compiler's verdict, which it would only repeat while the device waits.
	fault *faultError
}

func (s *Session) forkBuilder(ctx context.Context, forDevice bool) (process, error) {
	if forDevice {
		return s.fork(ctx, nil)
	}
	return s.forkBare(ctx)
}

// builderCount leaves a core to the judge and the runner, where they work meanwhile.
func builderCount(apart bool) int {
	count := runtime.GOMAXPROCS(0)
	if !apart {
		count--
	}
	if memory, err := proc.Memory(); err == nil {
		count = min(count, int(memory/builderBytes))
	}
	return min(max(count, 1), mostBuilders)
}

// build compiles the source of a side that has no process yet, for these calls.
func (b *builders) build(ctx context.Context, side *side, calls []firstCall) prebuilt {
	b.mutex.Lock()
	built := prebuilt{onDevice: b.onDevice}
	if last := len(b.idle) - 1; last >= 0 && !side.isNative() {
		side.process, b.idle = b.idle[last], b.idle[:last]
	}
	b.mutex.Unlock()
	if side.host = b.host; side.isNative() {
		_, _, err := side.compileNative(ctx)
		fault, _ := errors.AsType[*faultError](err)
		return prebuilt{done: true, fault: fault}
	}
	if side.process == nil && b.open(ctx, side, built.onDevice) != nil {
		return built
	}
	if !built.onDevice && b.host.Device.Kind == "cpu" {
		calls = nil
	}
	launches, err := prebuild(ctx, side, calls)
	built.done = built.onDevice || launches > 0 && err == nil
	if fault, ok := errors.AsType[*faultError](err); err == nil || ok && fault.fault != bench.FaultHang {
		b.putBack(ctx, side, built)
	} else {
		side.process.Close()
	}
	return built
}

func (b *builders) open(ctx context.Context, side *side, onDevice bool) (err error) {
	if side.process, err = b.fork(ctx, onDevice); err != nil {
		return err
	}
	var args protocol.BuilderArgs
	if !onDevice && b.host.Device.Kind != "cpu" {
		args.StandIn = &b.host.Device
	}
	// A spare answers once it has its context.
	limits := worker.Limits{Quiet: side.settings.Timing.BuildTimeout}
	if _, err = ask(ctx, side, protocol.MakeBuilder, args, limits); err == nil {
		_, err = side.process.Open(ctx, false, side.settings.Check.TF32)
	}
	if err == nil {
		_, err = ask(ctx, side, protocol.Checkpoint, protocol.None{}, limits)
	}
	if err != nil {
		side.process.Close()
	}
	return err
}

func prebuild(ctx context.Context, side *side, calls []firstCall) (launches int, err error) {
	if err := side.load(ctx); err != nil {
		return 0, err
	}
	for _, call := range calls {
		if _, _, err := side.build(ctx, call.Problem); err != nil {
			return 0, err
		}
		count, err := ask(ctx, side, protocol.Prebuild, protocol.SlotArgs{Slot: call.Slot}, side.watched(0))
		if launches += count; err != nil {
			return 0, err
		}
	}
	return launches, nil
}

// putBack keeps a builder for the next variant. Patches do no harm in one, and PyTorch makes some of its own there.
func (b *builders) putBack(ctx context.Context, side *side, built prebuilt) {
	traces, err := ask(ctx, side, protocol.Unload, protocol.None{}, unloadLimits)
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if err != nil || len(traces.Lasting) > 0 || built.onDevice != b.onDevice {
		side.process.Close()
		return
	}
	b.idle = append(b.idle, side.process)
}

// noteFirstCall hears how long the runner took over a variant's first call beyond its usual time.
// It reports whether builders have just taken to the device.
func (b *builders) noteFirstCall(built prebuilt, extra time.Duration) bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if built.done || b.onDevice || extra < shortBuild {
		return false
	}
	if b.unbuilt++; b.unbuilt < 2 && extra < longBuild {
		return false
	}
	b.onDevice = true
	b.closeIdle()
	return true
}

// couldDoMore reports whether builders have taken to the device since they met a variant.
func (b *builders) couldDoMore(built prebuilt) bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.onDevice && !built.onDevice && !built.done
}

// knows reports whether the call that is kept for a workload is that of this judge.
func (b *builders) knows(index int, problem protocol.Prepared) bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return bytes.Equal(b.calls[index].Problem.Recipe, problem.Recipe)
}

func (b *builders) knownCalls() []firstCall {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.calls
}

// noteCall keeps the way to call the workload with this index.
func (b *builders) noteCall(index int, call firstCall) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	calls := slices.Grow(slices.Clone(b.calls), 1)[:max(len(b.calls), index+1)]
	calls[index], b.calls = call, calls
}

func (b *builders) close() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.closeIdle()
}

func (b *builders) closeIdle() {
	for _, builder := range b.idle {
		builder.Close()
	}
	b.idle = nil
}
