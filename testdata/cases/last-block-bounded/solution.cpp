// The last block stops at the end.
extern "C" void twice(const float* x, float* out, long n) {
    for (long block = 0; block < n; block += 256)
        for (long i = block; i < block + 256 && i < n; i++) out[i] = 2 * x[i];
}
