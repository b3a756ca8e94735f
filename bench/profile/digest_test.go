package profile

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestDigestStaysSmallAndSurvivesJSON(t *testing.T) {
	p := mustRead(t, "testdata/softmax")
	for i := range 50 {
		k := p.Kernels[0]
		k.Name = fmt.Sprintf("void lib::k%d<%s>(float*)", i, strings.Repeat("lib::pair<int, long>, ", 300))
		p.Kernels = append(p.Kernels, k)
	}
	p.Notes = []string{strings.Repeat("long ", 500)}
	p.Place(Call{Peaks: toyPeaks, ReadBytes: 5e7, TimeUS: 64})
	encoded, err := json.Marshal(p.Digest())
	if err != nil || len(encoded) > 2500 {
		t.Fatalf("%d bytes, %v", len(encoded), err)
	}
	var decoded Digest
	if err := json.Unmarshal(encoded, &decoded); err != nil {
		t.Fatal(err)
	}
	wantEqual(t, fmt.Sprint(decoded.Lines(nil)), fmt.Sprint(p.Digest().Lines(nil)))
	wantContains(t, decoded.Lines(&decoded), "47 more", "{Limit memory, in softmax_rows (DRAM ", "{Hot line 54% standard.py:170",
		"{Roofline 78% of the memory ceiling", "{Change no notable change}")
}

func TestOverallLimitIsTheOneWithMostTime(t *testing.T) {
	d := FromRows(ToolKernelTrace, []Row{{"mm", 1, 50}, {"add", 20, 40}, {"mul", 10, 30}}).Digest()
	wantEqual(t, string(d.Limit)+" "+d.Focus, "launch add")
}

func TestChange(t *testing.T) {
	best := Digest{Tool: ToolNCU, Limit: LimitAccessPattern, Launches: 3, Evidence: Evidence{DRAMPct: 13, ComputePct: 7, Registers: 32, Waves: 4}}
	this := Digest{Tool: ToolNCU, Limit: LimitMemory, Launches: 1, Evidence: Evidence{DRAMPct: 81, ComputePct: 8, Registers: 33, LocalBytes: 9}}
	wantEqual(t, Change(best, this), "limit access-pattern → memory, launches 3 → 1, DRAM 13% → 81%, registers 32 → 33")
	wantContains(t, Change(Digest{Tool: ToolKernelTrace}, this), "not comparable", "kernel-trace")
	wantEqual(t, NoteWorkload("large", 2), "this is the workload large, one of 2")
	best.Notes, this.Notes = []string{WorkloadNote + "large, one of 2"}, []string{WorkloadNote + "small, one of 2"}
	wantContains(t, Change(best, this), "not comparable", "another workload")
	wantEqual(t, Change(Digest{Launches: 41}, Digest{Launches: 40}), "no notable change")
}

func TestShortName(t *testing.T) {
	for name, want := range map[string]string{
		"void sum<float, 128>(void (*)(int), long)": "sum<float, 128>",
		"Memcpy DtoD (Device -> Device)":            "Memcpy DtoD (Device -> Device)",
		"aten::mm":                                  "aten::mm",
		"void at::native::(anonymous namespace)::vectorized_elementwise_kernel<4, at::native::Add<float>>(int)": "vectorized_elementwise_kernel<4, Add<float>>",
		"_Z5scaleIfEvPT_i.kd": "scale<float>",
		"std::enable_if<(((8)>(0))), void>::type vllm::norm<float, 8>(float*)": "vllm::norm<float, 8>",
		"void at::native::elementwise_kernel<128, 4, at::native::gpu_kernel_impl_nocast<at::native::BinaryFunctor<c10::Half, " +
			"at::native::binary_internal::MulFunctor<float> > >(at::TensorIteratorBase&)>(int)": "aten::mul",
		"_matmul_ogs_NNT": "_matmul_ogs_NNT",
		"void at::elementwise_kernel<128, 2, void at::gpu_kernel_impl_nocast<at::CUDAFunctor_add<float>>(int)>(int, T3)":                                                                                   "aten::add",
		"void at::reduce_kernel<128, 4, at::ReduceOp<float, at::func_wrapper_t<float, at::sum_functor<float, float, float>::operator ()(at::TensorIterator &)::[lambda(float, float) (instance 1)]>>>(T3)": "aten::sum",
		"void reduce_kernel<512, 1, ReduceOp<float, func_wrapper_t<float, MaxNanFunctor<float>>>>(T3)":                                                                                                     "aten::amax",
		"void vectorized_elementwise_kernel<8, bfloat16_copy_kernel_cuda(TensorIteratorBase &)::[lambda(float) (instance 1)]>(int)":                                                                        "aten::copy",
		"void at::native::vectorized_elementwise_kernel<4, at::native::GeluBackwardCUDAKernelImpl(at::TensorIteratorBase&)>(int)":                                                                          "aten::gelu_backward",
		"void at::native::(anonymous namespace)::CatArrayBatchedCopy_contig<float, 2>(float*)":                                                                                                             "aten::cat",
		"void reduce_kernel<256, MyOps>(float*)": "reduce_kernel<256, MyOps>",
	} {
		wantEqual(t, ShortName(name), want)
	}
}

func TestOperatorsSayNothingOfLimits(t *testing.T) {
	p := FromRows(ToolOperators, []Row{{"add", 10, 20}, {"mm", 1, 300}})
	var text strings.Builder
	p.WriteText(&text)
	wantContains(t, text.String(), "Calls  Name\n", "1      mm\n", "\nStart with the operators")
	p.Roofline = &Roofline{Bound: LimitUnknown, Unknown: []string{"the memory ceiling"}}
	wantEqual(t, strings.Contains(text.String()+fmt.Sprint(p.Digest().Lines(nil)), "unknown"), false)
}
