/* A segment: some of an index's rows, with all that a search needs of them.
 *
 * It is a value that holds references to memory which never changes, so indexes share segments by
 * copying and retaining them. Its rows may lie in up to three forms:
 *
 *     block.rows   as given, on the host      unless the device has them
 *     raw          as given, on the device    vectors that fit; bits only until they are tiled
 *     tiled        as scans read them         unless the segment streams in every search */
#ifndef INDEX_SEGMENT_H
#define INDEX_SEGMENT_H

#include "block.h"
#include "format.h"
#include "mask.h"
#include "packed.h"
#include "search/vectors/elements.h"

enum {
    TILE_ROWS = PANEL_LINES
};

/* Rows in the caller's layout, on the device. */
struct raw_rows {
    struct view view;
    size_t count, pitch;
    struct view scales; /* for cosine: a struct scale for each */
    bool has_tiny;      /* the device could get a score wrong, by flushing a subnormal */
};

static inline struct raw_rows raw_slice(struct raw_rows raw, size_t first, size_t count) {
    return (struct raw_rows){.view = view_at(raw.view, first * raw.pitch),
                             .count = count,
                             .pitch = raw.pitch,
                             .has_tiny = raw.has_tiny,
                             .scales = view_at(raw.scales, first * sizeof(struct scale))};
}

/* Live rows that were sorted so that neighbours are alike, and packed (cl/lib/packed.cl). A row's
 * place in that order is its position. */
struct tiled_rows {
    struct packed packed;
    struct view ordinals;  /* by position */
    struct view positions; /* by ordinal, for reading rows of bits back */
    struct view terms;     /* by position, for metrics that need more than a sum of each row */
    struct view tiles;     /* four words for each, from which the metric finds its bound */
};

/* Whose memory `block.rows` is. */
enum tenure {
    OWNED,
    LENT,          /* a mapped file's, or a caller's who promised to keep it */
    LENT_FOR_CALL, /* a caller's who did not */
};

struct segment {
    struct row_block block; /* whose owner answers for the numbers and ids */
    struct mask *mask;
    size_t device; /* which searches it, by its place in the context */

    enum tenure tenure;
    struct raw_rows raw;
    struct tiled_rows tiled;
    struct shared *rows_owner, *raw_owner, *tiled_owner;
};

/* A range of ordinals, or a list of `count` of them. */
struct selection {
    size_t first, count;
    const uint32_t *ordinals;
};

static inline size_t live_rows(const struct segment *segment) {
    return segment->mask ? segment->mask->live_count : segment->block.count;
}

static inline bool is_resident(const struct segment *segment) {
    return segment->tiled_owner != NULL;
}

static inline size_t tile_count(const struct tiled_rows *tiled) {
    return divide_up(tiled->packed.lines, TILE_ROWS);
}

struct segment segment_retain(const struct segment *segment);

/* Leaves it zero, which may be released again. */
void segment_release(struct segment *segment);

/* Each gives up one form of the rows. */
void drop_host_rows(struct segment *segment);
void drop_raw_rows(struct segment *segment);
void drop_tiled_rows(struct segment *segment);

/* Part of a segment that is not resident. With a mask, `first` is a multiple of MASK_WORD_BITS. */
struct segment segment_slice(struct job *job, const struct segment *segment, size_t first,
                             size_t count);

static inline bool has_scales(const struct row_format *format) {
    return format->metric == BITMILL_COSINE;
}

static inline struct host_vectors block_vectors(const struct row_format *format,
                                                const struct row_block *block) {
    return (struct host_vectors){
        .format = *format, .at = block->rows, .count = block->count, .pitch = block->pitch};
}

/* The device memory of `count` raw rows, and that memory as a new segment's own. */
size_t raw_bytes(const struct row_format *format, size_t count);
void allocate_raw_rows(struct job *job, const struct row_format *format, struct segment *segment);

/* Copies rows side by side to the host, from wherever they are. Blocks. */
void read_rows(struct job *job, const struct row_format *format, const struct segment *segment,
               struct selection selection, char *to);

/* The same to the device, from a segment whose rows are on the job's own. */
void copy_rows_on_device(struct job *job, const struct row_format *format,
                         const struct segment *segment, struct selection selection,
                         struct raw_rows to);

/* A selection of vectors in host memory. Where that takes a copy, `*copy` is it, for the caller to
 * free. */
struct host_vectors vectors_on_host(struct job *job, const struct row_format *format,
                                    const struct segment *segment, struct selection selection,
                                    void **copy);

/* Gives vectors on the device what only the host can work out: their scales, if `raw` has room for
 * them, and `has_tiny`. */
void send_survey(struct job *job, const struct host_vectors *vectors, struct raw_rows *raw);

/* Gives a segment its own copy of its rows on the host. */
void own_host_rows(struct job *job, const struct row_format *format, struct segment *segment);

/* One new segment, not yet tiled, with the live rows of several of the job's device. They are on it
 * if all the sources' were, and otherwise on the host. */
struct segment join_segments(struct job *job, const struct row_format *format,
                             const struct segment *sources, size_t count, bool keeps_ids);

#endif
