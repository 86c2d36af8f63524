/* A batch of integer products whose factors are bytes, read where they lie. It mirrors
 * host/ops/igemm/unpacked.c.
 *
 * The lines of `few` and of `many` have k terms each. Either factor may be A, so C has a stride for
 * both. A byte less its type's bias is an unsigned code, which has none of the banned bits unless
 * the value is outside its type. A kernel that meets such a value sets `misfit`. */
#ifndef IGEMM_UNPACKED_PROBLEM_CL
#define IGEMM_UNPACKED_PROBLEM_CL

#include "lib/base.cl"

struct byte_factor {
    global const uchar *at;
    ulong line_stride, term_stride, batch_stride;
    uint lines;
    int bias;
    uint banned_bits;
};

#define BYTE_FACTOR(f)                                                                             \
    INPUT(f), ulong f##_line, ulong f##_term, ulong f##_batch, uint f##_lines, int f##_bias,       \
        uint f##_banned
#define BYTE_FACTOR_OF(f)                                                                          \
    ((struct byte_factor){AT(const uchar, f), f##_line, f##_term, f##_batch, f##_lines, f##_bias,  \
                          f##_banned})

#define UNPACKED_PROBLEM                                                                           \
    BYTE_FACTOR(few), BYTE_FACTOR(many), uint k, ulong batches, OUTPUT(c), ulong c_few,            \
        ulong c_many, ulong c_batch, OUTPUT(misfit)

/* Adds the bits of the value's code to `*seen`. */
INLINE int value_at(struct byte_factor factor, ulong line, ulong term, uint *seen) {
    uchar code = factor.at[line * factor.line_stride + term * factor.term_stride] - factor.bias;
    *seen |= code;
    return code + factor.bias;
}

#endif
