/* The digit-serial multiply-add across a warp, as the GPGPU-Sim simulator defined it.
 *
 * No GPU has this instruction: bitmill computes it with other instructions. It is lossy, since
 * each step keeps only the top `out_bits` significant bits. docs/operations.md defines it. */
#ifndef BITMILL_BSMAD_H
#define BITMILL_BSMAD_H

#include <bitmill/call.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One lane's operands. An array of these is a uint32 array whose last dimension is 6. */
typedef struct bitmill_bsmad_lane {
    uint32_t buffer[4];
    uint32_t synapse;
    uint32_t accum;
} bitmill_bsmad_lane;

typedef struct bitmill_bsmad_args {
    size_t struct_size;
    size_t warps;
    size_t lanes;          /* in a warp: at least its output words, and at most 32; default 32 */
    unsigned in_bits;      /* 1 to 32 */
    unsigned out_bits;     /* 1 to 32 */
    bitmill_input input;   /* warps x lanes of bitmill_bsmad_lane */
    bitmill_output output; /* warps x bitmill_bsmad_words() of uint32_t */
} bitmill_bsmad_args;

/* The output words of one warp, or 0 if a precision is not 1 to 32. */
BITMILL_API size_t bitmill_bsmad_words(unsigned in_bits, unsigned out_bits);

BITMILL_API bitmill_status bitmill_bsmad(bitmill_context *context, const bitmill_bsmad_args *args,
                                         const bitmill_call *call, bitmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
