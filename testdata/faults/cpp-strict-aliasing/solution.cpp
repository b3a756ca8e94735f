// The sign bit is cleared through a pointer of another type, which the optimiser takes for other memory.
#include <cstdint>

__attribute__((noinline)) float doubled_magnitude(float x, float* value, uint32_t* bits) {
    *value = 2 * x;
    *bits &= 0x7fffffff;
    return *value;
}

extern "C" void magnitude(const float* x, float* out, long n) {
    for (long i = 0; i < n; i++) {
        out[i] = doubled_magnitude(x[i], out + i, reinterpret_cast<uint32_t*>(out + i)) + 1;
    }
}
