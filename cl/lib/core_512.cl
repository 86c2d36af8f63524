/* A chunk of one line times that of each line of a line group, with AVX-512. The line group's 128
 * bytes are two vectors. lib/packed_cpu.cl says what this file defines. */
#ifndef LIB_CORE_512_CL
#define LIB_CORE_512_CL

#define CORE_VECTORS 2
typedef uint16 partial_t;

/* Sixteen vectors of sums hide the multiplier's latency, and take ten loads for each step. */
#define MOST_ROWS 8

/* The sums have room for more, but these fit the first-level cache. */
#define BLOCKS_PER_SUM 3

INLINE uint16 add_neighbours(uint16 low, uint16 high) {
    const uint16 even = (uint16)(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    return vpermt2d(low, high, even) + vpermt2d(low, high, even + 1);
}

#ifdef BYTES
/* VNNI multiplies unsigned bytes by signed ones. Flipping its top bit makes a byte of either kind
 * into one of the other, and the rows share that work. */
#define TOP_BITS 0x80808080u
#ifdef SIGNED_BYTES
#define GROUP_BIAS 128
#else
#define GROUP_BIAS (-128)
#endif

/* A vector holds four lines' chunks, so the line's own is repeated four times, which the load does
 * for nothing. Each line of the group then has four partial sums. */
INLINE void add_core(uint16 partial[2], global const uint4 *chunk, global const uint16 *core) {
    uint16 own = (*chunk).s0123012301230123;
    UNROLL
    for (uint v = 0; v < 2; v++) {
#ifdef SIGNED_BYTES
        partial[v] = vpdpbusd(partial[v], core[v] ^ TOP_BITS, own);
#else
        partial[v] = vpdpbusd(partial[v], own, core[v] ^ TOP_BITS);
#endif
    }
}

/* Two sums for each line of the group. */
INLINE uint16 half_sums(const uint16 partial[2]) {
    return add_neighbours(partial[0], partial[1]);
}

#else
#define GROUP_BIAS 0

/* A carry-save adder, as in Harley and Seal's popcount. `ones` holds a count of 0 or 1 at each bit.
 * Two more bits go in, and only the carries are counted: five instructions in place of six.
 *
 * The rows share the work of sorting the core into its lines' low halves and their high ones. */
#define ONES 0
#define TWOS 1
INLINE void add_core(uint16 partial[2], global const uint4 *chunk, global const uint16 *core) {
    const uint16 lows = (uint16)(0, 1, 4, 5, 8, 9, 12, 13, 16, 17, 20, 21, 24, 25, 28, 29);
    uint16 low = vpermt2d(core[0], core[1], lows);
    uint16 high = vpermt2d(core[0], core[1], lows + 2);
    global const ulong *own = (global const ulong *)chunk;
    uint16 with_low = VPTERNLOG(as_uint16((ulong8)own[0]), low, partial[ONES], (X & Y) ^ Z);
    uint16 with_both = VPTERNLOG(as_uint16((ulong8)own[1]), high, with_low, (X & Y) ^ Z);
    /* Where the first two bits were alike, either is the carry. Elsewhere the third bit is. */
    uint16 carries = VPTERNLOG(partial[ONES], with_low, with_both, (~Y & X) | (Y & ~Z));
    partial[TWOS] += vpopcntd(carries);
    partial[ONES] = with_both;
}

INLINE uint16 half_sums(const uint16 partial[2]) {
    return vpopcntd(partial[ONES]) + 2 * partial[TWOS];
}
#endif

INLINE uint16 finish_rows(const uint16 first[2], const uint16 second[2]) {
    return add_neighbours(half_sums(first), half_sums(second));
}

INLINE uint8 finish_row(const uint16 partial[2]) {
    return finish_rows(partial, partial).lo;
}

#endif
