/* A warp-specialised epilogue for Hopper, which stores one tile while the next is multiplied.
 *
 * With 1-bit factors, writing C takes as long as computing it. Where sums fit in 16 bits, a whole
 * tile of them fits in local memory. So each consumer warpgroup leaves its accumulators in a
 * staging buffer and goes on, and the epilogue warps take them from there to C:
 *
 *     [ consumer warpgroups ][ producer warp ][ epilogue warps ]     the group's items, in order */
#ifndef IGEMM_ASYNC_EPILOGUE_CL
#define IGEMM_ASYNC_EPILOGUE_CL

#include "igemm/epilogue.cl"
#include "lib/fragment.cl"
#include "lib/hopper_tile.cl"

#define EPILOGUE_ITEMS (GROUP - CONSUMERS - 32)

/* One for each consumer warpgroup. */
struct staging {
    ushort sums[WARPGROUP_ROWS][TILE_N + 8]; /* the padding avoids bank conflicts */
    ulong full, free;                        /* barriers */
};

/* A barrier of the whole group must follow. */
INLINE void open_staging(local struct staging *buffers) {
    if (get_local_id(0) < CONSUMER_WARPGROUPS) {
        open_barrier(LOCAL_ADDRESS(&buffers[get_local_id(0)].full), WARPGROUP_ITEMS);
        open_barrier(LOCAL_ADDRESS(&buffers[get_local_id(0)].free), EPILOGUE_ITEMS);
    }
}

INLINE void fill_staging(local struct staging *staging, const uint sums[ACCUMULATORS],
                         uint tiles_done) {
    uint warp = get_local_id(0) / 32 % (WARPGROUP_ITEMS / 32);
    uint row = warp * FRAGMENT_ROWS + lane_row();
    await_phase(LOCAL_ADDRESS(&staging->free), tiles_done % 2 ^ 1);
    UNROLL
    for (uint i = 0; i < ACCUMULATORS; i += 2)
        *(local uint *)&staging->sums[row + row_offset(i)][column_offset(i) + lane_column()] =
            sums[i + 1] * 65536 + sums[i];
    arrive(LOCAL_ADDRESS(&staging->full));
}

/* The epilogue warps take a buffer's rows in turn. */
#define EPILOGUE_WARPS (EPILOGUE_ITEMS / 32)
#define LANE_COLUMNS (TILE_N / 32)

/* A burst of stores holds up the copies that feed the tensor cores. So a warp rests after each row,
 * to spread a tile's stores over the next tile's steps. A step takes 1,024 cycles. This is four
 * fifths of that, shared among the 43 rows that a warp stores. */
#define ROW_CYCLES_PER_STEP 19

/* A lane's jth column. It has runs of `run` neighbours. */
INLINE uint own_column(uint j, uint run) {
    return (j / run * 32 + own_lane()) * run + j % run;
}

/* `run` is 4 for whole, aligned rows, and else 1. */
INLINE void store_rows(local struct staging *staging, struct result c, struct packed a,
                       struct packed b, uint2 corner, uint tiles_done, uint row_cycles, uint run) {
    uint first_row = bitmill_warp_read(get_local_id(0) / 32, 0) % EPILOGUE_WARPS;
    /* Lane i works out the term of the warp's i-th row, and the others ask it. */
    uint row_terms = row_term(c, a, corner.y + first_row + own_lane() * EPILOGUE_WARPS);
    uint column_terms[LANE_COLUMNS];
    UNROLL
    for (uint j = 0; j < LANE_COLUMNS; j++)
        column_terms[j] = column_term(c, b, corner.x + own_column(j, run));
    int rows = min((int)(a.lines - corner.y), WARPGROUP_ROWS);
    int columns_left = b.lines - corner.x - own_lane();
    global uint *to = c.at + (corner.y + first_row) * c.row_stride + corner.x + own_column(0, run);

    await_phase(LOCAL_ADDRESS(&staging->full), tiles_done % 2);
    uint start = read_clock();
    UNROLL_BY(2)
    for (int row = first_row, i = 0; row < rows; row += EPILOGUE_WARPS, i++) {
        uint own_term = bitmill_warp_read(row_terms, i);
        uint values[LANE_COLUMNS];
        UNROLL
        for (uint j = 0; j < LANE_COLUMNS; j += run) {
            local const ushort *sums = &staging->sums[row][own_column(j, run)];
            if (run == 4)
                vstore4(convert_uint4(*(local const ushort4 *)sums), 0, values + j);
            else
                values[j] = *sums;
        }
        UNROLL
        for (uint j = 0; j < LANE_COLUMNS; j++)
            values[j] = epilogue(c, values[j], own_term, column_terms[j]);
        UNROLL
        for (int j = 0; j < LANE_COLUMNS; j += run) {
            if (run == 4)
                *(global uint4 *)(to + 32 * j) = vload4(0, values + j);
            else if (32 * j < columns_left)
                to[32 * j] = values[j];
        }
        to += EPILOGUE_WARPS * c.row_stride;
        rest_until(start, (i + 1) * row_cycles);
    }
    arrive(LOCAL_ADDRESS(&staging->free));
}

/* `corner` is the buffer's first column and row in C. The group's next tile has `next_steps`. */
INLINE void store_staging(local struct staging *staging, struct result c, struct packed a,
                          struct packed b, uint2 corner, uint tiles_done, uint next_steps) {
    uint row_cycles = next_steps * ROW_CYCLES_PER_STEP;
    if (IS_ALIGNED(c.at, 16) && c.row_stride % 4 == 0 && corner.x + TILE_N <= b.lines)
        store_rows(staging, c, a, b, corner, tiles_done, row_cycles, 4);
    else
        store_rows(staging, c, a, b, corner, tiles_done, row_cycles, 1);
}

#endif
