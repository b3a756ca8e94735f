// The loop over a row goes one column too far.
#include <cuda_runtime.h>

__global__ void sum_row(const float* x, float* out, int rows, int cols) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float sum = 0;
    for (int col = 0; col <= cols; col++) sum += x[row * cols + col];
    out[row] = sum;
}

extern "C" void row_sums(const float* x, float* out, int rows, int cols) {
    sum_row<<<(rows + 127) / 128, 128>>>(x, out, rows, cols);
}
