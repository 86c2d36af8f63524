/* Counting set bits. */
#ifndef BITMILL_POPCOUNT_H
#define BITMILL_POPCOUNT_H

#include <bitmill/call.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The input is `rows` consecutive rows, and each gets one count. For a count per element, make
 * each element a row. For the total, make the whole input one row. */
typedef struct bitmill_popcount_args {
    size_t struct_size;
    bitmill_input input;
    size_t rows;
    size_t row_bytes;
    bitmill_output counts;
    size_t count_bytes; /* 1, 2, 4 or 8, and enough for a row of ones; default 8 */
} bitmill_popcount_args;

BITMILL_API bitmill_status bitmill_popcount(bitmill_context *context,
                                            const bitmill_popcount_args *args,
                                            const bitmill_call *call, bitmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
