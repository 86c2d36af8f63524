/* Integer multiplication on tensor cores, from compute capability 8.0. A group owns one tile;
 * lib/mma_tile.cl has the pipeline, which runs on through all the passes. */
#include "igemm/problem.cl"
#include "lib/mma_tile.cl"
#include "lib/tiles.cl"

/* How far copying has come. */
struct copier {
    uint2 pass;
    uint step, passes_left, stage;
};

INLINE void copy_next(struct copier *copier, struct packed a, struct packed b, uint2 corner,
                      uint first_stage) {
    if (copier->passes_left > 0)
        copy_step(copier->stage, a, b, copier->pass, copier->step, corner);
    commit_copies();
    copier->stage = next_stage(copier->stage, first_stage);
    if (copier->passes_left > 0 && ++copier->step == step_count(a)) {
        next_pass(&copier->pass, a, b);
        copier->step = 0;
        copier->passes_left--;
    }
}

INLINE void store_sums(uint sums[WARP_ROWS][WARP_COLUMNS * 4], struct result c, struct packed a,
                       struct packed b, uint2 corner) {
    uint lane = get_local_id(0) % 32, left = corner.x + lane % 4 * 2;
    uint2 column_terms[WARP_COLUMNS];
    UNROLL
    for (uint j = 0; j < WARP_COLUMNS; j++)
        column_terms[j] =
            (uint2)(column_term(c, b, left + 8 * j), column_term(c, b, left + 8 * j + 1));
    bool in_pairs = corner.x + ITEM_N <= b.lines && IS_ALIGNED(c.at, 8) && c.row_stride % 2 == 0;
    UNROLL
    for (uint i = 0; i < 2 * WARP_ROWS; i++) {
        uint row = corner.y + 8 * i + lane / 4, own_term = row_term(c, a, row);
        global uint *to = c.at + row * c.row_stride + left;
        UNROLL
        for (uint j = 0; j < WARP_COLUMNS; j++) {
            const uint *pair = sums[i / 2] + 4 * j + i % 2 * 2;
            uint2 values = ((uint2)(pair[0], pair[1]) << c.shift) + own_term + column_terms[j];
            if (row < a.lines && in_pairs)
                *(global uint2 *)(to + 8 * j) = values;
            if (row < a.lines && !in_pairs && left + 8 * j < b.lines)
                to[8 * j] = values.x;
            if (row < a.lines && !in_pairs && left + 8 * j + 1 < b.lines)
                to[8 * j + 1] = values.y;
        }
    }
}

KERNEL void multiply(PROBLEM) {
    local uchar stages[STAGES * STAGE_BYTES] __attribute__((aligned(128)));
    UNPACK_PROBLEM;
    uint2 corner =
        tile_in_bands(get_group_id(0), DIVIDE_UP(a.lines, TILE_M), DIVIDE_UP(b.lines, TILE_N), 16) *
        (uint2)(TILE_N, TILE_M);
    uint first_stage = LOCAL_ADDRESS(stages), stage = first_stage;
    uint2 pass = first_pass(a, b);
    struct copier copier = {pass, 0, pass_count(a, b), first_stage};
    for (uint ahead = 1; ahead < STAGES; ahead++)
        copy_next(&copier, a, b, corner, first_stage);

    uint sums[WARP_ROWS][WARP_COLUMNS * 4] = {{0}};
    for (uint passes_left = pass_count(a, b); passes_left > 0; passes_left--) {
        for (uint step = 0; step < step_count(a); step++) {
            await_step();
            copy_next(&copier, a, b, corner, first_stage);
            multiply_step(sums, stage);
            stage = next_stage(stage, first_stage);
        }
        if (passes_left > 1 && next_pass(&pass, a, b)) {
            UNROLL
            for (uint i = 0; i < WARP_ROWS * WARP_COLUMNS * 4; i++)
                sums[i % WARP_ROWS][i / WARP_ROWS] *= 2;
        }
    }
    store_sums(sums, c, a, b, corner + warp_corner());
}
