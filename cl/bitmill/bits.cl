/* Bit counts and bit fields of one word. */
#ifndef BITMILL_BITS_CL
#define BITMILL_BITS_CL

#include <bitmill/base.cl>

BITMILL_INLINE uint bitmill_popcount32(uint word) {
#ifdef BITMILL_PTX
    uint count;
    __asm__("popc.b32 %0, %1;" : "=r"(count) : "r"(word));
    return count;
#else
    return popcount(word);
#endif
}

BITMILL_INLINE uint bitmill_popcount64(ulong word) {
#ifdef BITMILL_PTX
    uint count;
    __asm__("popc.b64 %0, %1;" : "=r"(count) : "l"(word));
    return count;
#else
    return (uint)popcount(word);
#endif
}

/* The position of the highest set bit; -1 for zero. */
BITMILL_INLINE int bitmill_top_bit32(uint word) {
#ifdef BITMILL_PTX
    int position;
    __asm__("bfind.u32 %0, %1;" : "=r"(position) : "r"(word));
    return position;
#else
    return 31 - (int)clz(word);
#endif
}

/* Defines these functions for words of 32 or 64 bits:
 *   bitmill_bitextract32(word, offset, width)          the field, with zeros above it
 *   bitmill_bitextract_signed32(word, offset, width)   the field, with copies of its top bit
 *   bitmill_bitinsert32(word, field, offset, width)    the word, with the field replaced
 *
 * The offset and the width are taken modulo the word size, as OpenCL C takes a shift's count. PTX's
 * bfe and bfi would clamp them instead. A field ends at the top of the word at the latest. */
#ifdef BITMILL_PTX
#define BITMILL_DEFINE_FIELDS(SIZE, word_t, signed_t, REGISTER)                                    \
    BITMILL_INLINE word_t bitmill_bitextract##SIZE(word_t word, uint offset, uint width) {         \
        __asm__("bfe.u" #SIZE " %0, %0, %1, %2;"                                                   \
                : "+" REGISTER(word)                                                               \
                : "r"(offset % SIZE), "r"(width % SIZE));                                          \
        return word;                                                                               \
    }                                                                                              \
    BITMILL_INLINE signed_t bitmill_bitextract_signed##SIZE(word_t word, uint offset,              \
                                                            uint width) {                          \
        __asm__("bfe.s" #SIZE " %0, %0, %1, %2;"                                                   \
                : "+" REGISTER(word)                                                               \
                : "r"(offset % SIZE), "r"(width % SIZE));                                          \
        return (signed_t)word;                                                                     \
    }                                                                                              \
    BITMILL_INLINE word_t bitmill_bitinsert##SIZE(word_t word, word_t field, uint offset,          \
                                                  uint width) {                                    \
        __asm__("bfi.b" #SIZE " %0, %1, %0, %2, %3;"                                               \
                : "+" REGISTER(word)                                                               \
                : REGISTER(field), "r"(offset % SIZE), "r"(width % SIZE));                         \
        return word;                                                                               \
    }
#else
#define BITMILL_DEFINE_FIELDS(SIZE, word_t, signed_t, REGISTER)                                    \
    BITMILL_INLINE word_t bitmill_bitextract##SIZE(word_t word, uint offset, uint width) {         \
        return word >> offset & (((word_t)1 << width) - 1);                                        \
    }                                                                                              \
    BITMILL_INLINE signed_t bitmill_bitextract_signed##SIZE(word_t word, uint offset,              \
                                                            uint width) {                          \
        word_t limit = (word_t)1 << width, sign = limit >> 1;                                      \
        return (signed_t)((((word_t)((signed_t)word >> offset) & (limit - 1)) ^ sign) - sign);     \
    }                                                                                              \
    BITMILL_INLINE word_t bitmill_bitinsert##SIZE(word_t word, word_t field, uint offset,          \
                                                  uint width) {                                    \
        word_t mask = (((word_t)1 << width) - 1) << offset;                                        \
        return (word & ~mask) | (field << offset & mask);                                          \
    }
#endif

BITMILL_DEFINE_FIELDS(32, uint, int, "r")
BITMILL_DEFINE_FIELDS(64, ulong, long, "l")

#endif
