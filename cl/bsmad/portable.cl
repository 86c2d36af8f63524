/* bsmad for any device. An item takes one output word and walks the lanes itself, eight digits at a
 * time, so nothing passes between items. */
#include "bsmad/digits.cl"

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
