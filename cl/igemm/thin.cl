/* Integer multiplication where A has at most TILE_M rows, at the speed of reading B once.
 *
 * A group owns TILE_N of B's lines, and its warps take turns at the blocks, straight from global
 * memory. A is in B's form: whole bytes, or spread planes (see igemm/problem.cl).
 *
 * With PTX, B's lines are the rows of a tensor-core multiply and eight of A's are its columns, so
 * one instruction applies all the planes of a row. A lane loads whole chunks, which pairs the terms
 * up in another order than the instruction's, but in the same order for both factors. */
#include "igemm/add_slices.cl"
#include "igemm/epilogue.cl"

#ifdef BYTES
#define LINES_PER_ROW 1
#else
#define LINES_PER_ROW SPREAD_LINES
#endif

#define WARPS (GROUP / 32)

#ifdef PTX
#include "lib/fragment.cl"
#include "lib/mma.cl"

/* ROWS bounds A's rows, to spare registers. */
#define A_GROUPS (ROWS * LINES_PER_ROW / GROUP_LINES)
#define B_GROUPS (TILE_N / GROUP_LINES)
#define THIN_SUMS (TILE_N / FRAGMENT_ROWS * FRAGMENT_SUMS) /* for each line group of A */

/* A lane takes a chunk of the line that is its row in a fragment. A quad takes half a block. */
INLINE uint4 load_half(struct packed matrix, uint plane, uint block, uint group, uint half_block) {
    uint chunk = QUAD_LANES * half_block + own_lane() % QUAD_LANES;
    return chunk < block_width(matrix, block)
               ? group_at(matrix, plane, block, group)[chunk * GROUP_LINES + lane_row()]
               : 0;
}

INLINE void multiply_block(uint sums[A_GROUPS][THIN_SUMS], struct packed a, struct packed b,
                           uint plane, uint block, uint first_group) {
    uint4 theirs[2][B_GROUPS];
    UNROLL
    for (uint i = 0; i < 2 * B_GROUPS; i++)
        theirs[i % 2][i / 2] =
            load_half(b, plane, block, min(first_group + i / 2, group_count(b) - 1), i % 2);
    UNROLL
    for (uint i = 0; i < 2 * A_GROUPS; i++) {
        uint4 own =
            load_half(a, 0, block, min(i / 2, (a.lines * LINES_PER_ROW - 1) / GROUP_LINES), i % 2);
        UNROLL
        for (uint j = 0; j < B_GROUPS; j += 2) {
            uint4 upper = theirs[i % 2][j], lower = theirs[i % 2][j + 1];
            uint *fragment = sums[i / 2] + j / 2 * FRAGMENT_SUMS;
            mma_packed(fragment, (uint4)(upper.x, lower.x, upper.y, lower.y), own.xy);
            mma_packed(fragment, (uint4)(upper.z, lower.z, upper.w, lower.w), own.zw);
        }
    }
}

INLINE void add_products(local uint *totals, struct packed a, struct packed b, uint left) {
    uint sums[A_GROUPS][THIN_SUMS] = {{0}};
    for (uint plane = b.planes; plane-- > 0;) {
        UNROLL
        for (uint i = 0; i < A_GROUPS * THIN_SUMS; i++)
            sums[i % A_GROUPS][i / A_GROUPS] *= 2;
        for (uint block = get_local_id(0) / 32; block < block_count(b); block += WARPS)
            multiply_block(sums, a, b, plane, block, left / GROUP_LINES);
    }
    UNROLL
    for (uint i = 0; i < A_GROUPS * THIN_SUMS; i++) {
        uint group = i % A_GROUPS, at = i / A_GROUPS;
        uint fragment = at / FRAGMENT_SUMS, within = at % FRAGMENT_SUMS;
        /* The fragments hold C transposed. */
        uint line = group * GROUP_LINES + lane_column() + column_offset(within);
        uint column = fragment * FRAGMENT_ROWS + row_offset(within) + lane_row();
        if (line / LINES_PER_ROW < a.lines)
            atomic_add(&totals[line / LINES_PER_ROW * TILE_N + column],
                       sums[group][at] << line % LINES_PER_ROW);
    }
}
#else
/* An item owns one of the lines, and every so many chunks of it. */
INLINE void add_products(local uint *totals, struct packed a, struct packed b, uint left) {
    uint sums[TILE_M] = {0}, column = get_local_id(0) % TILE_N;
    for (uint plane = 0; plane < b.planes && left + column < b.lines; plane++) {
        for (uint chunk = get_local_id(0) / TILE_N; chunk < b.chunks; chunk += GROUP / TILE_N) {
            uint4 theirs = *chunk_at(b, plane, left + column, chunk);
            UNROLL
            for (uint row = 0; row < TILE_M; row++)
                for (uint i = 0; i < a.planes && row < a.lines; i++)
                    sums[row] += dot_chunks(*chunk_at(a, 0, row * LINES_PER_ROW + i, chunk), theirs)
                                 << (plane + i);
        }
    }
    UNROLL
    for (uint row = 0; row < TILE_M; row++)
        if (row < a.lines)
            atomic_add(&totals[row * TILE_N + column], sums[row]);
}
#endif

KERNEL void multiply(PROBLEM) {
    local uint totals[TILE_M * TILE_N];
    UNPACK_PROBLEM;
    uint left = OWN_TILE * TILE_N;
    for (uint at = get_local_id(0); at < a.lines * TILE_N; at += GROUP)
        totals[at] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    add_products(totals, a, b, left);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = get_local_id(0); at < a.lines * TILE_N; at += GROUP)
        store_result(c, a, b, at / TILE_N, left + at % TILE_N, totals[at]);
}
