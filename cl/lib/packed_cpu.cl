/* Dot products of one packed line with a group of eight, for CPUs. A 32-byte vector holds one chunk
 * of two lines, so the line's chunk is repeated in both halves and four vectors cover the group. */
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
#ifdef BYTES
        partial[pair] = as_ulong4(as_uint8(partial[pair]) + multiply_bytes(own, theirs));
#else
        partial[pair] += count_in_bytes(own & theirs);
#endif
    }
}

/* The eight dot products, in the order of the group's lines. */
INLINE uint8 finish_sums(const ulong4 partial[PAIRS]) {
    ulong4 halves[PAIRS];
    UNROLL
    for (uint pair = 0; pair < PAIRS; pair++) {
#ifdef BYTES
        halves[pair] = (partial[pair] & 0xFFFFFFFFUL) + (partial[pair] >> 32);
#else
        halves[pair] = add_bytes(partial[pair]);
#endif
    }
    uint8 low = as_uint8(halves[0] | halves[1] << 32), high = as_uint8(halves[2] | halves[3] << 32);
    return ((uint8)(low.s01, high.s01, low.s45, high.s45) +
            (uint8)(low.s23, high.s23, low.s67, high.s67))
        .s04152637;
}

#endif
