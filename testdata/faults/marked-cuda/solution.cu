// The second of three kernels divides by one less than the width.
#include <cuda_runtime.h>

__global__ void row_means(const float* x, float* means, int cols) {
    float sum = 0;
    for (int col = 0; col < cols; col++) sum += x[blockIdx.x * cols + col];
    means[blockIdx.x] = sum / cols;
}

__global__ void row_scales(const float* x, const float* means, float* scales, int cols) {
    float squares = 0;
    for (int col = 0; col < cols; col++) {
        float centred = x[blockIdx.x * cols + col] - means[blockIdx.x];
        squares += centred * centred;
    }
    float variance = squares / (cols - 1);
    // ako checkpoint: variance[blockIdx.x] = variance
    scales[blockIdx.x] = rsqrtf(variance + 1e-5f);
}

__global__ void normalise(const float* x, const float* means, const float* scales, float* out) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    out[at] = (x[at] - means[blockIdx.x]) * scales[blockIdx.x];
}

extern "C" void layer_norm(const float* x, float* out, int rows, int cols) {
    float* scratch;
    cudaMalloc(&scratch, 2 * rows * sizeof(float));
    row_means<<<rows, 1>>>(x, scratch, cols);
    // ako checkpoint: mean = scratch
    row_scales<<<rows, 1>>>(x, scratch, scratch + rows, cols);
    // ako checkpoint: scale = scratch + rows
    normalise<<<rows, cols>>>(x, scratch, scratch + rows, out);
    cudaFree(scratch);
}
