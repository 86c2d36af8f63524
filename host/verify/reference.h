/* Plain-C references, written from the definitions and sharing nothing with the kernels.
 *
 * Each takes the arguments of a finished call, with every operand in host memory at offset 0 and
 * no size left to its default, and compares the output with what it should be. */
#ifndef REFERENCE_H
#define REFERENCE_H

#include "random.h"

#include <bitmill/bitmill.h>

/* The contents of outputs and guard bytes before a call: NaN as a float, and too large for a
 * count. */
#define POISON 0xFFA5A5A5U

enum {
    VALUE_BYTES = 80
};

struct comparison {
    /* About how many steps the reference may take; beyond that it samples. 0 for no limit. */
    double budget;
    struct random random;

    bool sampled, failed;
    bool out_of_memory; /* the reference could not finish */
    size_t index;       /* of the first wrong element */
    char expected[VALUE_BYTES], actual[VALUE_BYTES];

    /* For a search that can miss hits: the compared queries' true hits, and how many were found. */
    size_t hits_expected, hits_found;
};

static inline double recall_of(const struct comparison *comparison) {
    return comparison->hits_expected
               ? (double)comparison->hits_found / (double)comparison->hits_expected
               : 1;
}

/* Loops over the indices below `count`: all of them, or both ends and about `wanted` in between. */
#define FOR_SAMPLE(index, comparison, count, wanted)                                               \
    for (size_t index = 0; (index) < (count) && !(comparison)->failed;                             \
         (index) = next_sample(comparison, index, count, wanted))
size_t next_sample(struct comparison *comparison, size_t index, size_t count, size_t wanted);

/* How many elements the budget allows, at `steps` each. */
size_t count_within_budget(const struct comparison *comparison, double steps);

/* Allocates zeroed memory, which the caller frees. On failure, sets `out_of_memory` and returns
 * NULL. */
void *reference_memory(struct comparison *comparison, size_t count, size_t size);

void expect_bits(struct comparison *comparison, size_t index, uint64_t expected, uint64_t actual);
void expect_integer(struct comparison *comparison, size_t index, int64_t expected, int64_t actual);
void expect_near(struct comparison *comparison, size_t index, double expected, double tolerance,
                 float actual);

/* Element `index` of an array of unsigned integers of 1, 2, 4 or 8 bytes. */
uint64_t unsigned_at(const void *array, size_t index, size_t bytes);

void compare_popcount(const bitmill_popcount_args *args, struct comparison *comparison);
void compare_bitextract(const bitmill_bitextract_args *args, struct comparison *comparison);
void compare_bitinsert(const bitmill_bitinsert_args *args, struct comparison *comparison);
void compare_bitpack(const bitmill_bitpack_args *args, struct comparison *comparison);
void compare_bitunpack(const bitmill_bitunpack_args *args, struct comparison *comparison);
void compare_bsmad(const bitmill_bsmad_args *args, struct comparison *comparison);

/* The destination and the checksum held POISON before the call. */
void compare_bandwidth(const bitmill_bandwidth_args *args, struct comparison *comparison);

/* `before` is C before the call. It may be NULL if beta is 0; otherwise C's padding is compared
 * with it too. `exact` allows no rounding error. */
void compare_sgemm(const bitmill_sgemm_args *args, const float *before, bool exact,
                   struct comparison *comparison);

/* Neither factor may be packed, and C's padding held POISON before the call. If only a sample is
 * compared, Freivalds' test also runs, which covers every element. */
void compare_igemm(const bitmill_igemm_args *args, struct comparison *comparison);

#endif
