// The last block stops at the end.
#include <cuda_runtime.h>

__global__ void twice_kernel(const float* x, float* out, long n) {
    long i = blockIdx.x * (long)blockDim.x + threadIdx.x;
    if (i < n) out[i] = 2 * x[i];
}

extern "C" void twice(const float* x, float* out, long n) {
    twice_kernel<<<(n + 255) / 256, 256>>>(x, out, n);
}
