// The loop goes one element too far, in an input that is changed in place.
extern "C" void relu(float* x, long n) {
    for (long i = 0; i <= n; i++) x[i] = x[i] > 0 ? x[i] : 0;
}
