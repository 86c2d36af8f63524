/* A chunk of one line times that of each line of a line group, in vectors of 32 bytes. One holds a
 * chunk of two lines, so the line's chunk is repeated in both halves, and four cover all eight.
 * lib/packed_cpu.cl says what this file defines. */
#ifndef LIB_CORE_256_CL
#define LIB_CORE_256_CL

#define CORE_VECTORS PAIRS
typedef ulong4 partial_t;

/* Two lines share the work of spreading the line group's bytes. Bits have none to share. */
#ifdef BYTES
#define MOST_ROWS 2
#else
#define MOST_ROWS 1
#endif

/* A byte of a bit count holds 31 chunks. */
#define BLOCKS_PER_SUM 3

/* x86 multiplies unsigned bytes by signed ones. Flipping its top bit makes a byte of either kind
 * into one of the other. */
#define TOP_BITS 0x8080808080808080UL
#if defined(SIGNED_BYTES) && !defined(NEON)
#define GROUP_BIAS 128
#elif defined(BYTES) && defined(AVX_VNNI)
#define GROUP_BIAS (-128)
#else
#define GROUP_BIAS 0
#endif

INLINE ulong4 add_chunk(ulong4 partial, uint4 chunk, ulong4 theirs) {
    ulong4 own = as_ulong2(chunk).xyxy;
#if defined(SIGNED_BYTES) && defined(NEON)
    return (ulong4)(as_ulong2(neon_sdot(as_uint4(partial.lo), own.lo, theirs.lo)),
                    as_ulong2(neon_sdot(as_uint4(partial.hi), own.hi, theirs.hi)));
#elif defined(SIGNED_BYTES) && defined(AVX_VNNI)
    return as_ulong4(vex_vpdpbusd(as_uint8(partial), theirs ^ TOP_BITS, own));
#elif defined(BYTES) && defined(AVX_VNNI)
    return as_ulong4(vex_vpdpbusd(as_uint8(partial), own, theirs ^ TOP_BITS));
#elif defined(SIGNED_BYTES)
    return as_ulong4(as_uint8(partial) + multiply_small_bytes(own, theirs));
#elif defined(BYTES)
    return as_ulong4(multiply_add_bytes(as_uint8(partial), own, theirs));
#else
    return partial + count_common_in_bytes(own, theirs);
#endif
}

INLINE uint8 finish_row(const ulong4 partial[PAIRS]) {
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

INLINE uint16 finish_rows(const ulong4 first[PAIRS], const ulong4 second[PAIRS]) {
    return (uint16)(finish_row(first), finish_row(second));
}

#endif
