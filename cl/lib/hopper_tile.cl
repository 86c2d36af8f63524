/* A TILE_M x TILE_N product of packed lines on Hopper. A stage holds one block of A's lines and
 * then of B's, and each warpgroup owns 64 rows. Lines past the edge are not copied: whatever the
 * stage held before gives sums that are to be dropped. Define STAGES first. */
#ifndef LIB_HOPPER_TILE_CL
#define LIB_HOPPER_TILE_CL

/* Define KEEPS_A if the kernel holds A in local memory of its own. A stage then has only B. */
#define A_BLOCK_BYTES (TILE_M * BLOCK_CHUNKS * 16)
#ifdef KEEPS_A
#define A_BYTES 0
#else
#define A_BYTES A_BLOCK_BYTES
#endif
#define STAGE_BYTES (A_BYTES + TILE_N * BLOCK_CHUNKS * 16)
#define MOST_STAGES (192 * 1024 / STAGE_BYTES) /* that leave an epilogue some local memory */
#include "lib/hopper.cl"

/* Whether B is done with once a single row of tiles has read it. */
#ifndef STREAMS_B
#define STREAMS_B false
#endif

/* `planes` are A's (x) and B's (y), and `corner` is the tile's first column and row. Without
 * `needs_a`, the stage keeps the lines of A that it has. */
INLINE void produce_block(struct ring *ring, struct packed a, struct packed b, uint2 planes,
                          uint block, uint2 corner, bool needs_a) {
    uint a_bytes = needs_a ? tile_bytes(a, block, corner.y, TILE_M) : 0;
    uint b_bytes = tile_bytes(b, block, corner.x, TILE_N);
    claim_stage(ring, a_bytes + b_bytes);
    if (needs_a)
        copy_to_stage(ring, 0, line_at(a, planes.x, block, corner.y), a_bytes);
    global const uint4 *b_block = line_at(b, planes.y, block, corner.x);
    if (STREAMS_B && a.lines <= TILE_M && a.planes == 1)
        stream_to_stage(ring, A_BYTES, b_block, b_bytes);
    else
        copy_to_stage(ring, A_BYTES, b_block, b_bytes);
    advance(ring);
}

/* This warpgroup's lines of A, and all of B's. Define WHOLE_A_BLOCKS if the producer lays out
 * even a narrow block of A at full width. */
INLINE ulong describe_a(const struct ring *ring, uint stage, uint width) {
#ifdef WHOLE_A_BLOCKS
    width = BLOCK_CHUNKS;
#endif
    return describe_lines(
        stage + ring->warpgroup * (WARPGROUP_ROWS / GROUP_LINES) * width * CORE_BYTES, width);
}

INLINE ulong describe_b(uint stage, uint width) {
    return describe_lines(stage + A_BYTES, width);
}

/* Takes A's lines from the stage at `a_stage`, and B's from the current one. Define HALF_BLOCKS
 * where blocks of half the width are common enough to get a path of their own. */
INLINE void consume_block_with(struct ring *ring, uint a_stage, uint sums[ACCUMULATORS], uint width,
                               bool accumulate) {
    uint stage = await_stage(ring);
    ulong a = describe_a(ring, a_stage, width), b = describe_b(stage, width);
    if (width == BLOCK_CHUNKS) {
        begin_products();
        UNROLL
        for (uint i = 0; i < BLOCK_CHUNKS / 2; i++)
            wgmma_packed(sums, a + i * NEXT_TERMS, b + i * NEXT_TERMS, i > 0 || accumulate);
        finish_products();
#ifdef HALF_BLOCKS
    } else if (width == BLOCK_CHUNKS / 2) {
        begin_products();
        wgmma_packed(sums, a, b, accumulate);
        wgmma_packed(sums, a + NEXT_TERMS, b + NEXT_TERMS, true);
        finish_products();
#endif
    } else {
        UNROLL_BY(1)
        for (uint i = 0; i < width / 2; i++) {
            begin_products();
            wgmma_packed(sums, a + i * NEXT_TERMS, b + i * NEXT_TERMS, i > 0 || accumulate);
            finish_products();
        }
    }
    release_stage(ring);
    PIN_SUMS("+r", sums, ACCUMULATORS);
}

INLINE void consume_block(struct ring *ring, uint sums[ACCUMULATORS], uint width, bool accumulate) {
    consume_block_with(ring, current_stage(ring), sums, width, accumulate);
}

#endif
