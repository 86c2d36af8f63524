/* Matrix multiplication in fp32: BLAS SGEMM, with strided batches. */
#ifndef BITMILL_SGEMM_H
#define BITMILL_SGEMM_H

#include <bitmill/call.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum bitmill_layout {
    BITMILL_ROW_MAJOR = 0,
    BITMILL_COLUMN_MAJOR = 1,
} bitmill_layout;

typedef enum bitmill_math {
    BITMILL_MATH_FMA = 0, /* fp32 multiply-adds */

    /* Allows three TF32 tensor-core products in place of one in fp32, which is faster but keeps
     * about 22 of an input's 24 bits. Plain fp32 runs instead if the device has no such cores, if
     * the matrices are too small or thin to gain, or if a value is outside the split's range. */
    BITMILL_MATH_SPLIT = 1,
} bitmill_math;

/* Strides are in floats, from one matrix to the next. A stride of 0 shares A or B among all the
 * products. No two matrices of C may have an element in common. This struct will not grow. */
typedef struct bitmill_batch {
    size_t count;
    size_t stride_a;
    size_t stride_b;
    size_t stride_c;
} bitmill_batch;

/* C = alpha * op(A) * op(B) + beta * C, where op(A) is m x k, op(B) is k x n and C is m x n.
 *
 * With beta = 0, C is not read. With alpha = 0 or k = 0, A and B are not read. The same call on
 * the same device gives the same bits every time. */
typedef struct bitmill_sgemm_args {
    size_t struct_size;
    bitmill_layout layout;
    bitmill_math math;
    bool transpose_a;
    bool transpose_b;
    size_t m, n, k;
    float alpha; /* has no default: set 1 for a plain product */
    float beta;
    bitmill_input a;
    size_t lda; /* floats from one stored row (or column) to the next; default: no padding */
    bitmill_input b;
    size_t ldb;
    bitmill_output c;
    size_t ldc;
    const bitmill_batch *batch; /* default: one product */
} bitmill_sgemm_args;

BITMILL_API bitmill_status bitmill_sgemm(bitmill_context *context, const bitmill_sgemm_args *args,
                                         const bitmill_call *call, bitmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
