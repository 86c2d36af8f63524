/* How far rounding can take an fp32 dot product from the true one.
 *
 * The proven bound, K ε Σ|x y|, supposes that every rounding goes the same way. On random data it
 * grows as K² while the result grows as √K, so for a long sum it would accept anything. The
 * estimate here follows the partial sums that really occur. */
#ifndef ROUNDING_H
#define ROUNDING_H

#include <stdbool.h>
#include <stddef.h>

/* The terms x[i x_step] y[i y_step], for i below `count`. */
struct terms {
    const float *x, *y;
    size_t x_step, y_step, count;
};

/* Whether the additions can have caused this error, in one of the orders that kernels use. */
bool additions_explain(const struct terms *terms, double error);

#endif
