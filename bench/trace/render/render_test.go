package render_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"ako/bench/trace"
	"ako/bench/trace/render"
)

func TestAnOperatorSpreadOverManyShapesIsStillShown(t *testing.T) {
	of := func(name string, share float64) trace.Operation {
		return trace.Operation{Call: trace.Call{Name: name}, Cost: trace.Cost{SharePct: share}}
	}
	report := &trace.Report{Files: []string{"t.json"}, Ranks: []trace.Rank{{Files: []string{"t.json"}}}}
	report.Operations = append([]trace.Operation{of("aten::mm", 40)}, slices.Repeat([]trace.Operation{of("aten::cat", 2)}, 30)...)
	var text strings.Builder
	render.Text(&text, report, 1)
	if !strings.Contains(text.String(), "Over all shapes: aten::cat 60%, aten::mm 40%\n") {
		t.Errorf("got %s", &text)
	}
}

func TestEachStageGetsAFileOfItsOwnInTheFolder(t *testing.T) {
	report := &trace.Report{Stages: []trace.Stage{{Name: "decode_only"}, {Name: "../a b"}, {Name: "a/b"}, {Name: "*"}}}
	got := strings.Join(slices.Sorted(maps.Keys(render.TraceLensFiles(report, render.Workload{ISL: 1024, OSL: 8, Concurrency: 32}))), " ")
	want := "tracelens/a_b_2@ tracelens/a_b@ tracelens/decode_only@ tracelens/span@"
	if got = strings.ReplaceAll(got, "_ISL1024_OSL8_CONC32_kernel_roofline_simple.csv", "@"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
