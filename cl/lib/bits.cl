/* Bit operations on one word. Offsets and widths must be below the word size. */
#ifndef LIB_BITS_CL
#define LIB_BITS_CL

#include "lib/base.cl"

INLINE uint count_bits32(uint word) {
#ifdef PTX
    uint count;
    ASM("popc.b32 %0, %1;" : "=r"(count) : "r"(word));
    return count;
#else
    return popcount(word);
#endif
}

INLINE uint count_bits64(ulong word) {
#ifdef PTX
    uint count;
    ASM("popc.b64 %0, %1;" : "=r"(count) : "l"(word));
    return count;
#else
    return (uint)popcount(word);
#endif
}

/* The position of the highest set bit; -1 for zero. */
INLINE int top_bit(uint word) {
#ifdef PTX
    int position;
    ASM("bfind.u32 %0, %1;" : "=r"(position) : "r"(word));
    return position;
#else
    return 31 - (int)clz(word);
#endif
}

/* Defines extract, extract_signed and insert for one word size. */
#ifdef PTX
#define DEFINE_FIELDS(BITS, word_t, signed_t, REGISTER)                                            \
    INLINE word_t extract##BITS(word_t word, uint offset, uint width) {                            \
        ASM("bfe.u" #BITS " %0, %0, %1, %2;" : "+" REGISTER(word) : "r"(offset), "r"(width));      \
        return word;                                                                               \
    }                                                                                              \
    INLINE word_t extract_signed##BITS(word_t word, uint offset, uint width) {                     \
        ASM("bfe.s" #BITS " %0, %0, %1, %2;" : "+" REGISTER(word) : "r"(offset), "r"(width));      \
        return word;                                                                               \
    }                                                                                              \
    INLINE word_t insert##BITS(word_t word, word_t field, uint offset, uint width) {               \
        ASM("bfi.b" #BITS " %0, %1, %0, %2, %3;"                                                   \
            : "+" REGISTER(word)                                                                   \
            : REGISTER(field), "r"(offset), "r"(width));                                           \
        return word;                                                                               \
    }
#else
#define DEFINE_FIELDS(BITS, word_t, signed_t, REGISTER)                                            \
    INLINE word_t extract##BITS(word_t word, uint offset, uint width) {                            \
        return word >> offset & (((word_t)1 << width) - 1);                                        \
    }                                                                                              \
    INLINE word_t extract_signed##BITS(word_t word, uint offset, uint width) {                     \
        word_t limit = (word_t)1 << width, sign = limit >> 1;                                      \
        return (((word_t)((signed_t)word >> offset) & (limit - 1)) ^ sign) - sign;                 \
    }                                                                                              \
    INLINE word_t insert##BITS(word_t word, word_t field, uint offset, uint width) {               \
        word_t mask = (((word_t)1 << width) - 1) << offset;                                        \
        return (word & ~mask) | (field << offset & mask);                                          \
    }
#endif

DEFINE_FIELDS(32, uint, int, "r")
DEFINE_FIELDS(64, ulong, long, "l")

#endif
