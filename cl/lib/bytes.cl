/* Counting bits and multiplying bytes, 32 bytes at a time, for CPUs. */
#ifndef LIB_BYTES_CL
#define LIB_BYTES_CL

#include "lib/base.cl"

#ifdef AVX2
typedef char char32 __attribute__((ext_vector_type(32)));
#define AS_BYTES(x) __builtin_astype(x, char32)
#define AS_LONGS(x) __builtin_astype(x, ulong4)

/* The set bits of 0 to 15, a byte for each. */
#define NIBBLE_COUNTS ((ulong2)(0x0302020102010100UL, 0x0403030203020201UL))

INLINE ulong4 look_up_nibbles(ulong2 table, ulong4 nibbles) {
    return AS_LONGS(__builtin_ia32_pshufb256(AS_BYTES(table.xyxy), AS_BYTES(nibbles)));
}

INLINE ulong4 count_in_nibbles(ulong4 nibbles) {
    return look_up_nibbles(NIBBLE_COUNTS, nibbles);
}
#endif

#define LOW_NIBBLES 0x0F0F0F0F0F0F0F0FUL

/* Each byte's count, in that byte. Up to 31 such vectors can be added before a byte overflows. */
INLINE ulong4 count_in_bytes(ulong4 x) {
#ifdef AVX2
    return count_in_nibbles(x & LOW_NIBBLES) + count_in_nibbles(x >> 4 & LOW_NIBBLES);
#else
    x -= x >> 1 & 0x5555555555555555UL;
    x = (x & 0x3333333333333333UL) + (x >> 2 & 0x3333333333333333UL);
    return (x + (x >> 4)) & LOW_NIBBLES;
#endif
}

#if defined(AVX2) && GROUP == 1
/* Masking one side's nibbles outside a loop saves a step inside it. The asm keeps the compiler from
 * undoing that. In larger groups, any asm crashes PoCL 5 and 6. */
INLINE void split_nibbles(ulong4 bytes, ulong4 *low, ulong4 *high) {
    *low = bytes & LOW_NIBBLES;
    *high = bytes >> 4 & LOW_NIBBLES;
    __asm__("" : "+x"(*low), "+x"(*high));
}
#endif

/* count_in_bytes of `own & theirs`, where a loop keeps `own` the same. */
INLINE ulong4 count_common_in_bytes(ulong4 own, ulong4 theirs) {
#if defined(AVX2) && GROUP == 1
    ulong4 low, high;
    split_nibbles(own, &low, &high);
    return count_in_nibbles(theirs & low) + count_in_nibbles(theirs >> 4 & high);
#else
    return count_in_bytes(own & theirs);
#endif
}

/* The sum of the eight bytes of each component. */
INLINE ulong4 add_bytes(ulong4 x) {
#ifdef AVX2
    return AS_LONGS(__builtin_ia32_psadbw256(AS_BYTES(x), (char32)0));
#else
    x = (x & 0x00FF00FF00FF00FFUL) + (x >> 8 & 0x00FF00FF00FF00FFUL);
    return x * 0x0001000100010001UL >> 48;
#endif
}

/* Multiplies unsigned bytes, and adds each four neighbouring products. */
INLINE uint8 multiply_bytes(ulong4 a, ulong4 b) {
#ifdef AVX2
    ushort16 x = as_ushort16(a), y = as_ushort16(b);
    return as_uint8(
        __builtin_ia32_pmaddwd256(as_short16(x & (ushort)255), as_short16(y & (ushort)255)) +
        __builtin_ia32_pmaddwd256(as_short16(x >> 8), as_short16(y >> 8)));
#else
    uint8 sums = 0;
    UNROLL
    for (uint shift = 0; shift < 32; shift += 8)
        sums += (as_uint8(a) >> shift & 255) * (as_uint8(b) >> shift & 255);
    return sums;
#endif
}

/* The same of signed bytes, but with 128 added to each of `b`: x86 wants one side unsigned. Those
 * of `a` must be at most 64 in size, so that two products fit in 16 bits. */
INLINE uint8 multiply_small_bytes(ulong4 a, ulong4 b) {
    b ^= 0x8080808080808080UL;
#ifdef AVX2
    short16 pairs = __builtin_ia32_pmaddubsw256(AS_BYTES(b), AS_BYTES(a));
    return as_uint8(__builtin_ia32_pmaddwd256(pairs, (short16)1));
#else
    int8 sums = 0;
    UNROLL
    for (uint shift = 0; shift < 32; shift += 8)
        sums += (as_int8(as_uint8(a) << (24 - shift)) >> 24) * as_int8(as_uint8(b) >> shift & 255);
    return as_uint8(sums);
#endif
}

#endif
