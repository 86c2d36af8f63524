/* Split SGEMM on Hopper (see sgemm/split.cl and lib/hopper_tile.cl). The kernel is persistent: one
 * group stays on each compute unit. While one warpgroup adds its last 32 terms to its fp32 sums,
 * the other multiplies. */
#define STAGES 6
#include "lib/hopper_tile.cl"
#include "sgemm/split.cl"

/* Two blocks hold four sets of eight terms. The small products go first, to be truncated least. */
INLINE void multiply_blocks(struct ring *ring, float sums[ACCUMULATORS]) {
    struct ring second = *ring;
    advance(&second);
    const uint stages[2] = {await_stage(ring), await_stage(&second)};
    ulong a[4], b[4];
    UNROLL
    for (uint i = 0; i < 4; i++) {
        a[i] = describe_a(ring, stages[i / 2], BLOCK_CHUNKS) + i % 2 * 2 * NEXT_TERMS;
        b[i] = describe_b(stages[i / 2], BLOCK_CHUNKS) + i % 2 * 2 * NEXT_TERMS;
    }
    await_turn(ring);
    begin_products();
    UNROLL
    for (uint i = 0; i < 4; i++) {
        wgmma_tf32(sums, a[i] + NEXT_TERMS, b[i], i > 0);
        wgmma_tf32(sums, a[i], b[i] + NEXT_TERMS, true);
    }
    UNROLL
    for (uint i = 0; i < 4; i++)
        wgmma_tf32(sums, a[i], b[i], true);
    pass_turn(ring);
    finish_products();
    release_stage(ring);
    release_stage(ring);
    PIN_SUMS("+f", sums, ACCUMULATORS);
}

KERNEL void multiply(SPLIT_PROBLEM) {
    DECLARE_RING(ring);
    const struct packed a = PACKED_OF(a), b = PACKED_OF(b);
    if (*AT(const uint, unfit))
        return;
    if (is_consumer()) {
        float recent[ACCUMULATORS] = {0};
        FOR_TILES(corner, a, b) {
            float sums[ACCUMULATORS] = {0};
            for (uint block = 0; block < block_count(a); block += 2) {
                multiply_blocks(&ring, recent);
                UNROLL
                for (uint i = 0; i < ACCUMULATORS; i++)
                    sums[i] += recent[i];
            }
            uint2 own_corner = corner + (uint2)(0, get_local_id(0) / 32 * FRAGMENT_ROWS);
            store_fragments(sums, TILE_N / FRAGMENT_COLUMNS, own_corner, a.lines, b.lines,
                            RESULT_OF(0), ldc, alpha, beta);
        }
    } else if (is_producer()) {
        FOR_TILES(corner, a, b)
            for (uint block = 0; block < block_count(a); block++)
                produce_block(&ring, a, b, 0, block, corner, true);
    }
}
