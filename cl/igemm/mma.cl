/* Integer multiplication on tensor cores, from compute capability 7.5. A group owns one tile;
 * lib/mma_tile.cl has its loop.
 *
 * With SPREAD, A has few rows, spread (see igemm/problem.cl) so that all their planes fit in one
 * tile, and B is read only once. */
#include "igemm/add_slices.cl"
#include "igemm/fragment_stores.cl"
#include "lib/mma_tile.cl"

#ifdef SPREAD
/* Each half of a fragment is one row of A, and its eight rows are that row's planes. */
INLINE void store_spread(uint sums[WARP_ROWS][WARP_SUMS], struct result c, struct packed a,
                         struct packed b, uint2 corner) {
    UNROLL
    for (uint i = 0; i < WARP_ROWS * WARP_SUMS; i++) {
        uint down = i % WARP_ROWS, at = i / WARP_ROWS;
        uint plane = lane_row();
        uint sum = sums[down][at] << plane;
        UNROLL
        for (uint distance = QUAD_LANES; distance < 32; distance *= 2)
            sum += bitmill_warp_swap(sum, distance);
        uint row = corner.y / SPREAD_LINES + (down * FRAGMENT_ROWS + row_offset(at)) / SPREAD_LINES;
        if (plane == 0)
            store_result(c, a, b, row, corner.x + lane_column() + column_offset(at), sum);
    }
}

INLINE struct packed as_stored(struct packed a) {
    a.lines *= SPREAD_LINES;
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
    uint2 corner = tile_corner(OWN_TILE, a.lines, b.lines);
    uint sums[WARP_ROWS][WARP_SUMS] = {{0}};
    struct tile_pass pass = {.planes = first_pass(stored, b), .corner = corner};
    for (uint done = 0; done < pass_count(stored, b); done++) {
        if (done > 0 && next_pass(&pass.planes, stored, b))
            scale_sums(sums, 2);
        multiply_pass(sums, &pipeline, stored, b, pass);
    }
#ifdef SPREAD
    store_spread(sums, c, a, b, corner + warp_corner());
#else
    /* The pipeline is done with its memory once every warp has come this far. */
    local uint *staging = (local uint *)pipeline_stages + get_local_id(0) / 32 * STAGING_WORDS;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (uint i = 0; i < WARP_ROWS; i++)
        store_fragments(sums[i], ITEM_N, staging, c, a, b,
                        corner + warp_corner() + (uint2)(0, FRAGMENT_ROWS * i));
#endif
}
