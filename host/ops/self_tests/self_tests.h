/* The self-tests of all tables. runtime/self_test.h says how they run. */
#ifndef SELF_TESTS_H
#define SELF_TESTS_H

#include "packed.h"
#include "self_test.h"

#include <bitmill/bitmill.h>

extern const struct self_test popcount_self_test, bitextract_self_test, bitinsert_self_test,
    bitpack_self_test, bitunpack_self_test, bsmad_self_test, bandwidth_self_test, sgemm_self_test,
    pack_self_test, igemm_self_test, index_self_test, search_self_test, kmeans_self_test;

/* All self-tests, followed by NULL. */
extern const struct self_test *const self_tests[];

/* What search's self-test passes to `trial->review`, which compares it with the reference: one
 * query's hits, their count, or the query's scores for all rows. */
struct reviewed_query {
    const bitmill_index_args *rows;
    const bitmill_search_args *args;
    const uint8_t *filter_mask; /* or NULL */
    uint64_t query;
    const void *hits, *scores;
    size_t count;
};

/* What the self-test of k-means passes to `trial->review`. */
struct reviewed_kmeans {
    const bitmill_index_args *rows;
    const bitmill_kmeans_args *args;
};

/* Reads one byte of a line from a host copy of a packed matrix. cl/lib/packed.cl describes the
 * layout. */
static inline uint8_t packed_byte(const uint8_t *data, struct packed matrix, size_t plane,
                                  size_t line, size_t byte) {
    size_t lines = matrix.groups * GROUP_LINES, panel = line / PANEL_LINES * PANEL_LINES;
    size_t chunk = byte / CHUNK_BYTES, block = chunk / BLOCK_CHUNKS * BLOCK_CHUNKS;
    size_t group = (line - panel) / GROUP_LINES * GROUP_LINES;
    size_t chunks_before = (plane * lines + panel) * matrix.chunks +
                           block * smaller(lines - panel, PANEL_LINES) +
                           group * smaller(matrix.chunks - block, BLOCK_CHUNKS) +
                           (chunk - block) * GROUP_LINES + line % GROUP_LINES;
    return data[chunks_before * CHUNK_BYTES + byte % CHUNK_BYTES];
}

#endif
