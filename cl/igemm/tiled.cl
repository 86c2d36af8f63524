/* Integer multiplication for any GPU. A group owns one tile; lib/dot_tile.cl has its loop. */
#include "igemm/add_slices.cl"
#include "igemm/epilogue.cl"
#include "lib/dot_tile.cl"
#include "lib/tiles.cl"

KERNEL void multiply(PROBLEM) {
    local uint4 stage[STAGE_CHUNKS];
    UNPACK_PROBLEM;
    uint2 corner = tile_corner(OWN_TILE, a.lines, b.lines);
    uint2 planes = first_pass(a, b);
    uint sums[ITEM_M][ITEM_N];
    clear_sums(sums);
    for (uint done = 0; done < pass_count(a, b); done++) {
        if (done > 0 && next_pass(&planes, a, b))
            scale_sums(sums, 2);
        multiply_pass(sums, stage, a, b, (struct tile_pass){.planes = planes, .corner = corner});
    }
    UNROLL
    for (uint i = 0; i < ITEM_M; i++) {
        UNROLL
        for (uint j = 0; j < ITEM_N; j++)
            store_result(c, a, b, corner.y + item_row(i), corner.x + item_column(j), sums[i][j]);
    }
}
