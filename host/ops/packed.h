/* Packed matrices on the host's side. cl/lib/packed.cl describes the layout. */
#ifndef PACKED_H
#define PACKED_H

#include "operands.h"

enum {
    GROUP_LINES = 8,
    PANEL_LINES = 256,
    BLOCK_CHUNKS = 8,
    CHUNK_BYTES = 16
};

/* Kernels number lines, chunks and terms in 32 bits. */
#define MOST_LINES ((size_t)1 << 30)

struct packed {
    struct view data, sums;
    size_t groups, first_group, lines, planes, chunks;
};

#define PACKED(p)                                                                                  \
    VIEW((p).data), VIEW((p).sums), U32((p).groups), U32((p).first_group), U32((p).lines),         \
        U32((p).planes), U32((p).chunks)

/* The shape of a matrix whose lines have `line_bytes` in each plane. No memory is allocated. */
static inline struct packed packed_shape(size_t lines, size_t planes, size_t line_bytes) {
    return (struct packed){.groups = divide_up(lines, GROUP_LINES),
                           .lines = lines,
                           .planes = planes,
                           .chunks = 2 * larger(divide_up(line_bytes, (size_t)2 * CHUNK_BYTES), 1)};
}

static inline size_t packed_line_bytes(struct packed matrix) {
    return matrix.planes * matrix.chunks * CHUNK_BYTES;
}

static inline size_t packed_data_bytes(struct packed matrix) {
    return size_product(matrix.groups * GROUP_LINES, packed_line_bytes(matrix));
}

static inline size_t packed_sums_bytes(struct packed matrix) {
    return matrix.groups * GROUP_LINES * sizeof(uint32_t);
}

/* Data and sums together, as packed_place lays them out. */
static inline size_t packed_bytes(struct packed matrix) {
    return size_sum(packed_data_bytes(matrix), packed_sums_bytes(matrix));
}

static inline struct packed packed_place(struct packed matrix, struct view memory) {
    matrix.data = memory;
    matrix.sums = view_at(memory, packed_data_bytes(matrix));
    return matrix;
}

/* Up to `count` lines from `first`, which is a multiple of GROUP_LINES. */
static inline struct packed packed_lines(struct packed matrix, size_t first, size_t count) {
    matrix.first_group += first / GROUP_LINES;
    matrix.sums = view_at(matrix.sums, first * sizeof(uint32_t));
    matrix.lines = smaller(count, matrix.lines - first);
    return matrix;
}

/* Rounds `lines` down to a size at which a matrix can be cut without any piece straddling two
 * panels: whole panels, or a power of two line groups. */
static inline size_t aligned_lines(size_t lines) {
    size_t unit = PANEL_LINES;
    while (unit > GROUP_LINES && unit > lines)
        unit /= 2;
    return larger(lines / unit, 1) * unit;
}

/* How many of `lines` to take at a time so that they fit in `room`, in pieces that are as equal as
 * possible. */
static inline size_t lines_at_a_time(size_t lines, size_t line_bytes, size_t room) {
    size_t fit = room / larger(line_bytes, 1);
    if (round_up(lines, GROUP_LINES) <= fit)
        return round_up(larger(lines, 1), GROUP_LINES);
    fit = aligned_lines(fit);
    return fit < PANEL_LINES ? fit : round_up(divide_up(lines, divide_up(lines, fit)), PANEL_LINES);
}

/* A persistent kernel fills the device once; any other gets a group for each tile. */
static inline size_t groups_for_tiles(const struct job *job, const struct program *program,
                                      size_t tiles) {
    return program->variant->persistent ? smaller(tiles, resident_groups(job, program)) : tiles;
}

#endif
