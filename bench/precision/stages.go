package precision

import "ako/bench"

// kernelStages are those for PyTorch, Triton and native kernels.
var kernelStages = Runners[*bench.Failure]{}
