package render_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"ako/bench/trace"
	"ako/bench/trace/render"
)

func TestKernelName(t *testing.T) {
	for name, want := range map[string]string{
		"_Z5scaleIfEvPT_i.kd": "scale<float>",
		"std::enable_if<(((8)>(0))), void>::type vllm::norm<float, 8>(float*)": "vllm::norm<float, 8>",
		"void at::native::elementwise_kernel<128, 4, at::native::gpu_kernel_impl_nocast<at::native::BinaryFunctor<c10::Half, " +
			"at::native::binary_internal::MulFunctor<float> > >(at::TensorIteratorBase&)>(int)": "elementwise_kernel<MulFunctor, Half>",
		"_matmul_ogs_NNT": "_matmul_ogs_NNT",
	} {
		if got := render.KernelName(name); got != want {
			t.Errorf("%s gave %s, want %s", name, got, want)
		}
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
