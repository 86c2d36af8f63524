/* The score of one pair of rows, as docs/operations.md defines it. */
#ifndef TRUE_SCORES_H
#define TRUE_SCORES_H

#include <bitmill/search.h>

static inline bool holds_vectors(const bitmill_index_args *rows) {
    return rows->element != BITMILL_ELEMENT_BIT;
}

bitmill_score true_bit_score(const bitmill_index_args *rows, const bitmill_search_args *args,
                             const uint8_t *query, const uint8_t *row);

/* A vector as a metric sees it: in fp32, and for cosine of unit length. */
struct scored_vector {
    size_t dimensions;
    bool is_zero; /* only set for cosine */
    float values[BITMILL_MAX_DIMENSIONS];
};

void load_scored_vector(bitmill_metric metric, bitmill_element element, const void *elements,
                        size_t dimensions, struct scored_vector *vector);

float true_float_score(bitmill_metric metric, const struct scored_vector *query,
                       const struct scored_vector *row);

#endif
