/* Split SGEMM from compute capability 8.0 (see sgemm/split.cl and lib/mma_tile.cl). A group owns
 * one tile, and a step is eight terms: two chunks of high parts and two of low. */
#include "lib/mma_tile.cl"
#include "sgemm/split.cl"

INLINE void add_product(float sums[FRAGMENT_SUMS], uint4 a_high, uint4 a_low, uint2 b_high,
                        uint2 b_low) {
    float recent[FRAGMENT_SUMS] = {0};
    mma_tf32(recent, a_low, b_high);
    mma_tf32(recent, a_high, b_low);
    mma_tf32(recent, a_high, b_high);
    UNROLL
    for (uint i = 0; i < FRAGMENT_SUMS; i++)
        sums[i] += recent[i];
}

INLINE void multiply_parts(float sums[WARP_ROWS][WARP_SUMS], uint stage) {
    uint4 a_high[WARP_ROWS], a_low[WARP_ROWS];
    UNROLL
    for (uint i = 0; i < WARP_ROWS; i++) {
        a_high[i] = load_a(stage, 0, i);
        a_low[i] = load_a(stage, 2, i);
    }
    UNROLL
    for (uint j = 0; j < WARP_COLUMNS; j += 2) {
        uint4 b_high = load_b(stage, 0, j), b_low = load_b(stage, 2, j);
        UNROLL
        for (uint i = 0; i < WARP_ROWS; i++) {
            add_product(sums[i] + j * FRAGMENT_SUMS, a_high[i], a_low[i], b_high.xy, b_low.xy);
            add_product(sums[i] + (j + 1) * FRAGMENT_SUMS, a_high[i], a_low[i], b_high.zw,
                        b_low.zw);
        }
    }
}

KERNEL void multiply(SPLIT_PROBLEM) {
    DECLARE_PIPELINE(pipeline);
    const struct packed a = PACKED_OF(a), b = PACKED_OF(b);
    if (*AT(const uint, unfit))
        return;
    uint2 corner = tile_corner(get_group_id(0), a.lines, b.lines);
    float sums[WARP_ROWS][WARP_SUMS] = {{0}};
    struct tile_pass pass = {.planes = 0, .corner = corner};
    FOR_STEPS(stage, &pipeline, a, b, pass)
        multiply_parts(sums, stage);
    UNROLL
    for (uint i = 0; i < WARP_ROWS; i++)
        store_fragments(sums[i], WARP_COLUMNS,
                        corner + warp_corner() + (uint2)(0, FRAGMENT_ROWS * i), a.lines, b.lines,
                        RESULT_OF(0), ldc, alpha, beta);
}
