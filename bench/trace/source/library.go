package source

import "regexp"

// closedLibraries ship kernels that have no source to edit: they are proprietary, generated or in assembly.
// The patterns see a kernel's whole name. cuDNN comes first, as its kernels have gemm in their names too.
var closedLibraries = []struct {
	name    string
	pattern *regexp.Regexp
}{
	{"cuDNN", begins(`cudnn\w*::|cudnn_|\w+_cudnn\b|\w+_s?cudnn_|sm\d+_xmma_(?:fprop|dgrad|wgrad)|cutlass_+cudnn\w*::|implicit_convolve\w*<`)},
	{"cuBLAS", begins(`cublas\w*::|nvjet_|sm\d+_xmma_gemm|\w+_cublas\b|(?:maxwell|volta|turing|ampere|hopper)_\w*gemm_\w*\d+x\d+|cutlass3x_sm\d+_|` +
		`cutlass::Kernel2?<cutlass_\d+_\w*gemm|(?:gemv2[NT]_kernel\w*|gemvNSP_kernel|gemmk1_kernel|gemmSN_\w+_kernel|splitKreduce_kernel)<|.*\bcublasGemv\w*Params`)},
	{"cuFFT", begins(`(?:regular|vector|composite_2way)_fft\w*<`)},
	{"cuSPARSE", begins(`cusparse\w*::`)},
	{"NCCL or RCCL", begins(`[nr]ccl\w*Kernel|mscclKernel`)},
	{"TensorRT-LLM", begins(`fmhaSm\d+\w*Kernel_|(?:bmm|gemm)_\w+_t\d+x\d+x\d+\w*_sm\d+[af]?$|fmha_v2_\w+_sm\d+_kernel`)},
	{"hipBLASLt or rocBLAS (Tensile)", begins(`(?:Custom_)?Cijk_|rocblas_\w+<`)},
	{"MIOpen", begins(`(?i:miopen)|naive_conv_|igemm_(?:fwd|bwd|wrw)_gtc|batched_transpose_\d+x\d+_|SubTensorOpWith\w+\dd$|Op\ddTensor[A-Z]`)},
	{"AITER (assembly)", begins(`aiter::\w+$`)},
	{"the ROCm runtime", begins(`__amd_rocclr_`)},
	{"the CUDA driver", begins(`mem(?:cpy|set)\d+(?:_post)?$`)},
}

func begins(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`^(?:void )?(?:` + pattern + `)`)
}

func (s symbol) library() string {
	for _, library := range closedLibraries {
		if library.pattern.MatchString(s.text) {
			return library.name
		}
	}
	return ""
}

var (
	inductorName = regexp.MustCompile(`^triton_(?:(?:poi|red|per|tem|for|spl|unk)_\w*|mm|bmm|_[\dde]*)?$`)
	// Some of PyTorch's kernels stand in no namespace, and only their arguments tell whose they are.
	pyTorchName = begins(`(?:at|at_cuda_detail|pytorch_flash)::|fmha_cutlass[FB]_|\(anonymous namespace\)::(?:softmax_warp_\w+<|.*\bat::native::)`)
)
