/* A chunk of one line times that of each line of a line group, with AVX-512. A vector holds a chunk
 * of four lines, so the line's chunk is repeated four times, which the load does for nothing. Each
 * line then has four partial sums. lib/packed_cpu.cl says what this file defines. */
#ifndef LIB_CORE_512_CL
#define LIB_CORE_512_CL

#define CORE_VECTORS 2
typedef uint16 partial_t;

/* Sixteen vectors of sums hide the multiplier's latency, and take ten loads for each step. */
#define MOST_ROWS 8

/* The sums have room for more, but these fit the first-level cache. */
#define BLOCKS_PER_SUM 3

/* VNNI multiplies unsigned bytes by signed ones. Flipping its top bit makes a byte of either kind
 * into one of the other, and the rows share that work. */
#define TOP_BITS 0x80808080u
#if defined(SIGNED_BYTES)
#define GROUP_BIAS 128
#elif defined(BYTES)
#define GROUP_BIAS (-128)
#else
#define GROUP_BIAS 0
#endif

INLINE uint16 add_chunk(uint16 partial, uint4 chunk, uint16 theirs) {
    uint16 own = chunk.s0123012301230123;
#if defined(SIGNED_BYTES)
    return vpdpbusd(partial, theirs ^ TOP_BITS, own);
#elif defined(BYTES)
    return vpdpbusd(partial, own, theirs ^ TOP_BITS);
#else
    return partial + vpopcntd(own & theirs);
#endif
}

INLINE uint16 add_neighbours(uint16 low, uint16 high) {
    const uint16 even = (uint16)(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    return vpermt2d(low, high, even) + vpermt2d(low, high, even + 1);
}

INLINE uint16 finish_rows(const uint16 first[CORE_VECTORS], const uint16 second[CORE_VECTORS]) {
    return add_neighbours(add_neighbours(first[0], first[1]), add_neighbours(second[0], second[1]));
}

INLINE uint8 finish_row(const uint16 partial[CORE_VECTORS]) {
    uint16 halves = add_neighbours(partial[0], partial[1]);
    return add_neighbours(halves, halves).lo;
}

#endif
