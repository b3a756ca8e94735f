// The norms are made on a stream of their own, and the division does not wait for it.
#include <cuda_runtime.h>

__global__ void norm_rows(const float* x, float* norms, int cols) {
    double sum = 0;
    for (int col = 0; col < cols; col++) sum += fabsf(x[threadIdx.x * cols + col]);
    norms[threadIdx.x] = sum;
}

__global__ void divide(const float* x, const float* norms, float* out, int cols) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = x[i] / norms[i / cols];
}

extern "C" void normalise(const float* x, float* out, int rows, int cols) {
    static cudaStream_t side;
    static float* norms;
    if (!side) {
        cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
        cudaMalloc(&norms, rows * sizeof(float));
    }
    cudaMemset(norms, 0, rows * sizeof(float));
    cudaDeviceSynchronize();
    norm_rows<<<1, rows, 0, side>>>(x, norms, cols);
    divide<<<rows * cols / 256, 256>>>(x, norms, out, cols);
}
