/* Exact nearest-neighbour search among rows of bits, by Hamming distance or Tanimoto similarity.
 * Both calls always block. */
#ifndef BITMILL_SEARCH_H
#define BITMILL_SEARCH_H

#include <bitmill/call.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BITMILL_MAX_SEARCH_BITS 65536

/* Rows that are ready to be searched. An index never changes, so threads may share it. Use it only
 * with the context that made it; either may be destroyed first. */
typedef struct bitmill_index bitmill_index;

typedef struct bitmill_index_args {
    size_t struct_size;
    size_t rows;
    size_t bits; /* in a row: 1 to BITMILL_MAX_SEARCH_BITS */
    bitmill_input input;
    size_t row_bytes; /* from one row to the next; default: as few as hold the bits */

    /* Which bits of a row's last byte count, here and in queries; the others are ignored. The
     * default is the low ones, as in FPS files. numpy.packbits fills the high ones first. */
    bool high_bit_first;

    /* You promise that `input` is host memory that stays valid and unchanged while the index
     * lives. Rows that do not fit on the device then stream through it in every search. Without
     * the promise, not fitting is BITMILL_OUT_OF_MEMORY. */
    bool may_stream;

    /* For the rows that stay on the device. Default: half of its memory. */
    size_t max_device_bytes;
} bitmill_index_args;

/* On failure `*index` is NULL. `call->variant` must be NULL: an index serves every variant. */
BITMILL_API bitmill_status bitmill_index_create(bitmill_context *context,
                                                const bitmill_index_args *args,
                                                bitmill_index **index, const bitmill_call *call,
                                                bitmill_error *error);

/* The device memory that it holds. */
BITMILL_API size_t bitmill_index_bytes(const bitmill_index *index);

/* No search may be running on it. NULL is ignored. */
BITMILL_API void bitmill_index_destroy(bitmill_index *index);

typedef enum bitmill_metric {
    BITMILL_HAMMING = 0,  /* the bits that differ; lower is better */
    BITMILL_TANIMOTO = 1, /* the bits in both over those in either, or 0; higher is better */
} bitmill_metric;

/* An exact score, not always in lowest terms. The denominator is never 0, and is 1 for a Hamming
 * distance. This struct and the next will not grow. */
typedef struct bitmill_score {
    uint32_t numerator;
    uint32_t denominator;
} bitmill_score;

typedef struct bitmill_hit {
    uint64_t row;
    bitmill_score score;
} bitmill_hit;

#define BITMILL_NO_ROW UINT64_MAX

/* A query's hits are ordered by best score, then by lower row. Give `k`, `cutoff` or both. */
typedef struct bitmill_search_args {
    size_t struct_size;
    const bitmill_index *index;
    bitmill_metric metric;

    size_t query_count;
    bitmill_input queries; /* rows of the index's length */
    size_t query_bytes;    /* from one to the next; default: as few as hold the bits */

    /* In place of queries: each row of the index is one, and is not a hit of its own. */
    bool all_pairs;
    /* With `all_pairs`: of each query's hits, keep only those with a higher row number. */
    bool unique_pairs;

    size_t k; /* the most hits for a query; default: all that meet the cutoff */

    /* The worst score that is a hit: a radius such as {40, 1}, or a similarity from 0 to 1 such
     * as {7, 10}. Default, with both parts 0: none. */
    bitmill_score cutoff;

    /* Results, in host memory: set any of them. With `counts` alone, no hit is ever stored. */
    uint64_t *counts;  /* one for each query */
    bitmill_hit *hits; /* queries x k, padded with BITMILL_NO_ROW and a score of {0, 1} */

    /* Called once for each query, in order, even if it has no hits. They last until it returns.
     * Return false to end the search early, which is no failure. Memory stays bounded by the
     * longest single list, however many hits there are in all. */
    bool (*on_hits)(void *user, uint64_t query, const bitmill_hit *hits, size_t count);
    void *user;
} bitmill_search_args;

BITMILL_API bitmill_status bitmill_search(bitmill_context *context, const bitmill_search_args *args,
                                          const bitmill_call *call, bitmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
