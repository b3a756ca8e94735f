package profile

import (
	"testing"

	"ako/bench/base/devices"
)

var toyPeaks = devices.MeasuredPeaks(1e12, map[string]float64{"float32": 1e13, "float16": 1e14, "float8": 2e14})

func TestRoofline(t *testing.T) {
	type flops = map[string]float64
	none := flops{}
	for name, c := range map[string]struct {
		call    Call
		counted Evidence
		want    string
	}{
		"memory": {Call{ReadBytes: 42e6, WrittenBytes: 42e6, Flops: none}, nil, "84% of the memory ceiling, at most 1.19x left; 840 GB/s"},
		"compute": {Call{ReadBytes: 1e6, Flops: flops{"float32": 5e8, "float8": 1e9}}, nil,
			"50% of the compute ceiling, at most 2.00x left in float8; 10 GB/s; 15 TFLOP/s, counted as float8"},
		"no flops": {Call{ReadBytes: 84e6}, nil, "84% of the memory ceiling, at most 1.19x left; 840 GB/s (not known: the arithmetic done)"},
		"no ceiling": {Call{ReadBytes: 1e5, Flops: flops{"int8": 1e9}}, nil,
			"under 1% of the memory ceiling, at most 1000.00x left; 1 GB/s; 10 TFLOP/s, counted as int8 (not known: the int8 ceiling)"},
		"no work":        {Call{}, nil, "unknown (not known: the bytes moved, the arithmetic done)"},
		"at the ceiling": {Call{ReadBytes: 105e6, Flops: none}, nil, "105% of the memory ceiling, nothing left; 1050 GB/s"},
		"past it": {Call{ReadBytes: 200e6, Flops: none}, nil,
			"200% of the memory ceiling, which should be impossible: check that the kernel does all the work, and that its data is not still in a cache"},
		"launch": {Call{ReadBytes: 2e6, Flops: none, LaunchUS: 5}, nil, "2% of the memory ceiling, at most 20.00x left, as any launch takes 5 µs; 20 GB/s"},
		"fewer reads": {Call{ReadBytes: 82e6, WrittenBytes: 1e6, Flops: none, MayGather: true}, Evidence{dramReadBytes: 4e6},
			"5% of the memory ceiling, at most 20.00x left; 50 GB/s for the 5 MB really moved, of the reference's 83 MB"},
		"more reads": {Call{ReadBytes: 10e6, WrittenBytes: 10e6, Flops: none}, Evidence{dramReadBytes: 40e6},
			"20% of the memory ceiling, at most 5.00x left; 200 GB/s for the 20 MB that it needs, and it reads 30 MB more"},
		"writes in the L2": {Call{ReadBytes: 10e6, WrittenBytes: 30e6, Flops: none}, Evidence{dramReadBytes: 10.1e6},
			"40% of the memory ceiling, at most 2.50x left; 400 GB/s"},
		"gather without counters": {Call{ReadBytes: 83e6, Flops: none, MayGather: true}, nil,
			"83% of the memory ceiling or less (not known: how much of the inputs is read)"},
		"gather past the ceiling": {Call{ReadBytes: 300e6, Flops: none, MayGather: true}, nil, "unknown (not known: how much of the inputs is read)"},
		"less arithmetic": {Call{ReadBytes: 10e6, Flops: flops{"float16": 9e9}}, Evidence{busyUS: 20},
			"10% of the memory ceiling, at most 10.00x left; 100 GB/s (not known: the compute ceiling, as the counters show less arithmetic than the reference's)"},
		"other arithmetic": {Call{ReadBytes: 10e6, Flops: none}, Evidence{busyUS: 90},
			"10% of the memory ceiling, at most 10.00x left; 100 GB/s (not known: a ceiling for the arithmetic that takes most of the time)"},
	} {
		t.Run(name, func(t *testing.T) {
			c.call.Peaks, c.call.TimeUS = toyPeaks, 100
			r := rooflineOf(c.call, c.counted)
			wantEqual(t, r.String(), c.want)
			wantEqual(t, r.BeatsCeiling, name == "past it")
		})
	}
	wantEqual(t, rooflineOf(Call{ReadBytes: 1, Flops: none, TimeUS: 1}, nil).String(), "unknown (not known: the memory ceiling)")
	wantEqual(t, rooflineOf(Call{ReadBytes: 1, Flops: none, Peaks: toyPeaks}, nil).String(), "unknown (not known: the time)")
}

func TestCountersOfPartOfACallHoldNothing(t *testing.T) {
	for name, c := range map[string]struct {
		p    Profile
		want float64
	}{
		"whole":       {Profile{TotalUS: new(90.0)}, 1e6},
		"cut short":   {Profile{TotalUS: new(90.0), Partial: true}, 80e6},
		"unseen copy": {Profile{TotalUS: new(5.0)}, 80e6},
	} {
		c.p.counted = Evidence{dramReadBytes: 1e6}
		c.p.Place(Call{TimeUS: 100, Peaks: toyPeaks, ReadBytes: 80e6})
		if got := c.p.Roofline.Bytes; got != c.want {
			t.Errorf("%s: %g bytes", name, got)
		}
	}
}
