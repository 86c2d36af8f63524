/* A segment: some of an index's rows, with everything that a search needs of them.
 *
 * A segment is a value that holds references to immutable memory, so indexes share segments by
 * copying and retaining them. Its rows may exist in up to four forms:
 *
 *     block.rows   as given, on the host      unless the device has them
 *     raw          as given, on the device    vectors that fit; bits only until they are tiled
 *     tiled        as scans read them         unless the segment is streamed in every search
 *     spare_rows   as given, on the host      a few MiB of tiled bits, to be read without a launch
 *
 * A row has three addresses. Its number is the name that users know, and never changes. Its ordinal
 * is its place in the segment; numbers rise with ordinals, so either can break a tie. Its position
 * is its place among the tiled rows, which are sorted. */
#ifndef INDEX_SEGMENT_H
#define INDEX_SEGMENT_H

#include "packed.h"
#include "vectors.h"

#include <stdatomic.h>

/* ---- Reference-counted memory, which several indexes can share ---- */

/* The first member of anything that is reference-counted. */
struct shared {
    atomic_size_t references;
    void (*destroy)(struct shared *shared); /* frees the whole object */
};

/* It starts with one reference. The other two ignore NULL. */
void shared_init(struct shared *shared, void (*destroy)(struct shared *));
void shared_retain(struct shared *shared);
void shared_release(struct shared *shared);

/* Zeroed host memory, which lasts as long as `*owner`. NULL on failure. */
void *share_memory(bitmill_error *error, size_t bytes, struct shared **owner);

/* The same for rows that stay on the host, and may be many times the size of its memory. */
void *share_host_rows(bitmill_error *error, size_t bytes, struct shared **owner);

/* The same on the device, not zeroed. */
struct view share_buffer(struct job *job, size_t bytes, struct shared **owner);

/* A place for host memory that is filled in when it is first needed, and is freed with the place.
 */
struct lazy_memory {
    struct shared shared;
    _Atomic(void *) contents;
};

/* NULL on failure. */
struct lazy_memory *lazy_memory_create(bitmill_error *error);

/* ---- What the host knows of some rows: their numbers, their ids, and perhaps their data ---- */

struct row_block {
    size_t count;
    uint64_t first_row;
    const uint64_t *numbers; /* of each row; NULL where they run on from `first_row` */
    const char *rows;        /* any alignment; the ignored bits of a last byte may hold anything */
    size_t pitch;
    const char *id_text; /* NULL without ids */
    const uint64_t
        *id_starts;       /* where each row's id starts in the text; each ends in a zero byte */
    struct shared *owner; /* keeps all of that memory alive; NULL if the caller does */
};

static inline uint64_t number_at(const struct row_block *block, size_t ordinal) {
    return block->numbers ? block->numbers[ordinal] : block->first_row + ordinal;
}

static inline const char *id_at(const struct row_block *block, size_t ordinal) {
    return block->id_text ? block->id_text + block->id_starts[ordinal] : NULL;
}

/* How many of the block's rows have a lower number. */
size_t rows_below(const struct row_block *block, uint64_t number);

/* Some of the block's rows, in the same memory. It takes no reference. */
struct row_block block_slice(const struct row_block *block, size_t first, size_t count);

/* Collects numbers and ids into a block with memory of its own. Announce every row with
 * `labels_expect`, open it, and then append the same rows in the same order. */
struct labels {
    struct row_block block;
    size_t expected, text_bytes;
    uint64_t last_number;
    uint64_t *numbers, *id_starts;
    char *text;
};

void labels_expect(struct labels *labels, uint64_t number, const char *id);
bool labels_open(struct labels *labels, bitmill_error *error);
void labels_append(struct labels *labels, uint64_t number, const char *id);

/* ---- Deleted rows ---- */

/* A mask has a bit for each ordinal, which is set while the row is live: neither deleted nor
 * filtered out. A NULL mask means that all rows are live. Only the call that creates a mask may
 * edit it. */

enum {
    MASK_WORD_BITS = 32
};

struct mask {
    struct shared shared;
    size_t count, live_count;
    struct view on_device; /* absent until mask_upload */
    uint32_t words[];
};

static inline bool is_live(const struct mask *mask, size_t ordinal) {
    return !mask || mask->words[ordinal / MASK_WORD_BITS] >> ordinal % MASK_WORD_BITS & 1;
}

/* A new mask in which no row is live. NULL on failure, as for the next. */
struct mask *mask_of_none(bitmill_error *error, size_t count);

/* A new mask for `count` of the rows, from `first` on, which is a multiple of MASK_WORD_BITS. */
struct mask *mask_copy(bitmill_error *error, const struct mask *mask, size_t first, size_t count);

void mask_set(struct mask *mask, size_t ordinal, bool live);

size_t live_among(const struct mask *mask, size_t first, size_t count);

/* Does nothing for NULL, or for a mask that is on the device already. */
void mask_upload(struct job *job, struct mask *mask);

static inline struct view mask_view(const struct mask *mask) {
    return mask ? mask->on_device : (struct view){0};
}

static inline struct shared *mask_owner(struct mask *mask) {
    return mask ? &mask->shared : NULL;
}

/* ---- Segments ---- */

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
enum ownership {
    OWNED,
    BORROWED,          /* a mapped file's, or a caller's who promised to keep it */
    BORROWED_FOR_CALL, /* a caller's who did not */
};

struct segment {
    struct row_block block; /* whose owner answers for the numbers and ids */
    struct mask *mask;
    struct lazy_memory *id_table; /* for the block's ids, if it has any; see ids.h */
    size_t device;                /* which searches it, by its place in the context */

    enum ownership ownership;
    struct raw_rows raw;
    struct tiled_rows tiled;
    const char *spare_rows; /* side by side; dropped along with the tiles */
    struct shared *rows_owner, *raw_owner, *tiled_owner, *spare_owner;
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

/* What only some searches need of a resident segment. The first that does makes it, and it is freed
 * along with the tiles. */
struct segment_extras {
    _Atomic(void *) host_copy;            /* for searches on the host */
    _Atomic(cl_mem) numbers;              /* for filters, if the row numbers have gaps */
    _Atomic(struct shared *) head_record; /* see heads.h */
    atomic_size_t head_bytes;
};
struct segment_extras *extras_of(const struct segment *segment);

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

#endif
