// Fast math makes sinf the hardware's, which loses a digit for each one that its argument has.
// ako flags: --use_fast_math
#include <cuda_runtime.h>

__global__ void rotate(const float* x, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = x[i] * sinf(i);
}

extern "C" void rotary(const float* x, float* out, int n) { rotate<<<(n + 255) / 256, 256>>>(x, out, n); }
