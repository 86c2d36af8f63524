/* How a warp stores a tensor-core product's accumulators in C, through igemm/epilogue.cl.
 *
 * A lane's accumulators are scattered (see lib/fragment.cl). So the warp passes them through a
 * staging buffer in local memory, 8 rows by STAGING_COLUMNS at a time. Each store then covers 32
 * neighbouring elements, however C is aligned. */
#ifndef IGEMM_FRAGMENT_STORES_CL
#define IGEMM_FRAGMENT_STORES_CL

#include "igemm/epilogue.cl"
#include "lib/fragment.cl"

#include <bitmill/reduce.cl>

#define STAGING_COLUMNS 64
#define STAGING_PITCH (STAGING_COLUMNS + 8) /* avoids bank conflicts */
#define STAGING_WORDS (HALF_ROWS * STAGING_PITCH)

/* Stores a row of fragments that is `width` columns wide. `corner` is its first column and row.
 * A lane holds few rows before the staging, and few columns after it. So the column terms are left
 * out of the epilogue, and added afterwards. */
INLINE void store_fragments(const uint *sums, uint width, local uint *staging, struct result c,
                            struct packed a, struct packed b, uint2 corner) {
    uint lane = own_lane();
    uint2 row_terms = (uint2)(row_term(c, a, corner.y + lane_row()),
                              row_term(c, a, corner.y + HALF_ROWS + lane_row()));
    uint column_terms[TILE_N / 32];
    UNROLL
    for (uint j = 0; j < width / 32; j++)
        column_terms[j] = column_term(c, b, corner.x + 32 * j + lane);
    int rows_left = a.lines - corner.y;
    int columns_left = b.lines - corner.x - lane;

    const uint pieces_across = width / STAGING_COLUMNS;
    UNROLL
    for (uint piece = 0; piece < 2 * pieces_across; piece++) {
        int lower = piece / pieces_across;
        int top = lower * HALF_ROWS;
        int left = piece % pieces_across * STAGING_COLUMNS;
        UNROLL
        for (uint j = 0; j < STAGING_COLUMNS; j += FRAGMENT_COLUMNS) {
            const uint *pair = sums + pair_in((left + j) / FRAGMENT_COLUMNS, lower);
            *(local uint2 *)(staging + lane_row() * STAGING_PITCH + j + lane_column()) =
                epilogue2(c, (uint2)(pair[0], pair[1]), lower ? row_terms.y : row_terms.x, 0);
        }
        bitmill_warp_barrier();
        global uint *to = c.at + (corner.y + top) * c.row_stride + corner.x + left + lane;
        UNROLL_BY(4)
        for (int row = 0; row < HALF_ROWS; row++, to += c.row_stride) {
            UNROLL
            for (int j = 0; j < STAGING_COLUMNS; j += 32) {
                uint staged = staging[row * STAGING_PITCH + j + lane];
                uint value = staged + column_terms[(left + j) / 32];
                if (top + row < rows_left && left + j < columns_left)
                    to[j] = value;
            }
        }
        bitmill_warp_barrier();
    }
}

/* Where lane i holds a value for column i, those of this lane's pair in the fragment at `left`. */
INLINE uint2 read_pair(uint values, uint left) {
    return (uint2)(bitmill_warp_read(values, left + lane_column()),
                   bitmill_warp_read(values, left + lane_column() + 1));
}

/* Stores the first `count` of two elements, in one access if they lie side by side and aligned. */
INLINE void store_pair(global uint *to, ulong stride, uint2 pair, int count, bool together) {
    bool at_once = together && count >= 2;
    if (at_once)
        *(global uint2 *)to = pair;
    if (!at_once && count >= 1)
        to[0] = pair.x;
    if (!at_once && count >= 2)
        to[stride] = pair.y;
}

/* Stores TILE_N columns with any strides, and no staging. Each access fills whole 32-byte sectors
 * if C is aligned: a quad holds eight neighbours in a row, and eight lanes do in a column. */
INLINE void store_directly(const uint *sums, struct result c, struct packed a, struct packed b,
                           uint2 corner) {
    uint row = corner.y + lane_row(), left = corner.x + lane_column();
    uint2 row_terms = (uint2)(row_term(c, a, row), row_term(c, a, row + HALF_ROWS));
    uint column_terms[TILE_N / 32];
    UNROLL
    for (uint j = 0; j < TILE_N / 32; j++)
        column_terms[j] = column_term(c, b, corner.x + 32 * j + own_lane());
    int rows_left = a.lines - row, columns_left = b.lines - left;
    global uint *first = c.at + row * c.row_stride + left * c.column_stride;
    bool together = c.column_stride == 1 && IS_ALIGNED(first, 8);

    UNROLL
    for (int column = 0; column < TILE_N; column += FRAGMENT_COLUMNS) {
        uint2 terms = read_pair(column_terms[column / 32], column % 32);
        UNROLL
        for (int lower = 0; lower < 2; lower++) {
            uint2 pair = vload2(0, sums + pair_in(column / FRAGMENT_COLUMNS, lower));
            pair = epilogue2(c, pair, lower ? row_terms.y : row_terms.x, terms);
            store_pair(first + lower * HALF_ROWS * c.row_stride + column * c.column_stride,
                       c.column_stride, pair,
                       lower * HALF_ROWS < rows_left ? columns_left - column : 0, together);
        }
    }
}

/* For TILE_N columns of spread planes. Each half of a fragment is one row of A, and its eight rows
 * are that row's planes. `corner` counts spread lines. */
INLINE void store_spread_fragments(const uint *sums, struct result c, struct packed a,
                                   struct packed b, uint2 corner) {
    /* Of each eight totals, the lanes of plane i keep the ith, so that all have one to store. */
    uint plane = lane_row(), row = (corner.y + row_offset(plane)) / SPREAD_LINES;
    uint left = corner.x + lane_column() + column_offset(plane);
    uint own_row_term = row_term(c, a, row), column_terms[TILE_N / 2 / SPREAD_LINES];
    UNROLL
    for (uint j = 0; j < TILE_N / 2 / SPREAD_LINES; j++)
        column_terms[j] = column_term(c, b, left + column_offset(SPREAD_LINES * j));
    UNROLL
    for (uint j = 0; j < TILE_N / 2 / SPREAD_LINES; j++) {
        uint parts[SPREAD_LINES];
        UNROLL
        for (uint i = 0; i < SPREAD_LINES; i++)
            parts[i] = sums[SPREAD_LINES * j + i] << plane;
        /* Two lanes at a time halve what they hold: each adds the other's share of its own half. */
        UNROLL
        for (uint count = SPREAD_LINES / 2; count > 0; count /= 2) {
            UNROLL
            for (uint i = 0; i < count; i++) {
                uint own = plane & count ? parts[count + i] : parts[i];
                uint other = plane & count ? parts[i] : parts[count + i];
                parts[i] = own + bitmill_warp_swap(other, count * QUAD_LANES);
            }
        }
        uint column = left + column_offset(SPREAD_LINES * j);
        if (row < a.lines && column < b.lines)
            c.at[row * c.row_stride + column * c.column_stride] =
                epilogue(c, parts[0], own_row_term, column_terms[j]);
    }
}

#endif
