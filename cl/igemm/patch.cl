/* Stores a tensor-core product. A warp passes its sums through local memory, 8 rows by PATCH
 * columns at a time, so that each store covers 32 neighbouring elements however C is aligned. */
#ifndef IGEMM_PATCH_CL
#define IGEMM_PATCH_CL

#include "igemm/problem.cl"
#include "lib/team.cl"

#define PATCH 64
#define PATCH_PITCH (PATCH + 8) /* avoids bank conflicts */
#define PATCH_WORDS (8 * PATCH_PITCH)

/* Takes `width` columns of 16 x 8 tiles (see lib/mma.cl), whose first column and row
 * are `corner`. */
INLINE void store_through_patch(const uint *sums, uint width, local uint *patch, struct result c,
                                struct packed a, struct packed b, uint2 corner) {
    uint lane = get_local_id(0) % 32, column_terms[TILE_N / 32];
    uint2 row_terms =
        (uint2)(row_term(c, a, corner.y + lane / 4), row_term(c, a, corner.y + 8 + lane / 4));
    UNROLL
    for (uint j = 0; j < width / 32; j++)
        column_terms[j] = column_term(c, b, corner.x + 32 * j + lane);
    int rows = a.lines - corner.y, columns = b.lines - corner.x - lane;

    UNROLL
    for (uint piece = 0; piece < 2 * width / PATCH; piece++) {
        int lower = piece / (width / PATCH), left = piece % (width / PATCH) * PATCH;
        UNROLL
        for (uint j = 0; j < PATCH; j += 8) {
            const uint *pair = sums + (left + j) / 2 + 2 * lower;
            *(local uint2 *)(patch + lane / 4 * PATCH_PITCH + j + lane % 4 * 2) =
                (uint2)(pair[0], pair[1]) * (1u << c.shift) + (lower ? row_terms.y : row_terms.x);
        }
        warp_barrier();
        global uint *to = c.at + (corner.y + 8 * lower) * c.row_stride + corner.x + left + lane;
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

#endif
