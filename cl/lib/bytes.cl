/* Counting bits 32 bytes at a time, for CPUs. */
#ifndef LIB_BYTES_CL
#define LIB_BYTES_CL

#include "lib/base.cl"

#ifdef AVX2
typedef char char32 __attribute__((ext_vector_type(32)));
#define AS_BYTES(x) __builtin_astype(x, char32)
#define AS_LONGS(x) __builtin_astype(x, ulong4)
#endif

/* Each byte's count, in that byte. Up to 31 such vectors can be added before a byte overflows. */
INLINE ulong4 count_in_bytes(ulong4 x) {
    const ulong4 low = 0x0F0F0F0F0F0F0F0FUL;
#ifdef AVX2
    const char32 table = AS_BYTES((ulong2)(0x0302020102010100UL, 0x0403030203020201UL).xyxy);
    return AS_LONGS(__builtin_ia32_pshufb256(table, AS_BYTES(x & low))) +
           AS_LONGS(__builtin_ia32_pshufb256(table, AS_BYTES(x >> 4 & low)));
#else
    x -= x >> 1 & 0x5555555555555555UL;
    x = (x & 0x3333333333333333UL) + (x >> 2 & 0x3333333333333333UL);
    return (x + (x >> 4)) & low;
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

#endif
