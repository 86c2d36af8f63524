/* A TILE_M x TILE_N product of packed lines by dot products (lib/dot.cl), for any GPU.
 *
 * An item holds ITEM_M x ITEM_N sums, spread across the tile so that neighbours read neighbouring
 * chunks of the stage (lib/steps.cl). For ITEM_M + ITEM_N reads it gets ITEM_M x ITEM_N products of
 * chunks, which leaves the multiplies as the only limit. */
#ifndef LIB_DOT_TILE_CL
#define LIB_DOT_TILE_CL

#include "lib/dot.cl"
#include "lib/steps.cl"

#define ITEMS_ACROSS (TILE_N / ITEM_N)
#define ITEMS_DOWN (TILE_M / ITEM_M)

/* Where in the tile this item's sums[i][j] belongs. */
INLINE uint item_row(uint i) {
    return i * ITEMS_DOWN + (uint)get_local_id(0) / ITEMS_ACROSS;
}

INLINE uint item_column(uint j) {
    return j * ITEMS_ACROSS + (uint)get_local_id(0) % ITEMS_ACROSS;
}

/* Some compilers keep an array in memory if it has an initialiser. */
INLINE void clear_sums(uint sums[ITEM_M][ITEM_N]) {
    UNROLL
    for (uint i = 0; i < ITEM_M * ITEM_N; i++)
        sums[i / ITEM_N][i % ITEM_N] = 0;
}

INLINE void scale_sums(uint sums[ITEM_M][ITEM_N], uint factor) {
    UNROLL
    for (uint i = 0; i < ITEM_M * ITEM_N; i++)
        sums[i / ITEM_N][i % ITEM_N] *= factor;
}

/* `lines` is one chunk of every line of the stage. */
INLINE void multiply_chunk(uint sums[ITEM_M][ITEM_N], local const uint4 *lines) {
    uint4 b[ITEM_N];
    UNROLL
    for (uint j = 0; j < ITEM_N; j++)
        b[j] = lines[TILE_M + item_column(j)];
    UNROLL
    for (uint i = 0; i < ITEM_M; i++) {
        uint4 a = lines[item_row(i)];
        UNROLL
        for (uint j = 0; j < ITEM_N; j++)
            sums[i][j] = add_dot(sums[i][j], a, b[j]);
    }
}

/* Adds one pass's products to the sums. `stage` has room for STAGE_CHUNKS. */
INLINE void multiply_pass(uint sums[ITEM_M][ITEM_N], local uint4 *stage, struct packed a,
                          struct packed b, struct tile_pass pass) {
    uint4 held[COPY_ROUNDS];
    fetch_step(held, a, b, pass, 0);
    for (uint step = 0; step < step_count(a); step++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        store_step(stage, held);
        barrier(CLK_LOCAL_MEM_FENCE);
        fetch_step(held, a, b, pass, step + 1);
        uint chunks = min(a.chunks - step * TILE_K, (uint)TILE_K);
        UNROLL_BY(1) /* on an H100, 2 is 8% slower */
        for (uint chunk = 0; chunk < chunks; chunk++)
            multiply_chunk(sums, stage + chunk * STAGE_LINES);
    }
}

#endif
