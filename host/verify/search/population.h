/* Generated rows and queries, for the cases of search. */
#ifndef POPULATION_H
#define POPULATION_H

#include "random.h"

#include <bitmill/index.h>

enum row_pattern {
    /* Of bits or of vectors. */
    RANDOM_ROWS,
    CLUSTERED_ROWS, /* in families around a centre each */
    SORTED_ROWS,    /* each nearer to the queries than the last, so thresholds keep rising */
    DUPLICATE_ROWS, /* about a thousand copies of each */
    SPARSE_ROWS,    /* mostly zeros; bits are like fingerprints, with ten others at Tanimoto 0.7 */
    VARIED_ROWS,    /* bits of every density; vectors with norms from 10^-4 to 10^4 */
    IDENTICAL_ROWS, /* which all tie, whatever the query */

    /* Of bits alone. Tiles of 256 rows come nearer to the queries, but every fourth is far away. */
    PERIODIC_ROWS,

    /* Of vectors alone. These are hard cases for the error bound by which codes exclude rows. */
    NEARLY_EQUAL_ROWS, /* within 10^-4 of one vector, as the queries are */
    LAST_BIT_ROWS,     /* one vector, with the last bits of its elements changed */
    WHOLE_ROWS,        /* of whole numbers from -2 to 2, so that many scores tie */
    HUGE_ROW,          /* one is a million times as long as the others */
    HUGE_DIMENSION,    /* one is ten thousand times as wide as the others */
    ZERO_ROWS,         /* a quarter of the rows and of the queries are all zeros */
    UNLIKE_QUERIES,    /* which lie far from the rows, and are much longer */
    DRIFTING_ROWS,     /* the later half lies far from the first */
    TINY_ROWS,         /* whose elements, products or scores are subnormal */
    VAST_ROWS,         /* up to the largest magnitude that the metric takes */
    ALIGNED_ROWS,      /* whose rounding errors point along the queries */
    ALIGNED_QUERIES,   /* whose rounding errors point along the rows */
    TAIL_QUERIES,  /* which lie wholly in the one direction that a head of the rows leaves out */
    SHIFTING_ROWS, /* the later half varies most in the dimensions where the first varies least */
    PATTERN_END
};

/* In the order above, ending in NULL. */
extern const char *const row_pattern_names[];

bool pattern_suits(enum row_pattern pattern, bitmill_element element);

/* Describes the rows or the queries of a case. The two differ only in `queries` and the element. */
struct population {
    enum row_pattern pattern;
    bitmill_index_args format; /* `rows` is the database's size, and `row_bytes` the pitch */
    uint64_t seed;
    bool queries;
};

/* By bitmill_element, ending in NULL. */
extern const char *const element_names[];

size_t element_size(bitmill_element element); /* 1 for bits */
size_t least_row_bytes(const bitmill_index_args *format);

/* Fills `count` rows, on all cores. The padding between rows is NaN as a float. */
void generate_rows(const struct population *population, uint8_t *rows, size_t count);

#endif
