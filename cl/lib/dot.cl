/* Dot products of words and chunks, for GPUs without tensor cores.
 *
 * A word holds 32 bits, or four unsigned bytes where BYTES is defined. With SIGNED_BYTES as well,
 * the bytes are signed, and so is the product. Sums wrap at 32 bits. */
#ifndef LIB_DOT_CL
#define LIB_DOT_CL

#include "lib/base.cl"

#include <bitmill/dot.cl>

INLINE uint add_word_dot(uint sum, uint a, uint b) {
#if defined(SIGNED_BYTES)
    return bitmill_dot4_signed(a, b, sum);
#elif defined(BYTES)
    return bitmill_dot4(a, b, sum);
#else
    return sum + popcount(a & b);
#endif
}

#if defined(BITMILL_NVIDIA_DOT) && !defined(BYTES)
/* NVIDIA's cards count bits at a quarter of the rate of their logic, which takes three inputs. So
 * a carry-save adder first turns three words into two: the ones and the twos of their sum. */
INLINE uint add_dot(uint sum, uint4 a, uint4 b) {
    uint4 common = a & b;
    uint ones, twos;
    __asm__("lop3.b32 %0, %1, %2, %3, 0x96;" /* the truth table of odd parity */
            : "=r"(ones)
            : "r"(common.x), "r"(common.y), "r"(common.z));
    __asm__("lop3.b32 %0, %1, %2, %3, 0xE8;" /* and that of the majority */
            : "=r"(twos)
            : "r"(common.x), "r"(common.y), "r"(common.z));
    return sum + popcount(ones) + 2 * popcount(twos) + popcount(common.w);
}
#else
INLINE uint add_dot(uint sum, uint4 a, uint4 b) {
    sum = add_word_dot(sum, a.x, b.x);
    sum = add_word_dot(sum, a.y, b.y);
    sum = add_word_dot(sum, a.z, b.z);
    return add_word_dot(sum, a.w, b.w);
}
#endif

INLINE uint dot_chunks(uint4 a, uint4 b) {
    return add_dot(0, a, b);
}

#endif
