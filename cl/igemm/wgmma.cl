/* Integer multiplication on Hopper's tensor cores. One group stays on each compute unit and takes
 * tile after tile, so the copies for the next overlap the stores of the last; lib/hopper_tile.cl
 * has the pipeline. With 1-bit factors, writing C takes as long as computing it. */
#define STAGES 4
#include "igemm/problem.cl"
#include "lib/hopper_tile.cl"

/* A warp passes its sums through local memory, 8 rows by PATCH columns at a time, so that each
 * store covers 32 neighbouring elements however C is aligned. The padding avoids bank conflicts. */
#define PATCH 64
#define PATCH_PITCH (PATCH + 8)

INLINE void store_sums(const uint sums[128], local uint *patch, struct result c, struct packed a,
                       struct packed b, uint2 corner) {
    uint lane = get_local_id(0) % 32, top = corner.y + get_local_id(0) / 32 * 16;
    uint2 row_terms = (uint2)(row_term(c, a, top + lane / 4), row_term(c, a, top + 8 + lane / 4));
    uint column_terms[TILE_N / 32];
    UNROLL
    for (uint j = 0; j < TILE_N / 32; j++)
        column_terms[j] = column_term(c, b, corner.x + 32 * j + lane);
    int rows = a.lines - top, columns = b.lines - corner.x - lane;

    UNROLL
    for (uint piece = 0; piece < 2 * TILE_N / PATCH; piece++) {
        int lower = piece / (TILE_N / PATCH), left = piece % (TILE_N / PATCH) * PATCH;
        UNROLL
        for (uint j = 0; j < PATCH; j += 8) {
            const uint *pair = sums + (left + j) / 2 + 2 * lower;
            *(local uint2 *)(patch + lane / 4 * PATCH_PITCH + j + lane % 4 * 2) =
                (uint2)(pair[0], pair[1]) * (1u << c.shift) + (lower ? row_terms.y : row_terms.x);
        }
        warp_barrier();
        global uint *to = c.at + (top + 8 * lower) * c.row_stride + corner.x + left + lane;
        UNROLL_BY(4)
        for (int row = 0; row < 8; row++, to += c.row_stride) {
            UNROLL
            for (int j = 0; j < PATCH; j += 32) {
                uint value = patch[row * PATCH_PITCH + j + lane] + column_terms[(left + j) / 32];
                if (8 * lower + row < rows && left + j < columns)
                    to[j] = value;
            }
        }
        warp_barrier();
    }
}

KERNEL void multiply(PROBLEM) {
    local uint patches[CONSUMERS / 32][8 * PATCH_PITCH] __attribute__((aligned(8)));
    DECLARE_RING(ring);
    UNPACK_PROBLEM;
    if (is_consumer()) {
        uint sums[128] = {0};
        FOR_TILES(corner, a, b) {
            uint2 pass = first_pass(a, b);
            for (uint done = 0; done < pass_count(a, b); done++) {
                if (done > 0 && next_pass(&pass, a, b)) {
                    UNROLL
                    for (uint i = 0; i < 128; i++)
                        sums[i] *= 2;
                }
                for (uint block = 0; block < block_count(a); block++)
                    consume_block(&ring, sums, block_width(a, block), done > 0 || block > 0);
            }
            store_sums(sums, patches[get_local_id(0) / 32], c, a, b, corner);
        }
    } else if (is_producer()) {
        FOR_TILES(corner, a, b) {
            uint2 pass = first_pass(a, b);
            for (uint done = 0; done < pass_count(a, b); done++, next_pass(&pass, a, b))
                for (uint block = 0; block < block_count(a); block++)
                    produce_block(&ring, a, b, pass, block, corner, true);
        }
    }
}
