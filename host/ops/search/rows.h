/* Rows of bits on the device: as the caller laid them out, and as segments of an index. */
#ifndef SEARCH_ROWS_H
#define SEARCH_ROWS_H

#include "packed.h"

#include <bitmill/search.h>

enum {
    TILE_ROWS = 256
};

struct raw_rows {
    struct view view;
    size_t count, stride;
};

/* Some of an index's rows, sorted by weight and then by number. cl/search/problem.cl says why. */
struct segment {
    size_t first_row, row_count;
    struct packed rows; /* without a buffer while it is not on the device */
    struct view row_numbers, tiles;
    uint32_t *tile_weights; /* the lowest in each tile */
};

struct bitmill_index {
    cl_context opencl;
    bitmill_index_args args;
    size_t device_bytes, segment_count, resident_count; /* the first segments stay on the device */
    struct segment segments[];
};

static inline size_t tile_count(const struct segment *segment) {
    return divide_up(segment->row_count, TILE_ROWS);
}

/* The bytes from the start of the first of `count` rows to the end of the last. */
static inline size_t raw_bytes(const bitmill_index_args *args, size_t count, size_t stride) {
    return count ? size_sum(size_product(count - 1, stride), divide_up(args->bits, 8)) : 0;
}

/* Settles a stride that was left 0, and checks it and its operand. */
bool admit_rows(struct job *job, const bitmill_index_args *format, const char *name,
                bitmill_input input, size_t count, const char *stride_name, size_t *stride);

/* Each row's weight, for the caller to free. */
uint32_t *weigh_rows(struct job *job, const bitmill_index_args *format, struct raw_rows raw);

/* The rows in `members` (NULL for 0 to count - 1) in stable order of weight, for the caller to
 * free. */
uint32_t *order_by_weight(struct job *job, const uint32_t *weights, size_t bits,
                          const uint32_t *members, size_t count);

/* Packs the rows that `order` lists, or all in turn if it has no buffer. */
void arrange_rows(struct job *job, const bitmill_index_args *format, struct raw_rows raw,
                  struct view order, struct packed to);

/* Rows [first, first + count) of the index in scratch, from wherever they are. */
struct raw_rows index_rows(struct job *job, const bitmill_index *index, size_t first, size_t count);

size_t segment_bytes(size_t rows, size_t bits);

/* A segment's rows as the caller gave them, with a buffer for the caller to release. */
struct raw_rows fetch_segment(struct job *job, const bitmill_index_args *args,
                              const struct segment *segment);

/* Puts a segment on the device, and releases `raw`. */
void build_segment(struct job *job, const bitmill_index_args *args, struct segment *segment,
                   struct raw_rows raw);
void release_segment(struct segment *segment);

#endif
