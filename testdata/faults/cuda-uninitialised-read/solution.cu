// The slices of a row are added to an output that nothing has zeroed.
#include <cuda_runtime.h>

__global__ void add_slice(const float* x, float* out, int rows, int cols, int start) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float sum = 0;
    for (int col = start; col < min(start + 256, cols); col++) sum += x[row * cols + col];
    out[row] += sum;
}

extern "C" void row_sums(const float* x, float* out, int rows, int cols) {
    for (int start = 0; start < cols; start += 256) add_slice<<<(rows + 127) / 128, 128>>>(x, out, rows, cols, start);
}
