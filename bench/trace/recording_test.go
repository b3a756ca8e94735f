package trace_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"ako/bench/benchtest"
	"ako/bench/trace"
)

type object = map[string]any

// recording builds a trace. Times are microseconds.
type recording struct {
	events              []object
	pid, thread, stream int
	correlation         int
	rank                *int
}

func newRecording() *recording { return &recording{pid: 100, thread: 1, stream: 7} }

func (r *recording) cpu(category, name string, start, duration float64, args object) {
	r.events = append(r.events, object{"ph": "X", "cat": category, "name": name, "pid": r.pid, "tid": r.thread, "ts": start, "dur": duration, "args": args})
}

func (r *recording) gpu(category, name string, start, duration float64, correlation int) {
	r.events = append(r.events, object{
		"ph": "X", "cat": category, "name": name, "pid": 0, "tid": r.stream, "ts": start, "dur": duration, "args": object{"correlation": correlation},
	})
}

func (r *recording) span(name string, start, duration float64) {
	r.cpu("user_annotation", name, start, duration, nil)
}

// op records an operator on bf16 tensors.
func (r *recording) op(name string, start, duration float64, dims ...[]int) {
	args := object{}
	if len(dims) > 0 {
		args = object{"Input Dims": dims, "Input type": strings.Fields(strings.Repeat("c10::BFloat16 ", len(dims)))}
	}
	r.cpu("cpu_op", name, start, duration, args)
}

func (r *recording) call(name string, at float64, kernel string) int {
	r.correlation++
	r.cpu("cuda_runtime", name, at, 1, object{"correlation": r.correlation, "kernel": kernel})
	return r.correlation
}

// launch records a call, and its kernel at another time.
func (r *recording) launch(at float64, kernel string, start, duration float64) {
	r.gpu("kernel", kernel, start, duration, r.call("cudaLaunchKernel", at, ""))
}

func (r *recording) text() string {
	document := object{"traceEvents": r.events, "deviceProperties": []object{{"id": 0, "name": "NVIDIA H200"}}}
	if r.rank != nil {
		document["distributedInfo"] = object{"rank": *r.rank}
	}
	text, _ := json.Marshal(document)
	return string(text)
}

func (r *recording) analyze(t *testing.T, options trace.Options) *trace.Report {
	t.Helper()
	return analyze(t, benchtest.Write(t, t.TempDir(), "trace.json", r.text()), options)
}

func analyze(t *testing.T, path string, options trace.Options) *trace.Report {
	t.Helper()
	report, err := trace.Analyze(t.Context(), path, options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func ops(b trace.Breakdown) string {
	var rows []string
	for _, op := range b.Ops {
		rows = append(rows, fmt.Sprintf("%s %d %g", op.Name, op.Calls, op.TotalUS))
	}
	return strings.Join(rows, "; ")
}

func stages(r *trace.Report) string {
	var rows []string
	for _, stage := range r.Stages {
		rows = append(rows, fmt.Sprintf("%s %d %g", stage.Name, stage.Steps, stage.BusyUS()))
	}
	if r.Outside != nil {
		rows = append(rows, fmt.Sprintf("outside %g", r.Outside.BusyUS()))
	}
	return strings.Join(rows, "; ")
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func hasNote(t *testing.T, r *trace.Report, part string) {
	t.Helper()
	if !strings.Contains(strings.Join(r.Notes, "\n"), part) {
		t.Errorf("no note has %q: %q", part, r.Notes)
	}
}
