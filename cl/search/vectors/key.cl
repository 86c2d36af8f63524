/* Floats as keys: unsigned words in the same order. host/ops/index/vectors.h mirrors it. */
#ifndef SEARCH_VECTORS_KEY_CL
#define SEARCH_VECTORS_KEY_CL

#include "lib/base.cl"

#define SIGN_BIT 0x80000000u

/* Both zeros have one key. It takes no float arithmetic, which might flush a subnormal. */
INLINE uint key_of_float(float value) {
    uint magnitude = as_uint(value) & ~SIGN_BIT;
    return as_uint(value) & SIGN_BIT ? SIGN_BIT - magnitude : SIGN_BIT + magnitude;
}

/* The bits of the float, or with `negates` of its opposite. Zero is never negative. */
INLINE uint bits_of_key(uint key, bool negates) {
    uint magnitude = abs_diff(key, SIGN_BIT);
    bool is_negative = magnitude > 0 && (key < SIGN_BIT) != negates;
    return is_negative ? magnitude | SIGN_BIT : magnitude;
}

INLINE float float_of_key(uint key) {
    return as_float(bits_of_key(key, false));
}

INLINE uint lowest_bit(uint bits) {
    return 31 - clz(bits & -bits);
}

INLINE float greatest_of(float8 values) {
    float4 four = max(values.lo, values.hi);
    float2 two = max(four.lo, four.hi);
    return max(two.x, two.y);
}

/* A bound on products from a quotient, which may be infinite or NaN. It is rounded down, and NaN
 * lets everything through. No product is as large as 2^30. */
INLINE int whole_bound(float quotient) {
    return (int)fmin(fmax(quotient, -0x1p30f), 0x1p30f) - 1;
}

/* Only NVIDIA says how exact native_divide is. */
#ifdef PTX
#define QUICK_DIVIDE native_divide
#else
#define QUICK_DIVIDE(x, y) ((x) / (y))
#endif

#endif
