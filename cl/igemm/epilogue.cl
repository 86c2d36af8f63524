/* The epilogue of a tensor-core product: from a warp's accumulators to C.
 *
 * A lane's accumulators are scattered (see lib/fragment.cl). So the warp passes them through a
 * staging buffer in local memory, 8 rows by STAGING_COLUMNS at a time. Each store then covers 32
 * neighbouring elements, however C is aligned. */
#ifndef IGEMM_EPILOGUE_CL
#define IGEMM_EPILOGUE_CL

#include "igemm/problem.cl"
#include "lib/fragment.cl"
#include "lib/team.cl"

#define STAGING_COLUMNS 64
#define STAGING_PITCH (STAGING_COLUMNS + 8) /* avoids bank conflicts */
#define STAGING_WORDS (HALF_ROWS * STAGING_PITCH)

/* Stores a row of fragments that is `width` columns wide. `corner` is its first column and row. */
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
                (uint2)(pair[0], pair[1]) * (1u << c.shift) + (lower ? row_terms.y : row_terms.x);
        }
        warp_barrier();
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
        warp_barrier();
    }
}

/* The same for TILE_N columns, with any strides and no staging. It is at its best where C is
 * transposed, since eight lanes then hold neighbouring elements. */
INLINE void store_directly(const uint *sums, struct result c, struct packed a, struct packed b,
                           uint2 corner) {
    uint row = corner.y + lane_row(), left = corner.x + lane_column();
    uint2 row_terms = (uint2)(row_term(c, a, row), row_term(c, a, row + HALF_ROWS));
    int rows_left = a.lines - row, columns_left = b.lines - left;
    global uint *first = c.at + row * c.row_stride + left * c.column_stride;
    UNROLL
    for (int piece = 0; piece < TILE_N; piece += 32) {
        uint column_terms = column_term(c, b, corner.x + piece + own_lane());
        UNROLL
        for (uint nth = piece / QUAD_LANES; nth < (piece + 32) / QUAD_LANES; nth++) {
            int column = column_offset(nth_in_row(nth, 0));
            uint2 pair = (uint2)(sums[nth_in_row(nth, 0)], sums[nth_in_row(nth, 1)]);
            pair = (pair << c.shift) + row_terms +
                   warp_read(column_terms, column - piece + lane_column());
            global uint *to = first + column * c.column_stride;
            if (column < columns_left && rows_left > 0)
                to[0] = pair.x;
            if (column < columns_left && rows_left > HALF_ROWS)
                to[HALF_ROWS * c.row_stride] = pair.y;
        }
    }
}

/* For a row of fragments of spread planes. Each half of it is one row of A, and its eight rows are
 * that row's planes. `corner` counts spread lines. */
INLINE void store_spread_fragments(const uint *sums, uint width, struct result c, struct packed a,
                                   struct packed b, uint2 corner) {
    uint plane = lane_row();
    UNROLL
    for (uint first = 0; first < width / 2; first += SPREAD_LINES) {
        /* Of eight totals, the lanes of plane i keep the ith, so that all have one to store. */
        uint kept = 0;
        UNROLL
        for (uint i = 0; i < SPREAD_LINES; i++) {
            uint sum = sums[first + i] << plane;
            UNROLL
            for (uint distance = QUAD_LANES; distance < 32; distance *= 2)
                sum += warp_swap(sum, distance);
            kept = i == plane ? sum : kept;
        }
        store_result(c, a, b, (corner.y + row_offset(plane)) / SPREAD_LINES,
                     corner.x + lane_column() + column_offset(first + plane), kept);
    }
}

#endif
