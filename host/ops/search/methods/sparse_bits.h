/* Hamming distances for queries that have few set bits, such as chemical fingerprints, on the host.
 *
 * The rows are spread out to a byte for each bit, and transposed. A query then adds up only the
 * columns of its own set bits, for many rows at once. With 50 of 2048 bits set, that takes about a
 * tenth of the time that a CPU needs to count the common bits of whole rows. */
#ifndef SEARCH_SPARSE_BITS_H
#define SEARCH_SPARSE_BITS_H

#include "index/vectors.h"

struct sparse_queries {
    size_t count;
    size_t *starts;   /* of each query's set bits, and then their end */
    uint16_t *bits;   /* the place of each */
    uint8_t *columns; /* working space; NULL unless the queries were opened */
};

/* Whether queries of these weights gain enough, against so many rows at a time. */
bool are_sparse(const uint32_t *weights, size_t count, size_t length, size_t rows);

/* Close them even after a failure. */
struct sparse_queries sparse_queries_open(const struct host_vectors *queries,
                                          const uint32_t *weights, size_t most_rows,
                                          bitmill_error *error);
void sparse_queries_close(struct sparse_queries *queries);

/* Writes each row's weight, and for each query a line of `pitch` floats, which are the keys of
 * cl/search/metrics/hamming.cl. */
void find_sparse_keys(const struct sparse_queries *queries, const struct host_vectors *rows,
                      uint32_t *row_weights, float *keys, size_t pitch);

#endif
