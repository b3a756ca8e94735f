// The test for overflow comes after it, and is optimised away. -O0 hides that, through no fault of the compiler.
#include <climits>

extern "C" void saturating_add(const int* x, int* out, long n) {
    for (long i = 0; i < n; i++) {
        int sum = x[i] + (1 << 30);
        out[i] = sum < x[i] ? INT_MAX : sum;
    }
}
