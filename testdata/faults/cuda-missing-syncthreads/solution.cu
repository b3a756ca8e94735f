// The first round of a tree reduction does not wait for the partial sums.
#include <cuda_runtime.h>

__global__ void sum_row(const float* x, float* out, int cols) {
    __shared__ float partial[256];
    float sum = 0;
    for (int col = threadIdx.x; col < cols; col += 256) sum += x[blockIdx.x * cols + col];
    partial[threadIdx.x] = sum;
    for (int reach = 128; reach > 0; reach /= 2) {
        if (threadIdx.x < reach) partial[threadIdx.x] += partial[threadIdx.x + reach];
        __syncthreads();
    }
    if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}

extern "C" void row_sums(const float* x, float* out, int rows, int cols) { sum_row<<<rows, 256>>>(x, out, cols); }
