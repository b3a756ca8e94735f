package trace_test

import (
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"ako/bench/benchtest"
	"ako/bench/trace"
)

func sample(t *testing.T, name string) string {
	t.Helper()
	path := benchtest.Path(t, "..", "shared", "data", "traces", name)
	if _, err := os.Stat(path); err != nil {
		t.Skip("needs the recorded traces in ../shared")
	}
	return path
}

type row map[string]string

func (r row) number(column string) float64 {
	value, _ := strconv.ParseFloat(r[column], 64)
	return value
}

func readRows(t *testing.T, path string, separator rune) (rows []row) {
	t.Helper()
	reader := csv.NewReader(strings.NewReader(benchtest.Read(t, path)))
	reader.Comma = separator
	records, err := reader.ReadAll()
	if err != nil || len(records) < 2 {
		t.Fatalf("%s has %d records: %v", path, len(records), err)
	}
	for _, record := range records[1:] {
		r := row{}
		for i, column := range records[0] {
			r[column] = record[i]
		}
		rows = append(rows, r)
	}
	return rows
}

func withinOnePercent(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > want/100 {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func TestSamples(t *testing.T) {
	for name, want := range map[string]struct {
		kernels trace.Total
		stage   string
	}{
		"amd-vllm-decode":          {trace.Total{Calls: 425, TotalUS: 10674.517}, "decode_only"},
		"amd-sglang-prefill":       {trace.Total{Calls: 527, TotalUS: 492773.592}, "prefill_only"},
		"nvidia-b200-vllm-prefill": {trace.Total{Calls: 768, TotalUS: 10862.916}, "prefill_only"},
		"nvidia-h100-bert":         {trace.Total{Calls: 60, TotalUS: 307.197}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			report, stage := analyze(t, sample(t, name), trace.Options{}), ""
			for _, s := range report.Stages {
				stage += s.Name
			}
			equal(t, report.KernelTime, want.kernels)
			equal(t, stage, want.stage)
			if name != "nvidia-b200-vllm-prefill" {
				expected := sample(t, filepath.Join(name, "expected"))
				compareTimeline(t, *report.Timeline, readRows(t, filepath.Join(expected, "gpu_timeline.csv"), ','))
				compareOps(t, report.Ops, readRows(t, filepath.Join(expected, "ops_summary.csv"), ','))
				compareOperations(t, report.Operations, readRows(t, filepath.Join(expected, "unified_perf_summary.csv"), ','))
				compareOperations(t, underEachName(report.Operations), readRows(t, filepath.Join(expected, "GEMM.csv"), ','))
				compareGEMMTime(t, report.Operations, readRows(t, filepath.Join(expected, "ops_summary_by_category.csv"), ','))
			}
		})
	}
}

func compareTimeline(t *testing.T, got trace.Timeline, rows []row) {
	us := map[string]float64{
		"computation_time": got.ComputeUS, "exposed_comm_time": got.ExposedCommUS, "exposed_memcpy_time": got.ExposedMemcpyUS,
		"busy_time": got.BusyUS, "idle_time": got.IdleUS, "total_time": got.TotalUS, "total_comm_time": got.CommUS, "total_memcpy_time": got.MemcpyUS,
	}
	for _, r := range rows {
		withinOnePercent(t, r["type"], us[r["type"]], 1e3*r.number("time ms"))
	}
}

// ownName is what ako calls a row that TraceLens names after a launch call or a kernel, or splits.
func ownName(name string) string {
	name, _, _ = strings.Cut(name, "->")
	switch {
	case strings.HasSuffix(name, "LaunchKernel"):
		return trace.NoOperator
	case strings.HasPrefix(name, "pseudo_op::moe_"):
		return "vllm::moe_forward"
	}
	return name
}

func compareOps(t *testing.T, got []trace.Op, rows []row) {
	want := map[string]trace.Total{}
	for _, r := range rows {
		sum := want[ownName(r["name"])]
		want[ownName(r["name"])] = trace.Total{Calls: sum.Calls + int(r.number("Count")), TotalUS: sum.TotalUS + r.number("total_direct_kernel_time_sum")}
	}
	equal(t, len(got), len(want))
	for _, op := range got {
		withinOnePercent(t, op.Name, op.TotalUS, want[op.Name].TotalUS)
		withinOnePercent(t, op.Name+"'s calls", float64(op.Calls), float64(want[op.Name].Calls))
	}
}

func compareGEMMTime(t *testing.T, got []trace.Operation, rows []row) {
	var own, want float64
	for _, o := range got {
		if o.Category == "GEMM" {
			own += o.TotalUS
		}
	}
	for _, r := range rows {
		if r["op category"] == "GEMM" {
			want += 1e3 * r.number("total_direct_kernel_time_ms")
		}
	}
	withinOnePercent(t, "the time of all products", own, want)
}

var (
	notDigits = regexp.MustCompile(`\D+`)
	// These match the rows whose flops or bytes differ, for the reasons in docs/trace.md.
	otherFlops = regexp.MustCompile(`^(vllm::moe_forward|triton_poi_)`)
	otherBytes = regexp.MustCompile(`^(vllm::moe_forward|triton_poi_|aten::layer_norm|aten::copy_ (256 256|32 32)$)`)
)

// underEachName repeats an operation for each operator around its launch, as the table of products does.
func underEachName(operations []trace.Operation) (repeated []trace.Operation) {
	for _, o := range operations {
		for _, o.Call = range o.Chain {
			repeated = append(repeated, o)
		}
	}
	return repeated
}

// compareOperations compares sums over the rows with one name and shapes.
func compareOperations(t *testing.T, got []trace.Operation, rows []row) {
	type sums struct{ us, flops, bytes float64 }
	key := func(name, dims string) string {
		return name + " " + strings.TrimSpace(notDigits.ReplaceAllString(dims, " "))
	}
	own, want := map[string]sums{}, map[string]sums{}
	for _, o := range got {
		s := own[key(o.Name, string(o.Dims))]
		if s.us += o.TotalUS; o.Roofline != nil {
			s.flops, s.bytes = s.flops+o.Roofline.Flops*float64(o.Calls), s.bytes+o.Roofline.Bytes*float64(o.Calls)
		}
		own[key(o.Name, string(o.Dims))] = s
	}
	for _, r := range rows {
		k := key(ownName(r["name"]), r["Input Dims"]+r["Input Dims_first"])
		s, calls := want[k], r.number("operation_count")+r.number("name_count")
		s.us += r.number("Kernel Time (µs)_sum")
		s.flops += 1e9 * calls * (r.number("GFLOPS") + r.number("GFLOPS_first"))
		s.bytes += (1 << 20) * calls * (r.number("Data Moved (MB)") + r.number("Data Moved (MB)_first"))
		want[k] = s
	}
	for k, s := range want {
		withinOnePercent(t, k+": the time", own[k].us, s.us)
		if s.bytes > 0 && !otherFlops.MatchString(k) {
			withinOnePercent(t, k+": flops", own[k].flops, s.flops)
		}
		if s.bytes > 0 && !otherBytes.MatchString(k) {
			withinOnePercent(t, k+": bytes", own[k].bytes, s.bytes)
		}
	}
}

func TestKernelsAgreeWithTraceLens(t *testing.T) {
	want := map[string]float64{}
	for _, r := range readRows(t, sample(t, "nvidia-h100-bert/expected/kernel_summary.csv"), ',') {
		want[r["Kernel name"]] += r.number("Kernel duration (µs)_sum")
	}
	report := analyze(t, sample(t, "nvidia-h100-bert"), trace.Options{})
	equal(t, len(report.Kernels), len(want))
	for _, kernel := range report.Kernels {
		withinOnePercent(t, kernel.Name, kernel.TotalUS, want[kernel.Name])
	}
}

func TestOperatorsAgreeWithPyTorch(t *testing.T) {
	report, us := analyze(t, sample(t, "llama-2layer-h200.json.gz"), trace.Options{}), map[string]float64{}
	for _, op := range report.Ops {
		us[op.Name] = op.TotalUS
	}
	for _, r := range readRows(t, sample(t, "llama-2layer-h200.ops.tsv"), '\t') {
		// The table's other rows repeat an operator's kernel under the name of some profiler event.
		if strings.HasPrefix(r["op"], "aten::") {
			withinOnePercent(t, r["op"], us[r["op"]], r.number("self_device_us"))
		}
	}
	equal(t, len(report.Stages), 2)
	equal(t, report.Stages[1].Name+strconv.Itoa(report.Stages[1].Steps), "decode4")
}
