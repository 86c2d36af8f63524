/* Feeds a TILE_M x TILE_N product of packed lines through local memory to `mma.sync`.
 *
 * A step is TILE_K chunks of each line, and lies in local memory as [chunk][line][16 bytes], A's
 * lines before B's, which `ldmatrix` reads without bank conflicts. Copies run STAGES - 1 steps
 * ahead. A warp owns ITEM_M x ITEM_N of the tile. */
#ifndef LIB_MMA_TILE_CL
#define LIB_MMA_TILE_CL

#include "lib/fragment.cl"
#include "lib/mma.cl"
#include "lib/packed.cl"
#include "lib/tiles.cl"

#define CHUNK_PITCH ((TILE_M + TILE_N) * 16)
#define STAGE_BYTES (TILE_K * CHUNK_PITCH)
#define STAGES (48 * 1024 / STAGE_BYTES) /* all that every such card gives a kernel */

/* A warp's fragments, down and across, and a lane's accumulators in one row of them. */
#define WARP_ROWS (ITEM_M / FRAGMENT_ROWS)
#define WARP_COLUMNS (ITEM_N / FRAGMENT_COLUMNS)
#define WARP_SUMS (WARP_COLUMNS * FRAGMENT_SUMS)

/* The first column (x) and row (y) of this warp's share. */
INLINE uint2 warp_corner(void) {
    uint warp = get_local_id(0) / 32;
    return (uint2)(warp % (TILE_N / ITEM_N) * ITEM_N, warp / (TILE_N / ITEM_N) * ITEM_M);
}

INLINE uint step_count(struct packed matrix) {
    return DIVIDE_UP(matrix.chunks, TILE_K);
}

/* Lines past the edge repeat the last line group, and their sums are to be dropped. */
INLINE void copy_lines(uint to, struct packed matrix, uint plane, uint step, uint first_line,
                       uint lines) {
    uint item = get_local_id(0), own_chunk = item / GROUP_LINES % TILE_K;
    uint chunk = step * TILE_K + own_chunk, block = step * TILE_K / BLOCK_CHUNKS;
    bool exists = chunk < matrix.chunks;
    global const uint4 *from = group_at(matrix, plane, block, first_line / GROUP_LINES) +
                               item % GROUP_LINES +
                               (exists ? chunk % BLOCK_CHUNKS * GROUP_LINES : 0);
    uint group_pitch = block_width(matrix, block) * GROUP_LINES;
    UNROLL
    for (uint round = 0; round < lines * TILE_K / GROUP; round++) {
        uint group = (round * GROUP + item) / (GROUP_LINES * TILE_K);
        copy_async(to + own_chunk * CHUNK_PITCH + (group * GROUP_LINES + item % GROUP_LINES) * 16,
                   from + min(group, (matrix.lines - 1 - first_line) / GROUP_LINES) * group_pitch,
                   exists);
    }
}

struct pipeline {
    uint stages;
    uint filling, reading; /* stages */
    uint step;             /* the next to copy */
    uint2 planes;          /* of A (x) and of B (y) */
};

#define DECLARE_PIPELINE(name)                                                                     \
    local uchar name##_stages[STAGES * STAGE_BYTES] __attribute__((aligned(128)));                 \
    struct pipeline name = {LOCAL_ADDRESS(name##_stages)}

/* Past the last step it commits an empty batch, which keeps the count that AWAIT_COPIES needs. */
INLINE void copy_step(struct pipeline *pipeline, struct packed a, struct packed b, uint2 corner) {
    uint stage = pipeline->stages + pipeline->filling * STAGE_BYTES;
    if (pipeline->step < step_count(a)) {
        copy_lines(stage, a, pipeline->planes.x, pipeline->step, corner.y, TILE_M);
        copy_lines(stage + TILE_M * 16, b, pipeline->planes.y, pipeline->step, corner.x, TILE_N);
    }
    commit_copies();
    pipeline->step++;
    pipeline->filling = pipeline->filling + 1 == STAGES ? 0 : pipeline->filling + 1;
}

INLINE uint start_steps(struct pipeline *pipeline, struct packed a, struct packed b, uint2 corner) {
    barrier(CLK_LOCAL_MEM_FENCE); /* some warp may still be reading the last product */
    pipeline->step = pipeline->filling = pipeline->reading = 0;
    for (uint ahead = 1; ahead < STAGES; ahead++)
        copy_step(pipeline, a, b, corner);
    return step_count(a);
}

/* Waits for the oldest step and returns its address. Every warp is then done with the step before
 * it, whose stage takes the next copy. */
INLINE uint next_step(struct pipeline *pipeline, struct packed a, struct packed b, uint2 corner) {
    AWAIT_COPIES(STAGES - 2);
    barrier(CLK_LOCAL_MEM_FENCE);
    copy_step(pipeline, a, b, corner);
    uint stage = pipeline->stages + pipeline->reading * STAGE_BYTES;
    pipeline->reading = pipeline->reading + 1 == STAGES ? 0 : pipeline->reading + 1;
    return stage;
}

/* Runs through the terms of the tile whose first column and row are `corner`. */
#define FOR_STEPS(stage, pipeline, a, b, corner)                                                   \
    for (uint stage, steps_left = start_steps(&pipeline, a, b, corner);                            \
         steps_left > 0 && (stage = next_step(&pipeline, a, b, corner), true); steps_left--)

/* Each lane names 16 bytes for `ldmatrix`: one line's share of chunk `chunk` or of the next. These
 * lanes name them:
 *
 *     A               chunk     next          B                 chunk     next
 *     rows 0 to 7     0 - 7     16 - 23       columns 0 to 7    0 - 7     8 - 15
 *     rows 8 to 15    8 - 15    24 - 31       columns 8 to 15   16 - 23   24 - 31
 *
 * That gives the operand of one fragment of A, or those of two fragments of B. */
INLINE uint4 load_a(uint stage, uint chunk, uint fragment) {
    uint own_chunk = chunk + own_lane() / 16;
    uint row = warp_corner().y + fragment * FRAGMENT_ROWS + own_lane() % 16;
    return load_matrices(stage + own_chunk * CHUNK_PITCH + row * 16);
}

INLINE uint4 load_b(uint stage, uint chunk, uint fragment) {
    uint own_chunk = chunk + own_lane() / 8 % 2;
    uint first_line = TILE_M + warp_corner().x + fragment * FRAGMENT_COLUMNS;
    uint line = first_line + own_lane() / 16 * 8 + own_lane() % 8;
    return load_matrices(stage + own_chunk * CHUNK_PITCH + line * 16);
}

INLINE void multiply_step(uint sums[WARP_ROWS][WARP_SUMS], uint stage) {
    UNROLL
    for (uint chunk = 0; chunk < TILE_K; chunk += 2) {
        uint4 a[WARP_ROWS];
        UNROLL
        for (uint i = 0; i < WARP_ROWS; i++)
            a[i] = load_a(stage, chunk, i);
        UNROLL
        for (uint j = 0; j < WARP_COLUMNS; j += 2) {
            uint4 b = load_b(stage, chunk, j);
            UNROLL
            for (uint i = 0; i < WARP_ROWS; i++) {
                mma_packed(sums[i] + j * FRAGMENT_SUMS, a[i], b.xy);
                mma_packed(sums[i] + (j + 1) * FRAGMENT_SUMS, a[i], b.zw);
            }
        }
    }
}

#endif
