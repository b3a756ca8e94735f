// Adding and subtracting 1.5 * 2^23 rounds to an integer, until the compiler may cancel the two.
// ako flags: -ffast-math

extern "C" void fraction(const float* x, float* out, long n) {
    const float shift = 12582912.0f;
    for (long i = 0; i < n; i++) {
        float rounded = (x[i] + shift) - shift;
        out[i] = x[i] - rounded;
    }
}
