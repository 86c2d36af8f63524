/* Counting bits and multiplying bytes, 32 bytes at a time, for CPUs. */
#ifndef LIB_BYTES_CL
#define LIB_BYTES_CL

#include "lib/neon.cl"
#include "lib/x86.cl"

#define LOW_NIBBLES 0x0F0F0F0F0F0F0F0FUL

/* The set bits of 0 to 15, a byte for each. */
#define NIBBLE_COUNTS ((ulong2)(0x0302020102010100UL, 0x0403030203020201UL))

#if defined(AVX2) || defined(NEON)
/* Replaces each byte, which must be below 16, with that byte of the table. */
INLINE ulong4 look_up_nibbles(ulong2 table, ulong4 nibbles) {
#ifdef AVX2
    return AS_LONGS(vpshufb(AS_BYTES(table.xyxy), AS_BYTES(nibbles)));
#else
    return (ulong4)(as_ulong2(neon_tbl(as_uchar16(table), as_uchar16(nibbles.lo))),
                    as_ulong2(neon_tbl(as_uchar16(table), as_uchar16(nibbles.hi))));
#endif
}

INLINE ulong4 count_in_nibbles(ulong4 nibbles) {
    return look_up_nibbles(NIBBLE_COUNTS, nibbles);
}
#endif

/* Each byte's count, in that byte. Up to 31 such vectors can be added before a byte overflows. */
INLINE ulong4 count_in_bytes(ulong4 x) {
#if defined(AVX2)
    return count_in_nibbles(x & LOW_NIBBLES) + count_in_nibbles(x >> 4 & LOW_NIBBLES);
#elif defined(NEON)
    return (ulong4)(as_ulong2(neon_cnt(as_uchar16(x.lo))), as_ulong2(neon_cnt(as_uchar16(x.hi))));
#else
    x -= x >> 1 & 0x5555555555555555UL;
    x = (x & 0x3333333333333333UL) + (x >> 2 & 0x3333333333333333UL);
    return (x + (x >> 4)) & LOW_NIBBLES;
#endif
}

/* Masking one side's nibbles outside a loop saves a step inside it. The asm keeps the compiler from
 * undoing that. */
INLINE void split_nibbles(ulong4 bytes, ulong4 *low, ulong4 *high) {
    *low = bytes & LOW_NIBBLES;
    *high = bytes >> 4 & LOW_NIBBLES;
#if defined(AVX2) && defined(CPU_ASM)
    __asm__("" : "+x"(*low), "+x"(*high));
#endif
}

/* count_in_bytes of `own & theirs`, where a loop keeps `own` the same. */
INLINE ulong4 count_common_in_bytes(ulong4 own, ulong4 theirs) {
#ifdef AVX2
    ulong4 low, high;
    split_nibbles(own, &low, &high);
    return count_in_nibbles(theirs & low) + count_in_nibbles(theirs >> 4 & high);
#else
    return count_in_bytes(own & theirs);
#endif
}

/* The sum of the eight bytes of each component. */
INLINE ulong4 add_bytes(ulong4 x) {
#if defined(AVX2)
    return vpsadbw(AS_BYTES(x), (char32)0);
#elif defined(NEON)
    return (ulong4)(neon_uaddlp32(neon_uaddlp16(neon_uaddlp8(as_uchar16(x.lo)))),
                    neon_uaddlp32(neon_uaddlp16(neon_uaddlp8(as_uchar16(x.hi)))));
#else
    x = (x & 0x00FF00FF00FF00FFUL) + (x >> 8 & 0x00FF00FF00FF00FFUL);
    return x * 0x0001000100010001UL >> 48;
#endif
}

/* Multiplies unsigned bytes, and adds each four neighbouring products to a sum. */
INLINE uint8 multiply_add_bytes(uint8 sums, ulong4 a, ulong4 b) {
#if defined(AVX2)
    ushort16 x = as_ushort16(a), y = as_ushort16(b);
    int8 even = vpmaddwd(as_short16(x & (ushort)255), as_short16(y & (ushort)255));
    int8 odd = vpmaddwd(as_short16(x >> 8), as_short16(y >> 8));
    return sums + as_uint8(even + odd);
#elif defined(NEON)
    return (uint8)(neon_udot(sums.lo, a.lo, b.lo), neon_udot(sums.hi, a.hi, b.hi));
#else
    UNROLL
    for (uint shift = 0; shift < 32; shift += 8)
        sums += (as_uint8(a) >> shift & 255) * (as_uint8(b) >> shift & 255);
    return sums;
#endif
}

INLINE uint8 multiply_bytes(ulong4 a, ulong4 b) {
    return multiply_add_bytes(0, a, b);
}

/* The same of signed bytes, but with 128 added to each of `b`: x86 wants one side unsigned. Those
 * of `a` must be at most 64 in size, so that two products fit in 16 bits. */
INLINE uint8 multiply_small_bytes(ulong4 a, ulong4 b) {
    b ^= 0x8080808080808080UL;
#ifdef AVX2
    return as_uint8(vpmaddwd(vpmaddubsw(AS_BYTES(b), AS_BYTES(a)), (short16)1));
#else
    int8 sums = 0;
    UNROLL
    for (uint shift = 0; shift < 32; shift += 8)
        sums += (as_int8(as_uint8(a) << (24 - shift)) >> 24) * as_int8(as_uint8(b) >> shift & 255);
    return as_uint8(sums);
#endif
}

#endif
