/* Counting set bits. */
#ifndef BITMILL_POPCOUNT_H
#define BITMILL_POPCOUNT_H

#include <bitmill/call.h>

#ifdef __cplusplus
extern "C" {
#endif

/* How two inputs are combined before their bits are counted. */
typedef enum bitmill_bit_op {
    BITMILL_OP_NONE = 0, /* there is only one input */
    BITMILL_OP_AND = 1,
    BITMILL_OP_OR = 2,
    BITMILL_OP_XOR = 3,
    BITMILL_OP_ANDNOT = 4, /* input & ~other */
} bitmill_bit_op;

/* "and", "or", "xor" or "andnot"; NULL for any other value. The text is static. */
BITMILL_API const char *bitmill_bit_op_name(bitmill_bit_op op);

/* The input is `rows` consecutive rows, and each gets one count. For a count per element, make
 * each element a row. For the total, make the whole input one row.
 *
 * With `column_bits`, each column gets one count instead, over all the rows. For a positional
 * popcount, make each element a row, and set column_bits to 1: counts[i] is then the number of
 * elements that have bit i set. */
typedef struct bitmill_popcount_args {
    size_t struct_size;
    bitmill_input input;
    size_t rows;
    size_t row_bytes;
    bitmill_output counts;
    size_t count_bytes; /* 1, 2, 4 or 8, and enough for a row of ones; default 8 */

    /* Optional: counts `input op other`, which is never stored. */
    bitmill_bit_op op;
    bool shares_other;   /* `other` is one row, used for every row. Not with column_bits */
    bitmill_input other; /* otherwise as long as the input */

    /* Optional: 1, 8, 16, 32 or 64. A row must be whole columns, and count_bytes must be 8. Columns
     * of one bit are numbered from the low bit of a row's first byte. */
    unsigned column_bits;
    size_t batches; /* with column_bits: consecutive matrices, counted separately; default 1 */
} bitmill_popcount_args;

BITMILL_API bitmill_status bitmill_popcount(bitmill_context *context,
                                            const bitmill_popcount_args *args,
                                            const bitmill_call *call, bitmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
