/* The digit-serial multiply-add; docs/operations.md defines it.
 *
 * With PTX, a hardware warp takes one of the problem's warps: a lane keeps its six words in
 * registers, and each digit costs one warp-wide sum. Without, an item takes one output word and
 * walks the lanes itself, eight digits at a time, so nothing passes between items.
 *
 * BITS, where defined, fixes both precisions so that the digit loops unroll. */
#include "lib/bits.cl"
#include "lib/team.cl"

#define LANE_WORDS 6
#define SYNAPSE 4
#define ACCUM 5

struct format {
    uint in_bits, out_bits;
    uint per_input, per_output; /* digits in a word */
    uint digits, words;         /* in a warp's result */
};

INLINE struct format describe(uint in_bits, uint out_bits) {
#ifdef BITS
    in_bits = out_bits = BITS;
#endif
    uint per_input = 32 / in_bits, per_output = 32 / out_bits, digits = 4 * per_input;
    return (struct format){in_bits,    out_bits, per_input,
                           per_output, digits,   DIVIDE_UP(digits, per_output)};
}

INLINE uint digit_of(uint word, uint position, uint bits) {
    return bits == 32 ? word : extract32(word, position * bits, bits);
}

INLINE uint narrow(uint value, uint bits) {
    return value >> max(top_bit(value) + 1 - (int)bits, 0);
}

INLINE uint finish_digit(uint sum, uint accum, uint position, uint out_bits) {
    uint previous = digit_of(accum, position, out_bits);
    return narrow(narrow(sum, out_bits) + previous, out_bits) << position * out_bits;
}

#ifdef PTX
/* Lane i holds the sum of digit `first + i`. Returns the part of this lane's output word that
 * those digits make up. */
INLINE uint finish_digits(struct format f, uint first, uint sum, uint accum, uint lane) {
    uint digit = first + lane, word = 0;
    uint placed =
        finish_digit(sum, warp_read(accum, digit / f.per_output), digit % f.per_output, f.out_bits);
    placed = digit < f.digits ? placed : 0;
    for (uint position = 0; position < f.per_output; position++) {
        uint holder = lane * f.per_output + position - first, piece = warp_read(placed, holder);
        word |= holder < 32 ? piece : 0;
    }
    return word;
}

KERNEL void bsmad(INPUT(input), OUTPUT(output), ulong warps, uint lanes, uint in_bits,
                  uint out_bits) {
    struct format f = describe(in_bits, out_bits);
    ulong warp = get_global_id(0) / 32;
    uint lane = get_local_id(0) % 32, own[LANE_WORDS];
    if (warp >= warps)
        return;
    UNROLL
    for (uint i = 0; i < LANE_WORDS; i++)
        own[i] = lane < lanes ? AT(const uint, input)[(warp * lanes + lane) * LANE_WORDS + i] : 0;

    uint word = 0, kept = 0;
    UNROLL
    for (uint buffer = 0; buffer < 4; buffer++) {
        for (uint position = 0; position < f.per_input; position++) {
            uint digit = buffer * f.per_input + position;
            uint product = digit_of(own[buffer], position, f.in_bits) * own[SYNAPSE];
            uint sum = warp_sum(narrow(product, f.out_bits));
            kept = lane == digit % 32 ? sum : kept;
            if (digit % 32 == 31 || digit == f.digits - 1)
                word |= finish_digits(f, digit / 32 * 32, kept, own[ACCUM], lane);
        }
    }
    if (lane < f.words)
        AT(uint, output)[warp * f.words + lane] = word;
}
#else
/* Narrows by way of the exponent of a float, since few CPUs count leading zeros in vectors.
 * Clearing the bit below each set bit keeps the conversion from rounding up to a power of two. */
INLINE uint8 narrow_eight(uint8 values, uint bits) {
    uint8 excess = values >> 1 >> (bits - 1);
    int8 exponent = as_int8(convert_float8(as_int8(excess & ~(excess >> 1)))) >> 23;
    /* With a scalar 0, Oclgrind 21.10 gets max wrong in all lanes but the first. */
    return values >> as_uint8(max(exponent - 126, (int8)0));
}

KERNEL void bsmad(INPUT(input), OUTPUT(output), ulong warps, uint lanes, uint in_bits,
                  uint out_bits) {
    struct format f = describe(in_bits, out_bits);
    ulong warp = get_global_id(0) / f.words;
    uint own_word = get_global_id(0) - warp * f.words, word = 0;
    if (warp >= warps)
        return;
    global const uint *first_lane = AT(const uint, input) + warp * lanes * LANE_WORDS;
    uint accum = first_lane[own_word * LANE_WORDS + ACCUM], mask = ~0u >> (32 - f.in_bits);

    uint first = own_word * f.per_output, end = min(first + f.per_output, f.digits);
    for (uint digit = first, run; digit < end; digit += run) {
        uint buffer = digit / f.per_input, position = digit % f.per_input, sums[8];
        uint8 shifts = (position + (uint8)(0, 1, 2, 3, 4, 5, 6, 7)) * f.in_bits, total = 0;
        global const uint *lane = first_lane;
        for (uint i = 0; i < lanes; i++, lane += LANE_WORDS)
            total +=
                narrow_eight(((uint8)lane[buffer] >> shifts & mask) * lane[SYNAPSE], f.out_bits);
        vstore8(total, 0, sums);
        run = min(min(end - digit, f.per_input - position), 8u);
        UNROLL
        for (uint i = 0; i < 8; i++)
            word |= i < run ? finish_digit(sums[i], accum, digit + i - first, f.out_bits) : 0;
    }
    AT(uint, output)[get_global_id(0)] = word;
}
#endif
