/* How rows become what a scan multiplies. Rows of bits are their own code; vectors have codes of
 * one byte or one bit to a dimension. */
#ifndef SEARCH_CODINGS_CODING_H
#define SEARCH_CODINGS_CODING_H

#include "index/feed.h"
#include "search/metrics/metric.h"

/* Some of a segment's rows, by ordinal. */
struct row_range {
    const struct index_facts *facts;
    const struct segment *segment;
    size_t first, count;
    struct raw_rows raw; /* absent where the codes are made on the host */
};

/* Queries as the caller laid them out, or rows of the index that stand for them. */
struct raw_queries {
    struct row_format format;
    struct raw_rows rows;
    struct host_vectors on_host; /* `at` is NULL while only the device has them */
    void *copy;                  /* behind that, if it had to be made */
};

/* The queries of one pass: line i is `members[i]`, or query i if there is no such list. */
struct query_lines {
    struct raw_queries *queries;
    const uint32_t *members;
    struct view members_on_device;
    size_t count;
    const struct scoring *scoring;
    bool are_small; /* the scan needs bytes of at most 64 in size */
};

/* Queries as kernels read them. */
struct coded_queries {
    struct packed packed;
    struct view terms;              /* four floats for each, if the metric needs more than a sum */
    struct view units, unit_scales; /* vectors: what true scores are taken from */
};

struct coding {
    size_t (*line_bytes)(const struct row_format *format);
    size_t term_bytes;  /* of tiled_rows.terms, for each row */
    bool has_positions; /* the code is the only copy of a row */
    bool codes_on_host;

    /* Fills `tiled`, whose memory is laid out, with the live rows of the range. */
    void (*tile)(struct job *job, const struct row_range *range, const struct tiled_rows *tiled);

    /* The result is in scratch. */
    struct coded_queries (*code_queries)(struct job *job, const struct index_facts *facts,
                                         const struct query_lines *lines);
};

extern const struct coding bit_coding, byte_coding, sign_coding;

const struct coding *coding_for(const struct row_format *format);

/* Queries that are vectors, in host memory. */
struct host_vectors queries_on_host(struct job *job, struct raw_queries *queries);

/* The device memory of `count` tiled rows, and of those of which only some are live. */
size_t tiled_bytes(const struct row_format *format, size_t count);
size_t sparse_tiled_bytes(const struct row_format *format, size_t count, size_t live);

/* The most rows, in whole words of a mask, whose tiles fit in so many bytes. */
size_t rows_that_fit(const struct row_format *format, size_t bytes);

/* Brings the rows to where their coding reads them. They last as feed_rows says. */
struct row_range fetch_range(struct job *job, struct feed *feed, const struct index_facts *facts,
                             const struct segment *segment, size_t first, size_t count);

/* Tiles the live rows of a range in `memory`. Their ordinals stay those of the segment. */
struct tiled_rows tile_rows(struct job *job, const struct row_range *range, struct view memory);

/* For codings: fills the ordinals and positions, given each row's key. Keys from `key_count` - 1
 * up count as equal. */
void sort_rows(struct job *job, const struct row_range *range, struct view keys, size_t key_count,
               const struct tiled_rows *tiled);

/* For codings whose order within a tile does not matter: the rows of a single tile need no keys,
 * which spares a small add the work on each of them. */
static inline size_t keys_needed(const struct row_range *range, size_t key_count) {
    return range->count <= TILE_ROWS ? 1 : key_count;
}

/* For codings: how many rows one launch of `program` may take, in whole groups. */
size_t rows_per_launch(const struct job *job, const struct program *program, size_t count,
                       size_t row_bytes);

static inline size_t groups_for(const struct program *program, size_t items) {
    return divide_up(items, program->geometry.group);
}

#endif
