/* The problem as every SGEMM kernel receives it: row-major C = alpha * A * B + beta * C.
 *
 * A and B are alike here. Each is a set of lines (A's rows, B's columns) of k terms, and a
 * transposition only swaps its two strides. Strides are in floats. */
#ifndef SGEMM_PROBLEM_CL
#define SGEMM_PROBLEM_CL

#include "lib/base.cl"

struct factor {
    global const float *at;
    ulong line, term;
};

#define FACTOR(name) INPUT(name), ulong name##_line, ulong name##_term, ulong name##_batch
#define FACTOR_OF(name, batch)                                                                     \
    ((struct factor){AT(const float, name) + (batch)*name##_batch, name##_line, name##_term})

#define RESULT OUTPUT(c), ulong ldc, ulong c_batch, float alpha, float beta
#define RESULT_OF(batch) (AT(float, c) + (batch)*c_batch)

#define SHAPE ulong m, ulong n, ulong k, ulong batches
#define PROBLEM SHAPE, FACTOR(a), FACTOR(b), RESULT

INLINE float term_of(struct factor factor, ulong line, ulong term) {
    return factor.at[line * factor.line + term * factor.term];
}

/* A macro, so that it serves vectors too and leaves `old` unread when beta is 0. */
#define BLEND(sum, old) (beta == 0 ? alpha * (sum) : alpha * (sum) + beta * (old))

#endif
