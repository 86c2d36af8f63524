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

/* An object starts with one reference. shared_retain and shared_release ignore NULL. */
void shared_init(struct shared *shared, void (*destroy)(struct shared *));
void shared_retain(struct shared *shared);
void shared_release(struct shared *shared);

/* Allocates zeroed host memory, which lives as long as `*owner`. Returns NULL on failure. */
void *share_memory(bitmill_error *error, size_t bytes, struct shared **owner);

/* Like share_memory, for rows that stay on the host. Large allocations use a temporary file, so
 * they may exceed the host's memory. */
void *share_host_rows(bitmill_error *error, size_t bytes, struct shared **owner);

/* Like share_memory, for device memory, which is not zeroed. */
struct view share_buffer(struct job *job, size_t bytes, struct shared **owner);

/* A reference-counted pointer to host memory that is built on first use. The last release frees
 * `contents`. */
struct lazy_memory {
    struct shared shared;
    _Atomic(void *) contents;
};

/* NULL on failure. */
struct lazy_memory *lazy_memory_create(bitmill_error *error);

/* ---- Blocks: row numbers, ids and optionally row data, on the host ---- */

struct row_block {
    size_t count;
    uint64_t first_row;
    const uint64_t *numbers; /* NULL if the numbers are consecutive from `first_row` */
    const char *rows;        /* any alignment; the ignored bits of a last byte may hold anything */
    size_t pitch;
    const char *id_text;       /* NULL without ids */
    const uint64_t *id_starts; /* offsets of the zero-terminated ids in `id_text` */
    struct shared *owner;      /* keeps all of that memory alive; NULL if the caller does */
};

static inline uint64_t number_at(const struct row_block *block, size_t ordinal) {
    return block->numbers ? block->numbers[ordinal] : block->first_row + ordinal;
}

static inline const char *id_at(const struct row_block *block, size_t ordinal) {
    return block->id_text ? block->id_text + block->id_starts[ordinal] : NULL;
}

/* How many of the block's rows have a lower number. */
size_t rows_below(const struct row_block *block, uint64_t number);

/* Returns a range of the block's rows, without copying them or retaining their owner. */
struct row_block block_slice(const struct row_block *block, size_t first, size_t count);

/* Builds a block of row numbers and ids in two passes. Call labels_expect for every row, then
 * labels_open to allocate, and then labels_append for the same rows in the same order. */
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

/* Returns a new mask in which no row is live, or NULL on failure. */
struct mask *mask_of_none(bitmill_error *error, size_t count);

/* Returns a copy of `count` bits from `first` on, or NULL on failure. `first` must be a multiple of
 * MASK_WORD_BITS. */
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
    struct view terms;     /* by position; extra per-row values that a metric needs */
    struct view tiles;     /* four words per tile, from which the metric computes its bound */
};

/* Who owns the memory of `block.rows`. */
enum ownership {
    OWNED,
    BORROWED,          /* a mapped file, or a caller who promised to keep it */
    BORROWED_FOR_CALL, /* a caller, who may free it after the call */
};

struct segment {
    struct row_block block; /* its owner keeps the numbers and ids alive */
    struct mask *mask;
    struct lazy_memory *id_table; /* for the block's ids, if it has any; see ids.h */
    size_t device;                /* the position in the context of the device that searches it */

    enum ownership ownership;
    struct raw_rows raw;
    struct tiled_rows tiled;
    const char *spare_rows; /* contiguous; freed with the tiles */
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

/* Data about a resident segment that only some searches need. Each field is made on first use, and
 * freed with the tiles. */
struct segment_extras {
    _Atomic(void *) host_copy;            /* for searches on the host */
    _Atomic(cl_mem) numbers;              /* for filters, if the row numbers have gaps */
    _Atomic(struct shared *) head_record; /* see heads.h */
    atomic_size_t head_bytes;
};
struct segment_extras *extras_of(const struct segment *segment);

struct segment segment_retain(const struct segment *segment);

/* Zeroes the segment, so releasing it again is harmless. */
void segment_release(struct segment *segment);

/* Each releases one form of the rows. */
void drop_host_rows(struct segment *segment);
void drop_raw_rows(struct segment *segment);
void drop_tiled_rows(struct segment *segment);

/* Returns a range of a segment that is not resident. If the segment has a mask, `first` must be a
 * multiple of MASK_WORD_BITS. */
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

/* The device bytes that `count` raw rows take, and their allocation for a new segment. */
size_t raw_bytes(const struct row_format *format, size_t count);
void allocate_raw_rows(struct job *job, const struct row_format *format, struct segment *segment);

#endif
