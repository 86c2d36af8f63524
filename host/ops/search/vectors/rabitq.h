/* The arithmetic of one-bit codes, which cl/search/metrics/estimate.cl explains. It runs on the
 * host, so that the codes are the same whatever the device. */
#ifndef SEARCH_VECTORS_RABITQ_H
#define SEARCH_VECTORS_RABITQ_H

#include "elements.h"
#include "rotation.h"

enum {
    QUERY_PLANES = 4
};

struct rabitq {
    const float *centre;
    struct rotation rotation;
};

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

/* Writes QUERY_PLANES such lines, `plane_pitch` bytes apart. */
struct query_terms code_query(const struct rabitq *rabitq, const struct host_vectors *queries,
                              size_t query, uint8_t *planes, size_t plane_pitch);

#endif
