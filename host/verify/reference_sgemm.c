/* The SGEMM reference: each element in double precision, against its own error bound. */
#include "reference.h"

#include "rounding.h"

#include <float.h>
#include <math.h>
#include <string.h>

static size_t offset_of(const bitmill_sgemm_args *args, size_t row, size_t column, size_t ld,
                        bool transposed) {
    return (args->layout == BITMILL_ROW_MAJOR) != transposed ? row * ld + column
                                                             : column * ld + row;
}

struct sums {
    double value;     /* Σ x y */
    double magnitude; /* Σ |x y| */
    double flushed;   /* what a device without subnormals may drop, in units of FLT_MIN */
};

static struct sums add_up(const struct terms *terms, bool exact) {
    struct sums sums = {.flushed = 1};
    for (size_t i = 0; i < terms->count; i++) {
        double x = terms->x[i * terms->x_step], y = terms->y[i * terms->y_step];
        sums.value += x * y;
        if (exact)
            continue;
        sums.magnitude += fabs(x * y);
        sums.flushed += 1 + (fabs(x) < FLT_MIN ? fabs(y) : 0) + (fabs(y) < FLT_MIN ? fabs(x) : 0);
    }
    return sums;
}

/* The documented bound allows a rounding for each of the K additions. That part of the tolerance
 * applies only if the actual partial sums can explain the error. `kept` is beta times the old C. */
static double tolerance_for(const bitmill_sgemm_args *args, const struct terms *terms,
                            struct sums sums, double kept, double error) {
    double alpha = terms->count ? fabsf(args->alpha) : 0, k = (double)args->k;
    double other_roundings = args->math == BITMILL_MATH_SPLIT ? 10 : 2;
    double rounding = FLT_EPSILON * alpha * sums.magnitude;
    double granted = other_roundings * rounding + (k + other_roundings) * FLT_EPSILON * fabs(kept) +
                     (alpha * sums.flushed + 1) * FLT_MIN;
    if (error > granted && additions_explain(terms, (error - granted) / alpha))
        return granted + k * rounding;
    return granted;
}

static void compare_element(const bitmill_sgemm_args *args, const float *before, bool exact,
                            size_t product, size_t i, size_t j, struct comparison *comparison) {
    const bitmill_batch *batch = args->batch ? args->batch : &(bitmill_batch){0};
    const float *a = args->a.host, *b = args->b.host, *c = args->c.host;
    struct terms terms = {0};
    if (args->k > 0 && args->alpha != 0)
        terms = (struct terms){.x = a + product * batch->stride_a +
                                    offset_of(args, i, 0, args->lda, args->transpose_a),
                               .y = b + product * batch->stride_b +
                                    offset_of(args, 0, j, args->ldb, args->transpose_b),
                               .x_step = offset_of(args, 0, 1, args->lda, args->transpose_a),
                               .y_step = offset_of(args, 1, 0, args->ldb, args->transpose_b),
                               .count = args->k};
    struct sums sums = add_up(&terms, exact);
    size_t at = product * batch->stride_c + offset_of(args, i, j, args->ldc, false);
    double kept = args->beta != 0 ? (double)args->beta * before[at] : 0;
    double expected = (terms.count ? args->alpha * sums.value : 0) + kept;
    double tolerance = exact ? 0 : tolerance_for(args, &terms, sums, kept, fabs(c[at] - expected));
    expect_near(comparison, at, expected, tolerance, c[at]);
}

/* Whether the float at offset `at` in C is an element of a result, rather than padding. */
static bool is_element(const bitmill_sgemm_args *args, size_t batches, size_t stride, size_t at) {
    bool by_rows = args->layout == BITMILL_ROW_MAJOR;
    size_t length = by_rows ? args->n : args->m, runs = by_rows ? args->m : args->n;
    for (size_t product = 0; product < batches && product * stride <= at; product++) {
        size_t within = at - product * stride;
        if (within / args->ldc < runs && within % args->ldc < length)
            return true;
    }
    return false;
}

static void compare_padding(const bitmill_sgemm_args *args, const float *before, size_t batches,
                            struct comparison *comparison) {
    size_t stride = args->batch ? args->batch->stride_c : 0;
    size_t last =
        (batches - 1) * stride + offset_of(args, args->m - 1, args->n - 1, args->ldc, false);
    for (size_t at = 0; at < last && last >= batches * args->m * args->n; at++) {
        uint32_t was = 0, is = 0;
        memcpy(&was, before + at, sizeof was);
        memcpy(&is, (const float *)args->c.host + at, sizeof is);
        if (was != is && !is_element(args, batches, stride, at))
            expect_bits(comparison, at, was, is);
    }
}

void compare_sgemm(const bitmill_sgemm_args *args, const float *before, bool exact,
                   struct comparison *comparison) {
    size_t batches = args->batch ? args->batch->count : 1;
    if (batches == 0 || args->m == 0 || args->n == 0)
        return;
    size_t elements = count_within_budget(comparison, 8.0 * (double)args->k),
           rows = batches * args->m;
    size_t wanted_columns = elements / rows + (size_t)sqrt((double)elements) / 2 + 1;
    size_t wanted_rows = elements / (args->n < wanted_columns ? args->n : wanted_columns) + 1;
    if (elements == SIZE_MAX)
        wanted_rows = wanted_columns = SIZE_MAX;
    FOR_SAMPLE(row, comparison, rows, wanted_rows)
        FOR_SAMPLE(j, comparison, args->n, wanted_columns)
            compare_element(args, before, exact, row / args->m, row % args->m, j, comparison);
    if (before)
        compare_padding(args, before, batches, comparison);
}
