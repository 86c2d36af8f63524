/* Moving rows: between the host and the device, between the caller's layout and the packed one, and
 * from several segments into one. cl/search/rows.cl has the kernels. */
#ifndef INDEX_ROWS_H
#define INDEX_ROWS_H

#include "segment.h"

extern const struct operation search_rows_helper, search_sort_helper, search_inspect_helper;

/* The problem of an index's tables, which only their self-test reads. It is NULL for a step of
 * tiling or of a search, whose self-test has launched the same kernel already. */
enum row_work {
    TILING_BITS,
    TILING_BYTES,
    TILING_SIGNS,
    EXTRACTING_BITS,
    GATHERING_ROWS,
    INSPECTING_VECTORS,
    INSPECTING_FOR_COSINE
};
#define ROW_WORK(work) (&(const enum row_work){work})

/* How many rows one launch of `program` may take, in whole groups. */
size_t rows_per_launch(const struct job *job, const struct program *program, size_t count,
                       size_t row_bytes);

static inline size_t groups_for(const struct program *program, size_t items) {
    return divide_up(items, program->geometry.group);
}

/* Each row's number of set bits, in scratch. */
struct view weigh_bits(struct job *job, const struct row_format *format, struct raw_rows raw);

/* Line i becomes the raw row `order[i] - base`, or row i if there is no order. */
void arrange_bits(struct job *job, const struct row_format *format, struct raw_rows raw,
                  struct view order, size_t base, struct packed to);

/* Copies rows side by side, from a segment whose rows are on the job's own device. */
void copy_rows_on_device(struct job *job, const struct row_format *format,
                         const struct segment *segment, struct selection selection,
                         struct raw_rows to);

/* Copies the first bytes of `to.count` rows within the device. Each side has its own pitch. */
void copy_raw_rows(struct job *job, struct raw_rows from, size_t row_bytes, struct raw_rows to);

/* Copies rows side by side to the host, from wherever they are. Blocks. */
void read_rows(struct job *job, const struct row_format *format, const struct segment *segment,
               struct selection selection, char *to);

/* A selection of vectors in host memory. Where that takes a copy, `*copy` is it, for the caller to
 * free. */
struct host_vectors vectors_on_host(struct job *job, const struct row_format *format,
                                    const struct segment *segment, struct selection selection,
                                    void **copy);

/* Gives vectors on the device what only the host can work out: their scales, if `raw` has room for
 * them, and `has_tiny`. */
void send_scales(struct job *job, const struct host_vectors *vectors, struct raw_rows *raw);

/* Whether the device itself can validate these vectors and find their scales. That takes
 * subnormals, elements that are aligned, and fp64 for cosine. If not, they must be copied to the
 * host. */
bool can_inspect_vectors(const struct job *job, const struct row_format *format,
                         struct raw_rows raw);

/* As validate_vectors, for vectors that only the device has. It also fills in their scales, if
 * `raw` has room for them. A message numbers the rows from `first_row`. Blocks. */
bool inspect_vectors(struct job *job, const struct row_format *format, struct raw_rows raw,
                     const char *name, size_t first_row);

/* Gives a segment whose raw rows lie in a caller's buffer its own copy, without scales so far. */
void own_raw_rows(struct job *job, const struct row_format *format, struct segment *segment);

/* Gives a segment its own copy of its rows on the host. */
void own_host_rows(struct job *job, const struct row_format *format, struct segment *segment);

/* One new segment, not yet tiled, with the live rows of several of the job's device. They are on it
 * if all the sources' were, and otherwise on the host. */
struct segment join_segments(struct job *job, const struct row_format *format,
                             const struct segment *sources, size_t count);

/* The same with a selection of each, and with the ids only if `keeps_ids`. */
struct segment join_selections(struct job *job, const struct row_format *format,
                               const struct segment *sources, const struct selection *selections,
                               size_t count, bool keeps_ids);

/* The segment's row numbers, or absent if they are consecutive. It may take scratch. */
struct view numbers_on_device(struct job *job, const struct segment *segment);

/* Brings ranges of a segment's rows to the device in the caller's layout, one after another. It is
 * double-buffered: it fills one buffer while kernels still read the other. Start it out zero. */
struct feed {
    struct feed_slot {
        struct view view;
        size_t bytes;
        size_t fence; /* after which no kernel reads it */
    } slots[2];
    size_t turn;
};

/* The rows last until the next call, or until the job is released to a mark from before this one.
 * They are not copied where the device has them in this form, or can read the host's. */
struct raw_rows feed_rows(struct job *job, struct feed *feed, const struct row_format *format,
                          const struct segment *segment, size_t first, size_t count);

void feed_close(struct feed *feed);

#endif
