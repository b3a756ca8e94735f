package profile

import (
	"fmt"
	"strings"
	"testing"

	"ako/bench/base/devices"
)

// The recordings in testdata/limits are of the kernels in the repository's testdata/kernels/limits, taken on
// an H200 with the flags of a step's profile. The times and the peaks were measured on the same device.
func TestKnownLimitsGetTheirAdvice(t *testing.T) {
	peaks := devices.MeasuredPeaks(4.665e12, map[string]float64{"float32": 51.4e12, "bfloat16": 794e12, "float8": 1513e12})
	const mi = 1 << 20
	for name, c := range map[string]struct {
		timeUS, read, written float64
		unit                  string
		flops                 float64
		limit                 Limit
		advice, roofline      string
	}{
		"tiny":            {3.55, 16384, 16384, "", 0, LimitLaunch, "At 2.56 µs a launch", "at most 1.18x left, as any launch takes 3.01 µs"},
		"few-blocks":      {250, 32 * mi, 32, "", 0, LimitOccupancy, "The grid gives work to 8 of 132 SMs", "3% of the memory ceiling"},
		"tensor-product":  {180, 64 * mi, 32 * mi, "bfloat16", 2 << 36, LimitCompute, "The tensor cores run at 90%", "96% of the compute ceiling"},
		"float8-product":  {109, 32 * mi, 32 * mi, "float8", 2 << 36, LimitCompute, "The tensor cores run at 79%", "83% of the compute ceiling, at most 1.20x left in float8; 616 GB/s; 1261 TFLOP/s, counted as float8"},
		"copy":            {67.2, 128 * mi, 128 * mi, "", 0, LimitMemory, "At 86% of the memory ceiling", "at most 1.17x left; 3995 GB/s"},
		"unfused":         {126, 32 * mi, 32 * mi, "", 0, LimitUnfused, "Fuse PyTorch's 5 ", "11% of the memory ceiling"},
		"spills":          {270, 64 * mi, 64 * mi, "", 0, LimitSpills, "Registers spill, which moves 633 MB", "11% of the memory ceiling"},
		"uncoalesced":     {141, 128 * mi, mi, "", 0, LimitAccessPattern, "A request touches 32 sectors", "21% of the memory ceiling"},
		"bank-conflicts":  {91.5, 64 * mi, 64 * mi, "", 0, LimitAccessPattern, "Bank conflicts cause 92%", "31% of the memory ceiling"},
		"float32-product": {408, 32 * mi, 16 * mi, "float32", 2 << 33, LimitCompute, "The product runs without the tensor cores", "82% of the compute ceiling"},
		"transcendental":  {134, 64 * mi, 64 * mi, "", 0, LimitCompute, "Special functions", "not known: a ceiling for the arithmetic"},
		"atomics":         {1844, 4 * mi, 4, "", 0, LimitAtomics, "Atomics queue up", "under 1% of the memory ceiling"},
		"norm":            {25.5, 32 * mi, 32 * mi, "", 0, LimitMemory, "DRAM runs at 63% of peak: keep more loads in flight", "56% of the memory ceiling"},
		// As if the reference had read the whole cache.
		"paged-gather": {11, 32 * mi, 131072, "", 0, LimitOccupancy, "The grid gives work to 32 of 132 SMs", "4% of the memory ceiling, at most 3.65x left"},
	} {
		t.Run(name, func(t *testing.T) {
			call := Call{TimeUS: c.timeUS, Peaks: peaks, LaunchUS: 3.01, ReadBytes: c.read, WrittenBytes: c.written, Flops: map[string]float64{}}
			if c.unit != "" {
				call.Flops[c.unit] = c.flops
			}
			p := mustRead(t, "testdata/limits/"+name+".csv")
			p.Place(call)
			d := p.Digest()
			wantEqual(t, d.Limit, c.limit)
			if !strings.HasPrefix(d.Advice, c.advice) || c.unit == "" && strings.Contains(d.Advice, "tensor") {
				t.Errorf("the advice is %q, for %v", d.Advice, d.Evidence)
			}
			wantContains(t, d.Roofline, c.roofline)
		})
	}
}

func TestOnlyTheKernelWithTheProductIsToldOfTensorCores(t *testing.T) {
	// Beside a product on the tensor cores, the longer kernel's multiply-adds are no product.
	_, plainRows, _ := strings.Cut(fixture(t, "limits/float32-product.csv"), "\n")
	_, plainRows, _ = strings.Cut(plainRows, "\n")
	p := mustRead(t, fileOf(t, "p.csv", fixture(t, "limits/tensor-product.csv")+plainRows))
	p.Place(Call{Peaks: toyPeaks, ReadBytes: 1e6, Flops: map[string]float64{"float16": 1e10}})
	wantEqual(t, p.Kernels[0].Advice, "Arithmetic runs at 75% of peak: do less of it, or use cheaper instructions or a narrower type.")
}

func TestRecordingsHoldTheMetricsOfAStep(t *testing.T) {
	header, _, _ := strings.Cut(fixture(t, "limits/copy.csv"), "\n")
	for _, metric := range quickMetrics {
		wantContains(t, header, metric.name)
	}
}

func TestAdviceForTheWholeCall(t *testing.T) {
	const (
		mul = "void at::native::vectorized_elementwise_kernel<4, at::native::MulFunctor<float>>(int)"
		sum = "void at::native::reduce_kernel<512, 1, at::native::ReduceOp<at::native::sum_functor<float>>>(int)"
	)
	// page has launches as name, microseconds, DRAM's share of its peak, and megabytes read.
	page := func(launches ...[]any) string {
		text := "ID,Process Name,Kernel Name,gpu__time_duration.sum,SOL DRAM,SM [%],dram__bytes_read.sum\n,,,us,%,%,Mbyte\n"
		for i, l := range launches {
			text += fmt.Sprintf("%d,a,%q,%d,%d,20,%d\n", i, l[0], l[1], l[2], l[3])
		}
		return text
	}
	for name, c := range map[string]struct {
		page     string
		backward bool
		want     string
	}{
		"eager":              {page([]any{mul, 50, 80, 20}, []any{mul, 50, 80, 20}, []any{sum, 30, 80, 20}), false, "unfused Fuse PyTorch's 3 "},
		"a worse kernel":     {page([]any{"own", 200, 45, 20}, []any{mul, 50, 80, 0}, []any{sum, 50, 80, 0}), false, "memory Memory is the busiest"},
		"one large operator": {page([]any{sum, 100, 80, 20}, []any{mul, 3, 1, 0}), false, "memory DRAM runs at 80%"},
		"two passes":         {page([]any{"first", 50, 80, 20}, []any{"second", 50, 80, 20}), false, "unfused Fuse the 2 launches: they read 40 MB where the result needs 20 MB"},
		"a backward pass":    {page([]any{"first", 50, 80, 20}, []any{"second", 50, 80, 20}), true, "memory DRAM runs at 80%"},
		"one kernel rereads": {page([]any{"own", 100, 80, 60}), false, "memory It reads 60 MB from DRAM where the result needs 20 MB"},
		"at the ceiling":     {page([]any{"own", 42, 80, 20}), false, "memory At 95% of the memory ceiling"},
	} {
		t.Run(name, func(t *testing.T) {
			p := mustRead(t, fileOf(t, "p.csv", c.page))
			p.Place(Call{Peaks: toyPeaks, ReadBytes: 20e6, WrittenBytes: 20e6, Backward: c.backward})
			d := p.Digest()
			wantContains(t, string(d.Limit)+" "+d.Advice, c.want)
		})
	}
}
