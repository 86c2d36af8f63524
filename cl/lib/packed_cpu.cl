/* Dot products of one packed line with a line group, for CPUs. A 32-byte vector holds one chunk of
 * two lines, so the line's chunk is repeated in both halves, and four vectors cover all eight. */
#ifndef LIB_PACKED_CPU_CL
#define LIB_PACKED_CPU_CL

#include "lib/bytes.cl"
#include "lib/packed.cl"

#define PAIRS (GROUP_LINES / 2)

/* Blocks that may go into one set of partial sums: a byte of a bit count holds 31 chunks. */
#define BLOCKS_PER_SUM 3

INLINE void add_chunk(ulong4 partial[PAIRS], global const uint4 *line, global const uint4 *group) {
    ulong4 own = as_ulong2(*line).xyxy;
    UNROLL
    for (uint pair = 0; pair < PAIRS; pair++) {
        ulong4 theirs = ((global const ulong4 *)group)[pair];
#if defined(SIGNED_BYTES)
        partial[pair] = as_ulong4(as_uint8(partial[pair]) + multiply_small_bytes(own, theirs));
#elif defined(BYTES)
        partial[pair] = as_ulong4(as_uint8(partial[pair]) + multiply_bytes(own, theirs));
#else
        partial[pair] += count_common_in_bytes(own, theirs);
#endif
    }
}

/* The eight dot products, in the order of the lines, from the sums over each half of their chunks.
 * Those must fit in 32 bits. */
INLINE uint8 join_halves(const ulong4 halves[PAIRS]) {
    uint8 low = as_uint8(halves[0] | halves[1] << 32), high = as_uint8(halves[2] | halves[3] << 32);
    return ((uint8)(low.s01, high.s01, low.s45, high.s45) +
            (uint8)(low.s23, high.s23, low.s67, high.s67))
        .s04152637;
}

INLINE uint8 finish_sums(const ulong4 partial[PAIRS]) {
    ulong4 halves[PAIRS];
    UNROLL
    for (uint pair = 0; pair < PAIRS; pair++) {
#ifdef BYTES
        halves[pair] = (partial[pair] + (partial[pair] >> 32)) & 0xFFFFFFFFUL;
#else
        halves[pair] = add_bytes(partial[pair]);
#endif
    }
    return join_halves(halves);
}

/* A few blocks of one plane, from some line on. */
struct blocks {
    global const uint4 *at[BLOCKS_PER_SUM];
    uint pitch[BLOCKS_PER_SUM]; /* between line groups; 0 past the last block */
    uint end[BLOCKS_PER_SUM];   /* of the chunks that are worth multiplying, as an offset */
};

INLINE struct blocks blocks_at(struct packed matrix, uint plane, uint first_block, uint line) {
    struct blocks blocks;
    UNROLL
    for (uint i = 0; i < BLOCKS_PER_SUM; i++) {
        bool exists = first_block + i < block_count(matrix);
        blocks.at[i] = line_at(matrix, plane, first_block + (exists ? i : 0), line);
        blocks.pitch[i] = exists ? block_width(matrix, first_block + i) * GROUP_LINES : 0;
        blocks.end[i] = blocks.pitch[i];
    }
    return blocks;
}

/* Leaves out the chunk of zeros that may follow a line's `used_chunks`. */
INLINE void skip_padding(struct blocks *blocks, uint first_block, uint used_chunks) {
    UNROLL
    for (uint i = 0; i < BLOCKS_PER_SUM; i++)
        blocks->end[i] = min(blocks->end[i],
                             sub_sat(used_chunks, (first_block + i) * BLOCK_CHUNKS) * GROUP_LINES);
}

/* Two lines share the work of spreading the line group's bytes. Bits have none to share. */
#ifdef BYTES
#define ROWS 2
#else
#define ROWS 1
#endif

/* Adds to `sums`, shifted, the products of ROWS lines of `a` with one line group of `b`. */
INLINE void add_products(uint8 sums[ROWS], const struct blocks *a, uint row, const struct blocks *b,
                         uint group, uint shift) {
    ulong4 partial[ROWS][PAIRS] = {{0}};
    UNROLL
    for (uint i = 0; i < BLOCKS_PER_SUM; i++) {
        size_t pitch = b->pitch[i];
        global const uint4 *line = a->at[i] + row / GROUP_LINES * pitch + row % GROUP_LINES;
        global const uint4 *theirs = b->at[i] + group * pitch;
        UNROLL_BY(1)
        for (size_t at = 0; at < b->end[i]; at += GROUP_LINES) {
            UNROLL
            for (uint r = 0; r < ROWS; r++)
                add_chunk(partial[r], line + at + r, theirs + at);
        }
    }
    UNROLL
    for (uint r = 0; r < ROWS; r++)
        sums[r] += finish_sums(partial[r]) << shift;
}

#endif
