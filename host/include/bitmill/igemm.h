/* Exact matrix multiplication of 1- to 8-bit integers, with int32 results. */
#ifndef BITMILL_IGEMM_H
#define BITMILL_IGEMM_H

#include <bitmill/sgemm.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum bitmill_int_type {
    BITMILL_U1 = 1, /* unsigned: the value is the number of bits */
    BITMILL_U2,
    BITMILL_U3,
    BITMILL_U4,
    BITMILL_U5,
    BITMILL_U6,
    BITMILL_U7,
    BITMILL_U8,
    BITMILL_S2 = 0x12, /* two's complement: 0x10 plus the number of bits */
    BITMILL_S3,
    BITMILL_S4,
    BITMILL_S5,
    BITMILL_S6,
    BITMILL_S7,
    BITMILL_S8,
    BITMILL_PM1 = 0x21, /* -1 and +1 */
} bitmill_int_type;

/* "u1", "s8", "pm1" and so on; NULL for an invalid type. The text is static. */
BITMILL_API const char *bitmill_int_type_name(bitmill_int_type type);

/* The largest k at which no product of these types can overflow int32; 0 if a type is invalid. */
BITMILL_API size_t bitmill_igemm_max_k(bitmill_int_type a, bitmill_int_type b);

/* How a matrix's elements lie in your memory. Bits are for u1 and pm1, where a set bit is 1 and a
 * clear one is 0 or -1. They must run along k, and each row's unused last bits are ignored. */
typedef enum bitmill_storage {
    BITMILL_BYTES = 0,           /* uint8_t for the unsigned types, int8_t for the others */
    BITMILL_BITS_HIGH_FIRST = 1, /* as numpy.packbits writes them */
    BITMILL_BITS_LOW_FIRST = 2,
} bitmill_storage;

/* A matrix of `rows` x k on the device, in a private layout. It is stored as padded bit planes if
 * that saves at least a sixth of the memory, and otherwise as a byte for each value.
 * docs/operations.md has the rule, and bitmill_packed_bytes gives the size.
 *
 * It can be used as A, or as B, whose columns are then its rows. It never changes, so
 * threads may share it. Use it only with the context that made it; either may be destroyed first.
 */
typedef struct bitmill_packed bitmill_packed;

typedef struct bitmill_pack_args {
    size_t struct_size;
    bitmill_int_type type;
    bitmill_storage storage;
    size_t rows, k;
    bool transpose; /* the input is stored k x rows, as an untransposed B is */
    bitmill_input input;
    size_t ld; /* bytes from one stored row to the next; default: no padding */
} bitmill_pack_args;

/* Always blocks. A value outside the type is BITMILL_INVALID_ARGUMENT, with its row and column as
 * stored. The result must fit in one allocation of the device. On failure `*packed` is NULL. */
BITMILL_API bitmill_status bitmill_pack(bitmill_context *context, const bitmill_pack_args *args,
                                        bitmill_packed **packed, const bitmill_call *call,
                                        bitmill_error *error);

/* The device memory that the matrix takes. */
BITMILL_API size_t bitmill_packed_bytes(const bitmill_packed *packed);

/* Products that are already enqueued still complete. NULL is ignored. */
BITMILL_API void bitmill_packed_destroy(bitmill_packed *packed);

/* C = op(A) * op(B), all row-major, where op(A) is m x k, op(B) is k x n and C is m x n.
 *
 * Give each factor either packed, leaving its other fields zero, or as it lies in memory. In the
 * second case the call checks its values, and so blocks. */
typedef struct bitmill_igemm_args {
    size_t struct_size;
    size_t m, n, k;

    const bitmill_packed *packed_a; /* m x k */
    bitmill_int_type a_type;
    bitmill_storage a_storage;
    bool transpose_a;
    bitmill_input a;
    size_t lda; /* in bytes; default: no padding */

    const bitmill_packed *packed_b; /* n x k */
    bitmill_int_type b_type;
    bitmill_storage b_storage;
    bool transpose_b;
    bitmill_input b;
    size_t ldb;

    bitmill_output c; /* int32_t */
    size_t ldc;       /* in elements; default n */

    /* Optional: several products. The strides of A and B are in bytes, and are 0 for a packed
     * factor. The stride of C is in elements, and must be at least the span of one C. */
    const bitmill_batch *batch;
} bitmill_igemm_args;

/* If a value is outside its type, parts of C may have been written. */
BITMILL_API bitmill_status bitmill_igemm(bitmill_context *context, const bitmill_igemm_args *args,
                                         const bitmill_call *call, bitmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
