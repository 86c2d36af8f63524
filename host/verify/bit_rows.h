/* Generated rows of bits, for the cases of search. */
#ifndef BIT_ROWS_H
#define BIT_ROWS_H

#include "random.h"

#include <stdbool.h>

enum row_pattern {
    RANDOM_ROWS,
    CLUSTERED_ROWS, /* about a thousand around each centre, with an eighth of its bits flipped */
    SORTED_ROWS,    /* each nearer to the queries than the last, so that no early bound holds */
    DUPLICATE_ROWS, /* about a thousand copies of each */
    SPARSE_ROWS,    /* like fingerprints: of varied weight, with about ten others at Tanimoto 0.7 */
    VARIED_ROWS,    /* of every density, from empty to full */
    IDENTICAL_ROWS, /* which all tie, whatever the query */
};

/* In the order above, ending in NULL. */
extern const char *const row_pattern_names[];

/* What a database and its queries have in common. */
struct population {
    enum row_pattern pattern;
    size_t rows, bits;
    bool high_bit_first;
    uint64_t seed;
};

/* Fills `count` rows, `pitch` bytes apart. The unused bits of each last byte are random. */
void generate_rows(const struct population *population, bool queries, uint8_t *rows, size_t count,
                   size_t pitch, struct random *random);

#endif
