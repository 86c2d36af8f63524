/* What packing and unpacking share.
 *
 * A 64-bit word holds 8, 4, 2 or 1 values, and their fields are one run of at most 64 bits in the
 * stream. Up to three steps of shifts and masks turn a word into its run, or back, for all its
 * values at once. Here four values of 16 bits become fields of 3:
 *
 *     .............ddd .............ccc .............bbb .............aaa
 *     ................ ..........dddccc ................ ..........bbbaaa
 *     ................ ................ ................ ....dddcccbbbaaa
 *
 * Only the shifts and masks depend on the width, so one build serves every width and type. A group
 * takes one tile of words (see lib/stream.cl), whose runs start and end on a word of the stream. */
#ifndef BITPACK_RUNS_CL
#define BITPACK_RUNS_CL

#include "lib/stream.cl"
#include "lib/unaligned.cl"

#if VECTOR == 8 /* a CPU's variant, which takes any alignment */
typedef ulong4 words_t;
#define WORDS 4
#define EACH_WORD(f) ((words_t)(f(0), f(1), f(2), f(3)))
#else
typedef ulong2 words_t;
#define WORDS 2
#define EACH_WORD(f) ((words_t)(f(0), f(1)))
#endif

#define TILE_BYTES (TILE_VECTORS * (uint)sizeof(words_t))

/* One step moves the upper half of each lane's fields between the middle of the lane and the end
 * of the lower half. Where the high bit comes first, the halves also change places. */
struct step {
    ulong low_mask, high_mask;
    uint low_shift, high_shift;
};

struct format {
    uint width, value_bits, run_bits;
    bool high_first;
    struct step steps[3]; /* for lanes of 64, 32 and 16 bits */
};

INLINE ulong low_bits(uint count) {
    return count ? ~0ul >> (64 - count) : 0;
}

/* The lowest bit of each lane of 8, 16, 32 or 64 bits. */
INLINE ulong lane_starts(uint lane_bits) {
    return lane_bits == 8    ? 0x0101010101010101ul
           : lane_bits == 16 ? 0x0001000100010001ul
           : lane_bits == 32 ? 0x0000000100000001ul
                             : 1;
}

INLINE struct format format_of(uint width, uint value_bits, bool high_first) {
    struct format format = {width, value_bits, width << (clz(value_bits) - clz(64u)), high_first};
    UNROLL
    for (uint i = 0; i < 3; i++) {
        uint middle = 32 >> i, bits = format.run_bits >> (i + 1);
        ulong mask = low_bits(bits) * lane_starts(2 * middle);
        format.steps[i] = (struct step){mask, mask << middle, high_first ? bits : 0,
                                        high_first ? middle : middle - bits};
    }
    return format;
}

/* Whether all the runs of a vector fit in one word. */
INLINE bool joins_runs(struct format format) {
    return WORDS * format.run_bits <= 64;
}

/* From runs in the low bits of each word, to values. Higher bits of the words are ignored. */
INLINE words_t spread(struct format format, words_t x) {
    if (format.value_bits == 64)
        return x & low_bits(format.width);
    UNROLL
    for (uint i = 0; i < 3; i++) {
        struct step step = format.steps[i];
        if (format.value_bits <= 32 >> i)
            x = (x >> step.low_shift & step.low_mask) | (x << step.high_shift & step.high_mask);
    }
    return x;
}

/* The reverse. The bits of a value above its field are dropped. */
INLINE words_t squeeze(struct format format, words_t x) {
    if (format.value_bits == 64)
        return x & low_bits(format.width);
    UNROLL
    for (int i = 2; i >= 0; i--) {
        struct step step = format.steps[i];
        if (format.value_bits <= 32 >> i)
            x = (x & step.low_mask) << step.low_shift | (x & step.high_mask) >> step.high_shift;
    }
    return x;
}

/* A word of the stream, in a register, starts at its high bit if the stream does. These move bits
 * towards its end and its start, and convert it to or from its order in memory. */
#define LATER(format, bits, by) ((format).high_first ? (bits) >> (by) : (bits) << (by))
#define EARLIER(format, bits, by) ((format).high_first ? (bits) << (by) : (bits) >> (by))

INLINE ulong in_stream_order(struct format format, ulong word) {
    return format.high_first ? as_ulong(as_uchar8(word).s76543210) : word;
}

/* For ragged ends and misaligned memory: the word at byte `at`, of memory that has `size` bytes. */
INLINE ulong load_within(global const uchar *bytes, uint at, uint size) {
    ulong word = 0;
    KEEP_SCALAR
    for (uint i = 0; i < 8 && at + i < size; i++)
        word |= (ulong)bytes[at + i] << 8 * i;
    return word;
}

INLINE void store_within(global uchar *bytes, uint at, uint size, ulong word) {
    KEEP_SCALAR
    for (uint i = 0; i < 8 && at + i < size; i++)
        bytes[at + i] = word >> 8 * i;
}

/* Where a group's tile starts in each array, and the bytes that the tile has there. */
struct tile {
    ulong values_at, stream_at;
    uint value_bytes, stream_bytes;
};

INLINE struct tile own_tile(struct format format, ulong count) {
    uint stream_bytes = TILE_BYTES / 64 * format.run_bits;
    struct tile tile = {get_group_id(0) * (ulong)TILE_BYTES, get_group_id(0) * (ulong)stream_bytes};
    tile.value_bytes = min(count * (format.value_bits / 8) - tile.values_at, (ulong)TILE_BYTES);
    tile.stream_bytes =
        min(DIVIDE_UP(count * format.width, 8) - tile.stream_at, (ulong)stream_bytes);
    return tile;
}

#endif
