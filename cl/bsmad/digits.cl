/* What the kernels of the digit-serial multiply-add share; docs/operations.md defines it.
 *
 * BITS, where defined, fixes both precisions so that the digit loops unroll. */
#ifndef BSMAD_DIGITS_CL
#define BSMAD_DIGITS_CL

#include "lib/base.cl"

#include <bitmill/bsmad.cl>

#define LANE_WORDS BITMILL_BSMAD_LANE_WORDS

typedef struct bitmill_bsmad_format format_t;

INLINE format_t describe(uint in_bits, uint out_bits) {
#ifdef BITS
    in_bits = out_bits = BITS;
#endif
    return bitmill_bsmad_describe(in_bits, out_bits);
}

#endif
