/* Turns 32 terms from codes into bit planes, and back, in registers.
 *
 * As codes they fill eight words: term t is byte t % 4 of word t / 4. In a plane, it is bit t. */
#ifndef IGEMM_PLANES_CL
#define IGEMM_PLANES_CL

#include "lib/permute.cl"

#define WORDS 8
#define EACH_BYTE 0x01010101u

/* A multiply gathers bits that lie 8 apart: it moves those of byte b up by 7b less than those of
 * byte 0, and no two of its partial products meet. */
#if defined(__x86_64__) || defined(__aarch64__)
/* In a CPU's vectors: each pair of words gives a top byte, and one shuffle collects the four. */
INLINE uint plane_of(const uint codes[WORDS], uint plane) {
    uint8 bits = vload8(0, codes) >> plane & EACH_BYTE;
    uint4 gathered = (bits.even | bits.odd << 4) * 0x01020408u;
    return as_uint(as_uchar16(gathered).s37bf);
}
#else
/* Each word gives a top nibble in two instructions, and a funnel shift takes it in. */
INLINE uint plane_of(const uint codes[WORDS], uint plane) {
    uint mask = EACH_BYTE << plane;
    uint multiplier = 0x10204080u >> plane;
    uint bits = 0;
    UNROLL
    for (int i = WORDS - 1; i >= 0; i--)
        bits = bits << 4 | (codes[i] & mask) * multiplier >> 28;
    return bits;
}
#endif

/* Byte j of word i becomes byte i of word j. */
INLINE uint4 transpose_bytes(uint4 rows) {
#ifdef PTX
    uint2 low = (uint2)(pick_bytes(rows.x, rows.y, 0x5140), pick_bytes(rows.z, rows.w, 0x5140));
    uint2 high = (uint2)(pick_bytes(rows.x, rows.y, 0x7362), pick_bytes(rows.z, rows.w, 0x7362));
    return (uint4)(pick_bytes(low.x, low.y, 0x5410), pick_bytes(low.x, low.y, 0x7632),
                   pick_bytes(high.x, high.y, 0x5410), pick_bytes(high.x, high.y, 0x7632));
#else
    uint2 even = (rows.xz & 0x00FF00FF) | (rows.yw << 8 & 0xFF00FF00);
    uint2 odd = (rows.xz >> 8 & 0x00FF00FF) | (rows.yw & 0xFF00FF00);
    uint2 first = (uint2)(even.x, odd.x), second = (uint2)(even.y, odd.y);
    return (uint4)((first & 0xFFFF) | second << 16, first >> 16 | (second & 0xFFFF0000));
#endif
}

/* The words hold four 8 x 8 matrices of bits side by side, one in each byte, with a word for each
 * row. This exchanges the off-diagonal corners of each square of twice `size`. `low` has the
 * squares' low columns. */
INLINE void exchange_corners(uint words[WORDS], uint size, uint low) {
    UNROLL
    for (uint i = 0; i < WORDS; i++) {
        if (i & size)
            continue;
        uint upper = words[i], lower = words[i + size];
        words[i] = pick_bits(lower << size, upper, low);
        words[i + size] = pick_bits(lower, upper >> size, low);
    }
}

/* In place, from a word for each of up to eight planes. Words past `planes` must be zero, and cost
 * nothing if that is a constant. */
INLINE void planes_to_codes(uint words[WORDS], uint planes) {
    exchange_corners(words, 1, 0x55555555);
    exchange_corners(words, 2, 0x33333333);

    /* Now nibble n of word i holds four planes of term 4n + i % 4: the low ones for i < 4. */
    uint4 low = transpose_bytes((uint4)(words[0], words[1], words[2], words[3]));
    uint4 high = planes > 4 ? transpose_bytes((uint4)(words[4], words[5], words[6], words[7])) : 0;
    uint4 even = bitselect(high << 4, low, (uint4)0x0F0F0F0F);
    uint4 odd = bitselect(high, low >> 4, (uint4)0x0F0F0F0F);
    vstore8((uint8)(even, odd).s04152637, 0, words);
}

#endif
