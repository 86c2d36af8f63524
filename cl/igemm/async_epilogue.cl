/* A warp-specialised epilogue for Hopper, which stores one tile while the next is multiplied.
 *
 * With 1-bit factors, writing C takes as long as computing it. Where sums fit in 16 bits, a whole
 * tile of them fits in local memory. So each consumer warpgroup leaves its accumulators in a
 * staging buffer and goes on, and the epilogue warps take them from there to C:
 *
 *     [ consumer warpgroups ][ producer warp ][ epilogue warps ]     the group's items, in order */
#ifndef IGEMM_ASYNC_EPILOGUE_CL
#define IGEMM_ASYNC_EPILOGUE_CL

#include "igemm/problem.cl"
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

/* `corner` is the buffer's first column and row in C. The epilogue warps take its rows in turn. */
INLINE void store_staging(local struct staging *staging, struct result c, struct packed a,
                          struct packed b, uint2 corner, uint tiles_done) {
    const uint warps = EPILOGUE_ITEMS / 32;
    uint lane = own_lane();
    uint first_row = warp_read(get_local_id(0) / 32, 0) % warps;
    /* Lane i works out the term of the warp's i-th row, and the others ask it. */
    uint row_terms = row_term(c, a, corner.y + first_row + lane * warps);
    uint column_terms[TILE_N / 32];
    UNROLL
    for (uint j = 0; j < TILE_N / 32; j++)
        column_terms[j] = column_term(c, b, corner.x + 32 * j + lane);
    int rows = min((int)(a.lines - corner.y), WARPGROUP_ROWS);
    int columns_left = b.lines - corner.x - lane;
    global uint *to = c.at + (corner.y + first_row) * c.row_stride + corner.x + lane;

    await_phase(LOCAL_ADDRESS(&staging->full), tiles_done % 2);
    UNROLL_BY(2)
    for (int row = first_row, i = 0; row < rows; row += warps, i++, to += warps * c.row_stride) {
        uint own_term = warp_read(row_terms, i);
        uint values[TILE_N / 32];
        UNROLL
        for (uint j = 0; j < TILE_N / 32; j++)
            values[j] =
                staging->sums[row][32 * j + lane] * (1u << c.shift) + own_term + column_terms[j];
        UNROLL
        for (int j = 0; j < TILE_N / 32; j++)
            if (32 * j < columns_left)
                to[32 * j] = values[j];
    }
    arrive(LOCAL_ADDRESS(&staging->free));
}

#endif
