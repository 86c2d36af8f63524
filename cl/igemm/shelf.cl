/* Stores a Hopper product while the next is being computed.
 *
 * With 1-bit factors, writing C takes as long as computing it. Where sums fit in 16 bits, a whole
 * tile of them fits in local memory: each warpgroup leaves its rows on a shelf there and goes on,
 * and the warps after the producer's carry them to C. */
#ifndef IGEMM_SHELF_CL
#define IGEMM_SHELF_CL

#include "igemm/problem.cl"
#include "lib/hopper_tile.cl"

#define SHELVES (CONSUMERS / 128)
#define CARRIERS (GROUP - CONSUMERS - 32)
#define SHELF_PITCH (TILE_N + 8) /* avoids bank conflicts */

struct shelf {
    ushort sums[64][SHELF_PITCH];
    ulong full, free; /* barriers */
};

/* A barrier of the whole group must follow. */
INLINE void open_shelves(local struct shelf *shelves) {
    if (get_local_id(0) < SHELVES) {
        open_barrier(LOCAL_ADDRESS(&shelves[get_local_id(0)].full), 128);
        open_barrier(LOCAL_ADDRESS(&shelves[get_local_id(0)].free), CARRIERS);
    }
}

INLINE void shelve(local struct shelf *shelf, const uint sums[128], uint tiles_done) {
    uint lane = get_local_id(0) % 32, row = get_local_id(0) / 32 % 4 * 16 + lane / 4;
    await_phase(LOCAL_ADDRESS(&shelf->free), tiles_done % 2 ^ 1);
    UNROLL
    for (uint i = 0; i < 128; i += 2)
        *(local uint *)&shelf->sums[row + i / 2 % 2 * 8][i / 4 * 8 + lane % 4 * 2] =
            sums[i + 1] * 65536 + sums[i];
    arrive(LOCAL_ADDRESS(&shelf->full));
}

/* `corner` is the shelf's first column and row. Each warp takes every so many rows. */
INLINE void carry(local struct shelf *shelf, struct result c, struct packed a, struct packed b,
                  uint2 corner, uint tiles_done) {
    const uint warps = CARRIERS / 32;
    uint lane = get_local_id(0) % 32, first = warp_read(get_local_id(0) / 32, 0) % warps;
    uint column_terms[TILE_N / 32], row_terms = row_term(c, a, corner.y + first + lane * warps);
    UNROLL
    for (uint j = 0; j < TILE_N / 32; j++)
        column_terms[j] = column_term(c, b, corner.x + 32 * j + lane);
    int rows = min((int)(a.lines - corner.y), 64), columns = b.lines - corner.x - lane;
    global uint *to = c.at + (corner.y + first) * c.row_stride + corner.x + lane;

    await_phase(LOCAL_ADDRESS(&shelf->full), tiles_done % 2);
    UNROLL_BY(2)
    for (int row = first, turn = 0; row < rows; row += warps, turn++, to += warps * c.row_stride) {
        uint own_term = warp_read(row_terms, turn), values[TILE_N / 32];
        UNROLL
        for (uint j = 0; j < TILE_N / 32; j++)
            values[j] =
                shelf->sums[row][32 * j + lane] * (1u << c.shift) + own_term + column_terms[j];
        UNROLL
        for (int j = 0; j < TILE_N / 32; j++)
            if (32 * j < columns)
                to[32 * j] = values[j];
    }
    arrive(LOCAL_ADDRESS(&shelf->free));
}

#endif
