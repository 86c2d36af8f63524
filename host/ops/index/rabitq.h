/* RaBitQ codes, with one bit per dimension. cl/search/metrics/estimate.cl explains the method. The
 * host computes the codes, so that they are the same on every device. */
#ifndef INDEX_RABITQ_H
#define INDEX_RABITQ_H

#include "vectors.h"

/* A pseudo-random rotation spreads a vector's length evenly over its dimensions, so that their
 * signs carry as much information as they can. Saved indexes depend on it, so it never changes. */
struct rotation {
    size_t length;  /* the dimensions, padded with zeros */
    size_t block;   /* the largest power of two up to `length` */
    float *factors; /* `length` for each round */
};

static inline size_t rotated_length(size_t dimensions) {
    return round_up(dimensions, 64);
}

enum {
    QUERY_PLANES = 4
};

struct rabitq {
    const float *centre;
    struct rotation rotation;
};

static inline size_t sign_bytes(const struct row_format *format) {
    return rotated_length(format->length) / 8;
}

/* The codes are tiled and scanned as rows of this format. */
static inline struct row_format signs_as_bits(const struct row_format *format) {
    return (struct row_format){.length = rotated_length(format->length)};
}

/* Like vector_grain. Encoding a vector takes about eight times as long as validating it. */
static inline size_t rabitq_grain(const struct row_format *format) {
    return divide_up(vector_grain(format), 8);
}

/* Call rabitq_close even after a failure. */
struct rabitq rabitq_open(const struct index_facts *facts, bitmill_error *error);
void rabitq_close(struct rabitq *rabitq);

struct row_terms {
    float offset, factor;
};

struct query_terms {
    float unit, sum;
    float unused[2];
};

/* Writes a bit for each rotated dimension, the lowest first. */
struct row_terms code_row(const struct rabitq *rabitq, const struct host_vectors *rows, size_t row,
                          uint8_t *signs);

/* Writes the query's code as QUERY_PLANES bit planes, `plane_pitch` bytes apart. */
struct query_terms code_query(const struct rabitq *rabitq, const struct host_vectors *queries,
                              size_t query, uint8_t *planes, size_t plane_pitch);

#endif
