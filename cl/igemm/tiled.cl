/* Integer multiplication for any GPU. A group brings one block of a TILE_M x TILE_N tile's lines
 * into local memory at a time. An item holds ITEM_M x ITEM_N sums, spread across the tile so that
 * neighbours read neighbouring chunks, and each chunk that it reads feeds several products. */
#include "igemm/problem.cl"

#define ACROSS (TILE_N / ITEM_N)
#define DOWN (TILE_M / ITEM_M)

/* To [chunk][line]. Lines past the edge repeat the last line group. */
INLINE void load_block(local uint4 *to, struct packed matrix, uint plane, uint block,
                       uint first_line, uint lines) {
    for (uint at = get_local_id(0); at < lines * BLOCK_CHUNKS; at += GROUP) {
        uint chunk = at / GROUP_LINES % BLOCK_CHUNKS, within = at % GROUP_LINES;
        uint group = at / (GROUP_LINES * BLOCK_CHUNKS);
        uint source = min(first_line / GROUP_LINES + group, group_count(matrix) - 1);
        if (chunk < block_width(matrix, block))
            to[chunk * lines + group * GROUP_LINES + within] =
                group_at(matrix, plane, block, source)[chunk * GROUP_LINES + within];
    }
}

KERNEL void multiply(PROBLEM) {
    local uint4 a_block[BLOCK_CHUNKS * TILE_M], b_block[BLOCK_CHUNKS * TILE_N];
    UNPACK_PROBLEM;
    uint across = DIVIDE_UP(b.lines, TILE_N);
    uint top = get_group_id(0) / across * TILE_M, left = get_group_id(0) % across * TILE_N;
    uint y = get_local_id(0) / ACROSS, x = get_local_id(0) % ACROSS;
    uint sums[ITEM_M * ITEM_N] = {0};

    for (uint step = 0; step < pass_count(a, b) * block_count(a); step++) {
        uint pass = step / block_count(a), block = step % block_count(a);
        uint a_plane = pass / b.planes, b_plane = pass % b.planes;
        load_block(a_block, a, a_plane, block, top, TILE_M);
        load_block(b_block, b, b_plane, block, left, TILE_N);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint chunk = 0; chunk < block_width(a, block); chunk++) {
            UNROLL
            for (uint i = 0; i < ITEM_M * ITEM_N; i++)
                sums[i] += dot_chunks(a_block[chunk * TILE_M + i / ITEM_N * DOWN + y],
                                      b_block[chunk * TILE_N + i % ITEM_N * ACROSS + x])
                           << (a_plane + b_plane);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    UNROLL
    for (uint i = 0; i < ITEM_M * ITEM_N; i++)
        store_result(c, a, b, top + i / ITEM_N * DOWN + y, left + i % ITEM_N * ACROSS + x, sums[i]);
}
