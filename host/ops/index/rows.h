/* Moving rows: between the host and the device, between the caller's layout and the packed one, and
 * from several segments into one. cl/search/rows.cl has the kernels. */
#ifndef INDEX_ROWS_H
#define INDEX_ROWS_H

#include "segment.h"

extern const struct operation search_rows_helper, search_sort_helper, search_inspect_helper;

/* The `problem` argument for the index's helper kernels, which only selects their self-test. Pass
 * NULL from a step of tiling or searching whose self-test has already launched the same kernel. */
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

/* Counts the set bits of each row, into scratch memory. */
struct view weigh_bits(struct job *job, const struct row_format *format, struct raw_rows raw);

/* Packs raw row `order[i] - base` into line i of `to`. Without `order`, it packs raw row i. */
void arrange_bits(struct job *job, const struct row_format *format, struct raw_rows raw,
                  struct view order, size_t base, struct packed to);

/* Copies the selected rows contiguously. The segment's rows must be on the job's device. */
void copy_rows_on_device(struct job *job, const struct row_format *format,
                         const struct segment *segment, struct selection selection,
                         struct raw_rows to);

/* Copies the first `row_bytes` bytes of `to.count` rows within the device. `from` and `to` may
 * differ in pitch. */
void copy_raw_rows(struct job *job, struct raw_rows from, size_t row_bytes, struct raw_rows to);

/* Copies the selected rows contiguously to the host, from wherever they are stored. Blocks. */
void read_rows(struct job *job, const struct row_format *format, const struct segment *segment,
               struct selection selection, char *to);

/* Returns the selected vectors in host memory. If they had to be copied, the caller frees
 * `*copy`. */
struct host_vectors vectors_on_host(struct job *job, const struct row_format *format,
                                    const struct segment *segment, struct selection selection,
                                    void **copy);

/* Completes vectors on the device with values that the host computes: `has_tiny`, and their scales
 * if `raw` has memory for them. */
void send_scales(struct job *job, const struct host_vectors *vectors, struct raw_rows *raw);

/* Whether the device can validate these vectors and compute their scales. That needs subnormals,
 * aligned elements, and fp64 for cosine. Otherwise the vectors must be copied to the host. */
bool can_inspect_vectors(const struct job *job, const struct row_format *format,
                         struct raw_rows raw);

/* Like validate_vectors, for vectors that are only on the device. Also computes their scales, if
 * `raw` has memory for them. Messages number the rows from `first_row`. Blocks. */
bool inspect_vectors(struct job *job, const struct row_format *format, struct raw_rows raw,
                     const char *name, size_t first_row);

/* Copies a segment's raw rows out of the caller's buffer. Does not compute their scales. */
void own_raw_rows(struct job *job, const struct row_format *format, struct segment *segment);

/* Copies a segment's rows into host memory that the segment owns. */
void own_host_rows(struct job *job, const struct row_format *format, struct segment *segment);

/* Joins the live rows of segments of the job's device into a new, untiled segment. Its rows are on
 * the device if those of all sources are, and otherwise on the host. */
struct segment join_segments(struct job *job, const struct row_format *format,
                             const struct segment *sources, size_t count);

/* Like join_segments, for a selection from each source. Copies the ids only if `keeps_ids`. */
struct segment join_selections(struct job *job, const struct row_format *format,
                               const struct segment *sources, const struct selection *selections,
                               size_t count, bool keeps_ids);

/* Returns the segment's row numbers on the device, or an absent view if they are consecutive. The
 * view may be in scratch memory. */
struct view numbers_on_device(struct job *job, const struct segment *segment);

/* Uploads successive ranges of a segment's rows, in the caller's layout. It fills one buffer while
 * kernels still read the other. Initialise a feed to zero. */
struct feed {
    struct feed_slot {
        struct view view;
        size_t bytes;
        size_t fence; /* no kernel reads the buffer after this fence */
    } slots[2];
    size_t turn;
};

/* The returned rows are valid until the next call, or until job_release to a mark from before this
 * call. Nothing is copied if the device has the raw rows, or can read the host's rows in place. */
struct raw_rows feed_rows(struct job *job, struct feed *feed, const struct row_format *format,
                          const struct segment *segment, size_t first, size_t count);

void feed_close(struct feed *feed);

#endif
