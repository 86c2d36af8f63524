/* Integer multiplication on tensor cores, from compute capability 8.0. A group owns one tile;
 * lib/mma_tile.cl has the pipeline.
 *
 * With SPREAD, A has few rows, spread as in igemm/thin.cl so that all their planes fit in one tile,
 * and B is read only once. */
#include "igemm/patch.cl"
#include "lib/mma_tile.cl"

#ifdef SPREAD
/* The eight rows of a fragment are the planes of one row of A, four lanes apart. */
INLINE void store_spread(uint sums[WARP_ROWS][WARP_COLUMNS * 4], struct result c, struct packed a,
                         struct packed b, uint2 corner) {
    uint lane = get_local_id(0) % 32;
    UNROLL
    for (uint i = 0; i < WARP_ROWS * WARP_COLUMNS * 4; i++) {
        uint tile = i % WARP_ROWS, at = i / WARP_ROWS, sum = sums[tile][at] << lane / 4;
        UNROLL
        for (uint distance = 4; distance < 32; distance *= 2)
            sum += warp_swap(sum, distance);
        if (lane < 4)
            store_result(c, a, b, corner.y / 8 + 2 * tile + at / 2 % 2,
                         corner.x + at / 4 * 8 + lane * 2 + at % 2, sum);
    }
}

INLINE struct packed as_stored(struct packed a) {
    a.lines *= 8;
    a.planes = 1;
    return a;
}
#else
INLINE struct packed as_stored(struct packed a) {
    return a;
}
#endif

KERNEL void multiply(PROBLEM) {
    DECLARE_PIPELINE(pipeline);
    UNPACK_PROBLEM;
    const struct packed stored = as_stored(a);
    uint2 corner = tile_corner(get_group_id(0), a.lines, b.lines);
    uint sums[WARP_ROWS][WARP_COLUMNS * 4] = {{0}};
    pipeline.planes = first_pass(stored, b);
    for (uint done = 0; done < pass_count(stored, b); done++) {
        if (done > 0 && next_pass(&pipeline.planes, stored, b)) {
            UNROLL
            for (uint i = 0; i < WARP_ROWS * WARP_COLUMNS * 4; i++)
                sums[i % WARP_ROWS][i / WARP_ROWS] *= 2;
        }
        FOR_STEPS(stage, pipeline, stored, b, corner)
            multiply_step(sums, stage);
    }
#ifdef SPREAD
    store_spread(sums, c, a, b, corner + warp_corner());
#else
    local uint *patch = (local uint *)pipeline_stages + get_local_id(0) / 32 * PATCH_WORDS;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (uint i = 0; i < WARP_ROWS; i++)
        store_through_patch(sums[i], ITEM_N, patch, c, a, b,
                            corner + warp_corner() + (uint2)(0, 16 * i));
#endif
}
