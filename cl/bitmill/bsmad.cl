/* bsmad, the digit-serial multiply-add across a warp, which docs/operations.md in the manual
 * defines. Kernels call bitmill_bsmad, at the end of this file; the rest are its parts.
 *
 * Precisions are 1 to 32 bits. Where they are constants, the loops over digits unroll. */
#ifndef BITMILL_BSMAD_CL
#define BITMILL_BSMAD_CL

#include <bitmill/bits.cl>
#include <bitmill/reduce.cl>

/* A lane is four words of digits, and then these two. */
#define BITMILL_BSMAD_SYNAPSE 4
#define BITMILL_BSMAD_ACCUM 5
#define BITMILL_BSMAD_LANE_WORDS 6

struct bitmill_bsmad_format {
    uint in_bits, out_bits;
    uint per_input, per_output; /* digits in a word */
    uint digits, words;         /* in a warp's result */
};

BITMILL_INLINE struct bitmill_bsmad_format bitmill_bsmad_describe(uint in_bits, uint out_bits) {
    uint per_input = 32 / in_bits, per_output = 32 / out_bits, digits = 4 * per_input;
    uint words = (digits + per_output - 1) / per_output;
    return (struct bitmill_bsmad_format){in_bits, out_bits, per_input, per_output, digits, words};
}

BITMILL_INLINE uint bitmill_bsmad_digit(uint word, uint position, uint bits) {
    return bits == 32 ? word : bitmill_bitextract32(word, position * bits, bits);
}

/* Halves the value until it fits in so many bits. */
BITMILL_INLINE uint bitmill_bsmad_narrow(uint value, uint bits) {
    return value >> max(bitmill_top_bit32(value) + 1 - (int)bits, 0);
}

/* Narrows by way of the exponent of a float, since few CPUs count leading zeros in vectors.
 * Clearing the bit below each set bit keeps the conversion from rounding up to a power of two. */
BITMILL_INLINE uint8 bitmill_bsmad_narrow_eight(uint8 values, uint bits) {
    uint8 excess = values >> 1 >> (bits - 1);
    int8 exponent = as_int8(convert_float8(as_int8(excess & ~(excess >> 1)))) >> 23;
    /* With a scalar 0, Oclgrind 21.10 gets max wrong in all lanes but the first. */
    return values >> as_uint8(max(exponent - 126, (int8)0));
}

/* Adds a sum of products to one digit of `accum`, and returns the output digit in its position. */
BITMILL_INLINE uint bitmill_bsmad_finish(uint sum, uint accum, uint position, uint out_bits) {
    uint total =
        bitmill_bsmad_narrow(sum, out_bits) + bitmill_bsmad_digit(accum, position, out_bits);
    return bitmill_bsmad_narrow(total, out_bits) << position * out_bits;
}

/* Defines a function by which one work-item computes one word of a warp's result, from lanes that
 * lie in memory. It walks the lanes eight digits at a time. */
#define BITMILL_DEFINE_BSMAD_WORD(name, space)                                                     \
    BITMILL_INLINE uint name(struct bitmill_bsmad_format f, space const uint *warp, uint lanes,    \
                             uint own_word) {                                                      \
        uint accum = warp[own_word * BITMILL_BSMAD_LANE_WORDS + BITMILL_BSMAD_ACCUM];              \
        uint mask = ~0u >> (32 - f.in_bits), word = 0;                                             \
        uint first = own_word * f.per_output, end = min(first + f.per_output, f.digits);           \
        for (uint digit = first, run; digit < end; digit += run) {                                 \
            uint buffer = digit / f.per_input, position = digit % f.per_input, sums[8];            \
            uint8 shifts = (position + (uint8)(0, 1, 2, 3, 4, 5, 6, 7)) * f.in_bits, total = 0;    \
            space const uint *lane = warp;                                                         \
            for (uint i = 0; i < lanes; i++, lane += BITMILL_BSMAD_LANE_WORDS) {                   \
                uint8 digits = (uint8)lane[buffer] >> shifts & mask;                               \
                total +=                                                                           \
                    bitmill_bsmad_narrow_eight(digits * lane[BITMILL_BSMAD_SYNAPSE], f.out_bits);  \
            }                                                                                      \
            vstore8(total, 0, sums);                                                               \
            run = min(min(end - digit, f.per_input - position), 8u);                               \
            _Pragma("unroll") for (uint i = 0; i < 8; i++) {                                       \
                uint place = digit + i - first;                                                    \
                word |= i < run ? bitmill_bsmad_finish(sums[i], accum, place, f.out_bits) : 0;     \
            }                                                                                      \
        }                                                                                          \
        return word;                                                                               \
    }

BITMILL_DEFINE_BSMAD_WORD(bitmill_bsmad_global_word, global)
BITMILL_DEFINE_BSMAD_WORD(bitmill_bsmad_local_word, local)

#ifdef BITMILL_PTX
/* Lane i holds the sum of digit `first + i`. Returns the part of this lane's output word that
 * those digits make up. */
BITMILL_INLINE uint bitmill_bsmad_gather(struct bitmill_bsmad_format f, uint first, uint sum,
                                         uint accum, uint lane) {
    uint digit = first + lane, word = 0;
    uint previous = bitmill_warp_read(accum, digit / f.per_output);
    uint placed = bitmill_bsmad_finish(sum, previous, digit % f.per_output, f.out_bits);
    placed = digit < f.digits ? placed : 0;
    for (uint position = 0; position < f.per_output; position++) {
        uint holder = lane * f.per_output + position - first;
        uint piece = bitmill_warp_read(placed, holder);
        word |= holder < 32 ? piece : 0;
    }
    return word;
}

/* A hardware warp computes a result: each lane keeps its six words in registers, and each digit
 * costs one warp-wide sum. Returns this lane's word. */
BITMILL_INLINE uint bitmill_bsmad_in_warp(struct bitmill_bsmad_format f,
                                          const uint own[BITMILL_BSMAD_LANE_WORDS]) {
    uint lane = bitmill_group_item() % 32, word = 0, kept = 0;
#pragma unroll
    for (uint buffer = 0; buffer < 4; buffer++) {
        for (uint position = 0; position < f.per_input; position++) {
            uint digit = buffer * f.per_input + position;
            uint product =
                bitmill_bsmad_digit(own[buffer], position, f.in_bits) * own[BITMILL_BSMAD_SYNAPSE];
            uint sum = bitmill_warp_sum(bitmill_bsmad_narrow(product, f.out_bits));
            kept = lane == digit % 32 ? sum : kept;
            if (digit % 32 == 31 || digit == f.digits - 1)
                word |=
                    bitmill_bsmad_gather(f, digit / 32 * 32, kept, own[BITMILL_BSMAD_ACCUM], lane);
        }
    }
    return word;
}
#endif

/* Each 32 neighbouring items of the group are the lanes of one warp, and the last warp may be
 * short. Lane i gets word i of its warp's result, or 0 if the result has fewer words.
 *
 * Every work-item of the group must make the call. `exchange` is local memory with six words for
 * each work-item, and it is free for other use as soon as the call returns. */
BITMILL_INLINE uint bitmill_bsmad(uint4 digits, uint synapse, uint accum, uint in_bits,
                                  uint out_bits, local uint *exchange) {
    struct bitmill_bsmad_format f = bitmill_bsmad_describe(in_bits, out_bits);
    uint own[BITMILL_BSMAD_LANE_WORDS] = {digits.x, digits.y, digits.z, digits.w, synapse, accum};
    uint size = bitmill_group_size(), item = bitmill_group_item(), lane = item % 32, word = 0;
#ifdef BITMILL_PTX
    if (size % 32 == 0)
        return bitmill_bsmad_in_warp(f, own);
#endif
    for (uint i = 0; i < BITMILL_BSMAD_LANE_WORDS; i++)
        exchange[item * BITMILL_BSMAD_LANE_WORDS + i] = own[i];
    bitmill_group_barrier();
    uint first = item - lane;
    if (lane < f.words)
        word = bitmill_bsmad_local_word(f, exchange + first * BITMILL_BSMAD_LANE_WORDS,
                                        min(size - first, 32u), lane);
    bitmill_group_barrier();
    return word;
}

#endif
