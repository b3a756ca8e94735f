package profile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"ako/bench/base/devices"
	"ako/bench/base/plain"
)

// CeilingMarginPct is how far a time may beat a ceiling unflagged. Ceilings are
// measured, so a very good kernel can pass them by a little.
const CeilingMarginPct = 10

// busyUS is the time for which a launch kept its busiest arithmetic unit at work.
const busyUS Figure = "busy"

// Call is what is known of the profiled call apart from its profile.
type Call struct {
	// TimeUS is the measured time. If it is zero, the profile's own stands in.
	TimeUS float64
	Peaks  devices.Peaks
	// LaunchUS is the least time of any kernel on the device, or zero.
	LaunchUS float64
	// ReadBytes, WrittenBytes and Flops are what the reference needs. Flops is as in devices.Work.
	ReadBytes, WrittenBytes float64
	Flops                   map[string]float64
	// MayGather says that ReadBytes may be too high. Backward says that it is too low, as it lacks what a backward pass reads again.
	MayGather, Backward bool
}

// Roofline is how close a time comes to the ceiling that binds.
type Roofline struct {
	// Bound is LimitMemory, LimitCompute or LimitUnknown.
	Bound Limit `json:"bound"`
	// Pct is the least possible time as a share of the measured one.
	Pct *float64 `json:"pct"`
	// Headroom is the largest speedup that the ceiling leaves. It is nil where the bytes may be far fewer than counted.
	Headroom *float64 `json:"headroom"`
	// BeatsCeiling marks a time that is better than possible by more than CeilingMarginPct.
	BeatsCeiling bool `json:"beats_ceiling,omitempty"`
	// Unknown lists what is not known. A ceiling that is left out can only lower the headroom.
	Unknown []string `json:"unknown,omitempty"`
	// Bytes is what the call has to move. GBps and Tflops are the needed work over the measured time.
	Bytes  float64 `json:"bytes,omitempty"`
	GBps   float64 `json:"gb_per_s,omitempty"`
	Tflops float64 `json:"tflops,omitempty"`
	// Unit is the type of most of the flops.
	Unit string `json:"unit,omitempty"`
	// ReferenceBytes is set where the counters saw far fewer bytes read than the reference reads.
	ReferenceBytes float64 `json:"reference_bytes,omitempty"`
	// ExtraReadBytes is set where they saw far more read, such as what one launch leaves for the next.
	ExtraReadBytes float64 `json:"extra_read_bytes,omitempty"`
	// LaunchUS is set where the time of a bare launch leaves less headroom than the ceiling does.
	LaunchUS float64 `json:"launch_us,omitempty"`
}

// Place puts the call under its roofline, and advises anew with what the reference needs.
func (p *Profile) Place(call Call) {
	if call.TimeUS == 0 && !p.Partial {
		// A profiler's times leave out up to half of what a launch costs.
		call.TimeUS, call.LaunchUS = orZero(p.TotalUS), call.LaunchUS/2
	}
	counted := p.counted
	// The counters miss copies between buffers, and launches past the last one recorded.
	if seenUS := orZero(p.TotalUS); p.Partial || seenUS < call.TimeUS/2 && call.TimeUS-seenUS > shortUS {
		counted = nil
	}
	p.Roofline = new(rooflineOf(call, counted))
	p.advise(call, counted)
}

func rooflineOf(call Call, counted Evidence) Roofline {
	r := Roofline{Bound: LimitUnknown, Bytes: call.ReadBytes + call.WrittenBytes}
	// ncu empties the caches before a launch, so all that it reads comes from DRAM. Writes may stay in the L2, and are not held.
	if counted.has(dramReadBytes) && counted[dramReadBytes] < call.ReadBytes {
		held := counted[dramReadBytes] + call.WrittenBytes
		if held < r.Bytes*(100-CeilingMarginPct)/100 {
			r.ReferenceBytes = r.Bytes
		}
		r.Bytes = held
	}
	if extra := counted[dramReadBytes] - call.ReadBytes; !call.Backward && extra > r.Bytes/3 {
		r.ExtraReadBytes = extra
	}
	memoryUS, computeUS, unknown := call.Peaks.Floor(devices.Work{Bytes: r.Bytes, Flops: call.Flops})
	r.Unknown = unknown
	// A product at its ceiling saturates a unit. With less arithmetic than that, the solution has a cheaper way than the reference.
	if counted.has(busyUS) && counted[busyUS] < computeUS*saturatedPct/100 && computeUS > memoryUS {
		r.Unknown = append(r.Unknown, "the compute ceiling, as the counters show less arithmetic than the reference's")
		call.Flops, computeUS = nil, 0
	} else if computeUS <= memoryUS && call.Flops != nil && counted[busyUS] > max(2*memoryUS, call.TimeUS*saturatedPct/100) {
		r.Unknown = append(r.Unknown, "a ceiling for the arithmetic that takes most of the time")
	}
	floorUS := max(memoryUS, computeUS)
	if call.TimeUS <= 0 {
		r.Unknown = append(r.Unknown, "the time")
	}
	if floorUS == 0 || call.TimeUS <= 0 {
		return r
	}
	r.setRates(call)
	r.Bound, r.Pct = LimitMemory, new(rounded(100*floorUS/call.TimeUS))
	if computeUS > memoryUS {
		r.Bound = LimitCompute
	} else if call.MayGather && !counted.has(dramReadBytes) {
		r.Unknown = append(r.Unknown, "how much of the inputs is read")
		return r
	}
	if call.LaunchUS > floorUS {
		floorUS, r.LaunchUS = call.LaunchUS, rounded(call.LaunchUS)
	}
	r.Headroom, r.BeatsCeiling = new(rounded(max(1, call.TimeUS/floorUS))), *r.Pct > 100+CeilingMarginPct
	return r
}

func (r *Roofline) setRates(call Call) {
	flops := 0.0
	for _, unit := range slices.Sorted(maps.Keys(call.Flops)) {
		if flops += call.Flops[unit]; call.Flops[unit] > call.Flops[r.Unit] {
			r.Unit = unit
		}
	}
	r.GBps, r.Tflops = rounded(r.Bytes/call.TimeUS/1e3), rounded(flops/call.TimeUS/1e6)
}

// String words the roofline, as in "84% of the memory ceiling, at most 1.19x left; 3600 GB/s".
func (r Roofline) String() string {
	unknown := ""
	if len(r.Unknown) > 0 {
		unknown = " (not known: " + strings.Join(r.Unknown, ", ") + ")"
	}
	if r.Pct == nil {
		return "unknown" + unknown
	}
	share := percent(*r.Pct)
	if *r.Pct < 1 {
		share = "under 1%"
	}
	share += fmt.Sprintf(" of the %s ceiling", r.Bound)
	switch {
	case r.Headroom == nil && *r.Pct > 100:
		return "unknown" + unknown
	case r.Headroom == nil:
		return share + " or less" + unknown
	case r.BeatsCeiling:
		return share + ", which should be impossible: check that the kernel does all the work, and that its data is not still in a cache"
	case *r.Pct >= 100:
		return share + ", nothing left" + r.rates()
	case r.LaunchUS > 0:
		return fmt.Sprintf("%s, at most %.2fx left, as any launch takes %s%s%s", share, *r.Headroom, plain.Microseconds(r.LaunchUS), r.rates(), unknown)
	case r.Bound == LimitCompute:
		// A narrower type, where the tolerance allows one, has a higher ceiling.
		return fmt.Sprintf("%s, at most %.2fx left in %s%s%s", share, *r.Headroom, r.Unit, r.rates(), unknown)
	}
	return fmt.Sprintf("%s, at most %.2fx left%s%s", share, *r.Headroom, r.rates(), unknown)
}

func (r Roofline) rates() (text string) {
	if r.GBps > 0 {
		text = "; " + plain.Brief(r.GBps) + " GB/s"
	}
	if r.ReferenceBytes > 0 {
		text += fmt.Sprintf(" for the %s really moved, of the reference's %s", plain.Bytes(r.Bytes), plain.Bytes(r.ReferenceBytes))
	}
	if r.ExtraReadBytes > 0 && r.GBps > 0 {
		text += fmt.Sprintf(" for the %s that it needs, and it reads %s more", plain.Bytes(r.Bytes), plain.Bytes(r.ExtraReadBytes))
	}
	if r.Tflops > 0 {
		text += fmt.Sprintf("; %s TFLOP/s, counted as %s", plain.Brief(r.Tflops), r.Unit)
	}
	return text
}
