/* Moving bytes about in a CPU's vectors. A vector is two halves of 16 bytes, and no byte passes
 * from one to the other, as in AVX2. */
#ifndef LIB_SHUFFLE_CL
#define LIB_SHUFFLE_CL

#include "lib/bytes.cl"

#define HALF_BYTES 16
#define EVERY_BYTE(byte) (0x0101010101010101UL * (uchar)(byte))

INLINE ulong2 look_up_in_half(ulong2 table, ulong2 nibbles) {
#ifdef NEON
    return as_ulong2(neon_tbl(as_uchar16(table), as_uchar16(nibbles)));
#else
    /* Each byte's low three bits pick a byte of both words, and the fourth picks the word. */
    ulong2 found = 0;
    UNROLL_BY(1)
    for (uint shift = 0; shift < 64; shift += 8) {
        ulong2 nibble = nibbles >> shift;
        ulong2 word = bitselect(table.xx, table.yy, -(nibble >> 3 & 1));
        found |= (word >> 8 * (nibble & 7) & 255) << shift;
    }
    return found;
#endif
}

/* Replaces each byte, which must be below 16, with that byte of its own half of `tables`. */
INLINE ulong4 look_up_in_halves(ulong4 tables, ulong4 nibbles) {
#ifdef AVX2
    return AS_LONGS(vpshufb(AS_BYTES(tables), AS_BYTES(nibbles)));
#else
    return (ulong4)(look_up_in_half(tables.lo, nibbles.lo), look_up_in_half(tables.hi, nibbles.hi));
#endif
}

INLINE ulong2 interleave_words(ulong a, ulong b) {
    return as_ulong2(as_uchar16((ulong2)(a, b)).s08192a3b4c5d6e7f);
}

/* Takes bytes from `a` and `b` in turn: in each half, the first eight of both, or the last. */
INLINE ulong4 interleave_bytes(ulong4 a, ulong4 b, bool last) {
#ifdef AVX2
#define FOUR_PAIRS(i) i, i + 32, i + 1, i + 33, i + 2, i + 34, i + 3, i + 35
#define INTERLEAVED(i)                                                                             \
    AS_LONGS(__builtin_shufflevector(AS_BYTES(a), AS_BYTES(b), FOUR_PAIRS(i), FOUR_PAIRS(i + 4),   \
                                     FOUR_PAIRS(i + 16), FOUR_PAIRS(i + 20)))
    return last ? INTERLEAVED(8) : INTERLEAVED(0);
#else
    return last ? (ulong4)(interleave_words(a.y, b.y), interleave_words(a.w, b.w))
                : (ulong4)(interleave_words(a.x, b.x), interleave_words(a.z, b.z));
#endif
}

/* Transposes each half of sixteen vectors, and gives the first eight results or the last: no more
 * fit in registers. Byte j of vector i becomes byte i of vector j. Write a byte's place as the bits
 * of (vector, byte): each of four perfect shuffles rotates them by one. */
INLINE void transpose_halves(ulong4 to[8], const ulong4 from[HALF_BYTES], bool last) {
    UNROLL
    for (uint i = 0; i < 8; i++)
        to[i] = interleave_bytes(from[i], from[i + 8], last);
    UNROLL
    for (uint round = 1; round < 4; round++) {
        ulong4 shuffled[8];
        UNROLL
        for (uint i = 0; i < 8; i++)
            shuffled[i] = interleave_bytes(to[i / 2], to[i / 2 + 4], i % 2);
        UNROLL
        for (uint i = 0; i < 8; i++)
            to[i] = shuffled[i];
    }
}

/* Each half gets a byte for each word in that half of the four vectors. They must fit. */
INLINE ulong4 words_to_bytes(const uint8 words[4]) {
#ifdef AVX2
    return AS_LONGS(vpackuswb(vpackusdw(words[0], words[1]), vpackusdw(words[2], words[3])));
#else
    uint16 low = (uint16)(words[0].lo, words[1].lo, words[2].lo, words[3].lo);
    uint16 high = (uint16)(words[0].hi, words[1].hi, words[2].hi, words[3].hi);
    return (ulong4)(as_ulong2(convert_uchar16(low)), as_ulong2(convert_uchar16(high)));
#endif
}

/* The top bit of each byte, with the first byte's lowest. */
INLINE uint top_bits(ulong4 bytes) {
#ifdef AVX2
    return vpmovmskb(AS_BYTES(bytes));
#else
    /* The multiply moves the eight bits of two words into a top byte. */
    uint8 bits = as_uint8(bytes) >> 7 & 0x01010101;
    uint4 gathered = (bits.even | bits.odd << 4) * 0x01020408u;
    return as_uint(as_uchar16(gathered).s37bf);
#endif
}

/* Adds byte to byte, modulo 256. */
INLINE ulong4 add_bytewise(ulong4 a, ulong4 b) {
#ifdef AVX2
    return AS_LONGS(AS_BYTES(a) + AS_BYTES(b));
#else
    return (ulong4)(as_ulong2(as_uchar16(a.lo) + as_uchar16(b.lo)),
                    as_ulong2(as_uchar16(a.hi) + as_uchar16(b.hi)));
#endif
}

/* Lowers the bytes that are above `most` to it. */
INLINE ulong4 cap_bytes(ulong4 bytes, uchar most) {
#ifdef AVX2
    typedef uchar uchar32 __attribute__((ext_vector_type(32)));
    uchar32 all = __builtin_astype(bytes, uchar32), cap = most;
    return AS_LONGS(all < cap ? all : cap);
#else
    return (ulong4)(as_ulong2(min(as_uchar16(bytes.lo), (uchar16)most)),
                    as_ulong2(min(as_uchar16(bytes.hi), (uchar16)most)));
#endif
}

/* A 16-bit sum for each of a vector's bytes. Adding whole pairs of bytes saves masking the even
 * ones, since the odd ones' share can be taken off at the end. */
struct byte_sums {
    ushort16 pairs, odd;
};

INLINE void add_to_byte_sums(struct byte_sums *sums, ulong4 bytes) {
    sums->pairs += as_ushort16(bytes);
    sums->odd += as_ushort16(bytes) >> 8;
}

INLINE ushort16 even_sums(struct byte_sums sums) {
    return sums.pairs - (sums.odd << 8);
}

#endif
