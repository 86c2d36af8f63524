/* The twins of PTX instructions on one work-item's own registers. Every kernel starts with this. */
#include "../machine/twins.h"

/* Offsets and widths are taken from a register's low byte, and do not wrap. */
#define DEFINE_FIELD_TWINS(BITS, word_t)                                                           \
    static inline word_t twin_low_bits##BITS(uint count) {                                         \
        return count < BITS ? ((word_t)1 << count) - 1 : ~(word_t)0;                               \
    }                                                                                              \
    static inline word_t twin_bfe_u##BITS(word_t word, uint offset, uint width) {                  \
        offset &= 255;                                                                             \
        return offset < BITS ? word >> offset & twin_low_bits##BITS(width & 255) : 0;              \
    }                                                                                              \
    static inline word_t twin_bfe_s##BITS(word_t word, uint offset, uint width) {                  \
        offset &= 255;                                                                             \
        width &= 255;                                                                              \
        uint top = min(offset + width - 1, BITS - 1u);                                             \
        uint taken = min(width, sub_sat((uint)BITS, offset));                                      \
        bool is_negative = width > 0 && word >> top & 1;                                           \
        word_t extension = is_negative ? ~twin_low_bits##BITS(taken) : 0;                          \
        return twin_bfe_u##BITS(word, offset, width) | extension;                                  \
    }                                                                                              \
    static inline word_t twin_bfi_b##BITS(word_t field, word_t word, uint offset, uint width) {    \
        offset &= 255;                                                                             \
        word_t mask = offset < BITS ? twin_low_bits##BITS(width & 255) << offset : 0;              \
        return (word & ~mask) | (field << offset & mask);                                          \
    }

DEFINE_FIELD_TWINS(32, uint)
DEFINE_FIELD_TWINS(64, ulong)

static inline int4 twin_bytes_u32(uint word) {
    return convert_int4(as_uchar4(word));
}

static inline int4 twin_bytes_s32(uint word) {
    return convert_int4(as_char4(word));
}

static inline uint twin_dp4a(int4 a, int4 b, uint sum) {
    int4 products = a * b;
    return sum + products.x + products.y + products.z + products.w;
}

/* Each nibble of `selector` picks one of eight bytes or, with its top bit, that byte's sign. */
static inline uint twin_prmt(uint low, uint high, uint selector) {
    uint result = 0;
    for (uint i = 0; i < 4; i++) {
        uint nibble = selector >> 4 * i & 15;
        uint byte = upsample(high, low) >> 8 * (nibble & 7) & 255;
        result |= (nibble & 8 ? byte / 128 * 255 : byte) << 8 * i;
    }
    return result;
}

/* Bit 4a + 2b + c of `table` is the result wherever the three words have the bits a, b and c. */
static inline uint twin_lop3(uint a, uint b, uint c, uint table) {
    uint result = 0;
    for (uint row = 0; row < 8; row++)
        if (table >> row & 1)
            result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}
