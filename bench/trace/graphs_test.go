package trace_test

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"ako/bench/benchtest"
	"ako/bench/trace"
)

const addKernel = "void at::native::vectorized_elementwise_kernel<4>()"

// capture records a product and then a sum. Only ROCm names the kernels.
func capture(batch int, named bool, second string) string {
	r, kernels := newRecording(), []string{"", ""}
	if named {
		kernels = []string{"gemm", addKernel}
	}
	r.span(fmt.Sprintf("capture_%d_FULL", batch), 0, 100)
	r.op("aten::fill_", 1, 5)
	r.launch(2, "warm_up", 3, 1)
	r.call("cudaStreamBeginCapture", 10, "")
	r.op("aten::mm", 20, 10, []int{batch, 8}, []int{8, 8})
	r.call("cudaLaunchKernel", 22, kernels[0])
	r.op(second, 40, 10, []int{batch, 8}, []int{batch, 8})
	r.call("cudaLaunchKernel", 42, kernels[1])
	r.call("cudaStreamEndCapture", 90, "")
	return r.text()
}

func TestGraphReplays(t *testing.T) {
	const explained, unexplained = "aten::mm 2 20; aten::add 2 10", "(graph replay) 4 30"
	add := func(batch int) string { return capture(batch, false, "aten::add") }
	for name, c := range map[string]struct {
		captures        []string
		step            string
		kernels         []string
		secondStream    bool
		ops, dims, note string
	}{
		"padded to the next size": {captures: []string{add(2), add(4), add(5)}, ops: explained, dims: "[[4,8],[8,8]]"},
		"by name, in any order": {
			captures: []string{capture(4, true, "aten::add")}, kernels: []string{addKernel, "gemm"}, secondStream: true,
			ops: "aten::add 2 20; aten::mm 2 10", dims: "[[4,8],[4,8]]",
		},
		"no capture":            {ops: unexplained, note: "--captures"},
		"damaged capture":       {captures: []string{add(4)[:200]}, ops: unexplained, note: "cut short"},
		"other sizes only":      {captures: []string{add(2), add(64)}, ops: explained, note: "no shapes"},
		"size not known":        {captures: []string{add(2), add(4)}, step: "ProfilerStep#1", ops: explained, note: "no shapes"},
		"unlike captures fit":   {captures: []string{add(4), capture(4, false, "aten::mul")}, ops: unexplained, note: "2 of 2 graph replays"},
		"another count":         {captures: []string{add(4)}, kernels: []string{"gemm"}, ops: "(graph replay) 2 20"},
		"other names":           {captures: []string{capture(4, true, "aten::add")}, kernels: []string{"gemm", "other"}, ops: unexplained},
		"kernels of other ops":  {captures: []string{add(4)}, kernels: []string{addKernel, "gemm"}, ops: unexplained},
		"order is not reliable": {captures: []string{add(4)}, secondStream: true, ops: unexplained},
	} {
		t.Run(name, func(t *testing.T) {
			if c.kernels == nil {
				c.kernels = []string{"gemm", addKernel}
			}
			r, folder := newRecording(), t.TempDir()
			for _, at := range []float64{0, 100} {
				r.span(cmp.Or(c.step, "step[DECODE bs=3]"), at, 50)
				launch := r.call("cudaGraphLaunch", at+10, "")
				for i, kernel := range c.kernels {
					if r.stream = 7; c.secondStream {
						r.stream += i
					}
					r.gpu("kernel", kernel, at+20+10*float64(i), 10-5*float64(i), launch)
				}
			}
			for i, text := range c.captures {
				benchtest.Write(t, folder, fmt.Sprintf("capture_traces/%d.json", i), text)
			}
			benchtest.Write(t, folder, "trace.json", r.text())
			report := analyze(t, filepath.Join(folder, "trace.json"), trace.Options{})
			equal(t, ops(report.Breakdown), c.ops)
			equal(t, string(report.Operations[0].Dims), c.dims)
			hasNote(t, report, c.note)
		})
	}
}

func TestARealReplayHasTheEagerRunsOperators(t *testing.T) {
	calls := func(file string) (rows []string) {
		for _, o := range analyze(t, filepath.Join("testdata", "graph", file), trace.Options{}).Operations {
			rows = append(rows, fmt.Sprintf("%s %s %s %d %d %q", o.Name, o.Dims, o.Types, o.Calls, o.Launches, slices.Sorted(slices.Values(o.Kernels))))
		}
		return slices.Sorted(slices.Values(rows))
	}
	replayed, eager := calls("replay.json.gz"), calls("eager.json.gz")
	if len(eager) != 7 || !slices.Equal(replayed, eager) {
		t.Errorf("the replay has\n%q\nand the eager run\n%q", replayed, eager)
	}
}

// longGraph captures 198 products, a sum and a difference, and replays all but the first few, less the last.
func longGraph(t *testing.T, lostProducts, lostAtEnd int) *trace.Report {
	r, kernels := newRecording(), append(slices.Repeat([]string{"gemm"}, 198), addKernel, addKernel)
	r.call("hipStreamBeginCapture", 0, "")
	for i, op := range append(slices.Repeat([]string{"aten::mm"}, 198), "aten::add", "aten::sub") {
		r.op(op, float64(10+10*i), 5)
		r.call("hipLaunchKernel", float64(11+10*i), kernels[i])
	}
	r.call("hipStreamEndCapture", 3000, "")
	launch := r.call("hipGraphLaunch", 4000, "")
	for i, kernel := range kernels[lostProducts : len(kernels)-lostAtEnd] {
		r.gpu("kernel", kernel, float64(5000+i), 1, launch)
	}
	return r.analyze(t, trace.Options{})
}

func TestAReplayMayLackAFewKernels(t *testing.T) {
	equal(t, ops(longGraph(t, 2, 0).Breakdown), "aten::mm 196 196; aten::add 1 1; aten::sub 1 1")
	equal(t, ops(longGraph(t, 0, 1).Breakdown), "aten::mm 198 198; (graph replay) 1 1")
	equal(t, ops(longGraph(t, 3, 0).Breakdown), "(graph replay) 197 197")
}

func TestCopiesOfAGraph(t *testing.T) {
	for replayed, want := range map[string]string{
		"memcpy32_post":           "aten::mm 1 9; aten::copy_ 1 2",
		"__amd_rocclr_copyBuffer": "aten::mm 1 9; aten::copy_ 1 2",
		"memset32":                "aten::mm 1 9; (graph replay) 1 2",
	} {
		r := newRecording()
		r.call("cudaStreamBeginCapture", 0, "")
		r.op("aten::copy_", 10, 5)
		r.call("cudaMemcpyAsync", 11, "")
		r.op("aten::mm", 20, 5)
		r.call("cudaLaunchKernel", 21, "")
		r.call("cudaStreamEndCapture", 30, "")
		launch := r.call("cudaGraphLaunch", 40, "")
		r.gpu("kernel", replayed, 50, 2, launch)
		r.gpu("kernel", "gemm", 60, 9, launch)
		equal(t, ops(r.analyze(t, trace.Options{}).Breakdown), want)
	}
}
