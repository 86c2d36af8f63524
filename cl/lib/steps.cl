/* Brings the lines of a TILE_M x TILE_N product into local memory, a step at a time.
 *
 * A step is TILE_K chunks of each line. It lies in a stage as [chunk][line], A's lines before B's,
 * so that neighbouring items read neighbouring chunks, without bank conflicts. The group copies it
 * in rounds of one chunk for each item. Eight neighbours take one chunk of a line group. */
#ifndef LIB_STEPS_CL
#define LIB_STEPS_CL

#include "lib/packed.cl"

#define STAGE_LINES (TILE_M + TILE_N)
#define STAGE_CHUNKS (TILE_K * STAGE_LINES)

#define ROUND_LINES (GROUP / TILE_K)
#define A_ROUNDS (TILE_M / ROUND_LINES)
#define COPY_ROUNDS (STAGE_LINES / ROUND_LINES)

#if TILE_M % ROUND_LINES || TILE_N % ROUND_LINES || BLOCK_CHUNKS % TILE_K
#error "a round must lie in one factor, and a step in one block"
#endif

/* One pass of one tile. */
struct tile_pass {
    uint2 planes; /* of A (x) and of B (y) */
    uint2 corner; /* the first column (x) and row (y) */
};

INLINE uint step_count(struct packed matrix) {
    return DIVIDE_UP(matrix.chunks, TILE_K);
}

/* Which of a step's chunks this item copies, and of which of a round's line groups. */
INLINE uint copied_chunk(void) {
    return (uint)get_local_id(0) / GROUP_LINES % TILE_K;
}

INLINE uint copied_group(void) {
    return (uint)get_local_id(0) / (GROUP_LINES * TILE_K);
}

/* The last step may reach past the end of the lines. Zeros stand in there. */
INLINE bool has_chunk_to_copy(struct packed matrix, uint step) {
    return step * TILE_K + copied_chunk() < matrix.chunks;
}

INLINE uint place_in_stage(uint round) {
    uint line = round * ROUND_LINES + copied_group() * GROUP_LINES + get_local_id(0) % GROUP_LINES;
    return copied_chunk() * STAGE_LINES + line;
}

/* Lines past the edge repeat the last line group, and their sums are to be dropped. */
INLINE global const uint4 *source_in(struct packed matrix, uint plane, uint first_line, uint step,
                                     uint round) {
    uint block = step * TILE_K / BLOCK_CHUNKS;
    uint chunk = has_chunk_to_copy(matrix, step) ? step * TILE_K + copied_chunk() : 0;
    uint last_group = (matrix.lines - 1 - first_line) / GROUP_LINES;
    uint group = min(round * ROUND_LINES / GROUP_LINES + copied_group(), last_group);
    uint core = group * block_width(matrix, block) + chunk % BLOCK_CHUNKS;
    return group_at(matrix, plane, block, first_line / GROUP_LINES) +
           (core * GROUP_LINES + (uint)get_local_id(0) % GROUP_LINES);
}

INLINE global const uint4 *source_of(struct packed a, struct packed b, struct tile_pass pass,
                                     uint step, uint round) {
    return round < A_ROUNDS ? source_in(a, pass.planes.x, pass.corner.y, step, round)
                            : source_in(b, pass.planes.y, pass.corner.x, step, round - A_ROUNDS);
}

/* Without asynchronous copies, a step waits in registers while the one before is multiplied. */
INLINE void fetch_step(uint4 held[COPY_ROUNDS], struct packed a, struct packed b,
                       struct tile_pass pass, uint step) {
    UNROLL
    for (uint round = 0; round < COPY_ROUNDS; round++)
        held[round] = has_chunk_to_copy(a, step) ? *source_of(a, b, pass, step, round) : 0;
}

INLINE void store_step(local uint4 *stage, const uint4 held[COPY_ROUNDS]) {
    UNROLL
    for (uint round = 0; round < COPY_ROUNDS; round++)
        stage[place_in_stage(round)] = held[round];
}

#endif
