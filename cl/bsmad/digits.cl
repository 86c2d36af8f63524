/* What the kernels of the digit-serial multiply-add share; docs/operations.md defines it.
 *
 * BITS, where defined, fixes both precisions so that the digit loops unroll. */
#ifndef BSMAD_DIGITS_CL
#define BSMAD_DIGITS_CL

#include "lib/bits.cl"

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

#endif
