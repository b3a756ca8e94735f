package render_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"ako/bench/trace"
	"ako/bench/trace/render"
)

func TestEachStageGetsAFileOfItsOwnInTheFolder(t *testing.T) {
	report := &trace.Report{Stages: []trace.Stage{{Name: "decode_only"}, {Name: "../a b"}, {Name: "a/b"}, {Name: "*"}}}
	got := strings.Join(slices.Sorted(maps.Keys(render.TraceLensFiles(report, render.Workload{ISL: 1024, OSL: 8, Concurrency: 32}))), " ")
	want := "tracelens/a_b_2@ tracelens/a_b@ tracelens/decode_only@ tracelens/span@"
	if got = strings.ReplaceAll(got, "_ISL1024_OSL8_CONC32_kernel_roofline_simple.csv", "@"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
