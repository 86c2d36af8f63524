/* A few rows of bytes times bit planes, on tensor cores that cannot AND bits: Turing's and
 * Blackwell's. B is read once, at its packed size, and widened to bytes in registers. It has at
 * most PLANES planes, and A at most TILE_M rows.
 *
 * As in igemm/thin.cl, B's lines are the rows of a multiply and eight of A's are its columns. A
 * warp owns 16 of the group's TILE_N lines, and the warps that own the same take turns along them.
 * In a turn, each lane of a quad takes 128 terms: a chunk of each of B's planes, and a block of A.
 */
#define BYTES

#include "igemm/add_slices.cl"
#include "igemm/epilogue.cl"
#include "igemm/planes.cl"
#include "lib/fragment.cl"
#include "lib/mma.cl"

#define WARPS_ACROSS (TILE_N / FRAGMENT_ROWS)
#define WARPS_ALONG (GROUP / 32 / WARPS_ACROSS)
#define A_GROUPS (TILE_M / GROUP_LINES)
#define RUNS 4 /* of 32 terms in a chunk of a plane, each of which is a word */

/* Planes that B lacks are zero, and so are chunks past the end. */
INLINE void load_planes(uint planes[RUNS][WORDS], struct packed b, uint line, uint chunk) {
    global const uint4 *first = chunk_at(b, 0, min(line, b.lines - 1), chunk);
    ulong plane_pitch = (ulong)b.groups * b.line_chunks * GROUP_LINES;
    UNROLL
    for (uint plane = 0; plane < WORDS; plane++) {
        uint4 words = 0;
        if (plane < PLANES && plane < b.planes && chunk < b.chunks)
            words = first[plane * plane_pitch];
        planes[0][plane] = words.x;
        planes[1][plane] = words.y;
        planes[2][plane] = words.z;
        planes[3][plane] = words.w;
    }
}

/* Where a lane's 128 terms of one of A's rows are. */
struct row_block {
    global const uint4 *at;
    uint width; /* in chunks; 0 if there is no such row or block */
};

INLINE struct row_block find_block(struct packed a, uint row, uint block) {
    bool exists = row < a.lines && block < block_count(a);
    return (struct row_block){.at = line_at(a, 0, block, row),
                              .width = exists ? block_width(a, block) : 0};
}

/* Takes one chunk of A's bytes, and the four words of codes that it meets in each of two lines. */
INLINE void multiply_chunk(uint sums[FRAGMENT_SUMS], struct row_block block, uint chunk,
                           const uint upper[4], const uint lower[4]) {
    uint4 own = 0;
    if (chunk < block.width)
        own = block.at[chunk * GROUP_LINES];
    mma_bytes(sums, (uint4)(upper[0], lower[0], upper[1], lower[1]), own.xy);
    mma_bytes(sums, (uint4)(upper[2], lower[2], upper[3], lower[3]), own.zw);
}

/* `line` is this lane's upper one. */
INLINE void take_turn(uint sums[A_GROUPS][FRAGMENT_SUMS], struct packed a, struct packed b,
                      uint line, uint chunk) {
    uint upper[RUNS][WORDS], lower[RUNS][WORDS];
    load_planes(upper, b, line, chunk);
    load_planes(lower, b, line + HALF_ROWS, chunk);
    struct row_block blocks[A_GROUPS];
    UNROLL
    for (uint group = 0; group < A_GROUPS; group++)
        blocks[group] = find_block(a, group * GROUP_LINES + lane_row(), chunk);
    UNROLL
    for (uint run = 0; run < RUNS; run++) {
        planes_to_codes(upper[run], PLANES);
        planes_to_codes(lower[run], PLANES);
        UNROLL
        for (uint group = 0; group < A_GROUPS; group++) {
            multiply_chunk(sums[group], blocks[group], 2 * run, upper[run], lower[run]);
            multiply_chunk(sums[group], blocks[group], 2 * run + 1, upper[run] + 4, lower[run] + 4);
        }
    }
}

INLINE void add_products(local uint *totals, struct packed a, struct packed b, uint left) {
    uint warp = get_local_id(0) / 32;
    uint column = warp % WARPS_ACROSS * FRAGMENT_ROWS + lane_row();
    uint sums[A_GROUPS][FRAGMENT_SUMS] = {{0}};
    for (uint first = warp / WARPS_ACROSS * QUAD_LANES; first < b.chunks;
         first += WARPS_ALONG * QUAD_LANES)
        take_turn(sums, a, b, left + column, first + own_lane() % QUAD_LANES);
    UNROLL
    for (uint i = 0; i < A_GROUPS * FRAGMENT_SUMS; i++) {
        /* The fragments hold C transposed. */
        uint group = i / FRAGMENT_SUMS, at = i % FRAGMENT_SUMS;
        uint row = group * GROUP_LINES + lane_column() + column_offset(at);
        if (row < a.lines)
            atomic_add(&totals[row * TILE_N + column + row_offset(at)], sums[group][at]);
    }
}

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
