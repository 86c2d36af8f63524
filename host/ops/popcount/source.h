/* The bits that popcount counts, as its kernels take them. It mirrors cl/popcount/source.cl. */
#ifndef POPCOUNT_SOURCE_H
#define POPCOUNT_SOURCE_H

#include "streams.h"

#include <bitmill/popcount.h>

struct bit_source {
    struct view a, b;
    bitmill_bit_op op;
};

static inline struct bit_source borrow_source(struct job *job, const bitmill_popcount_args *args,
                                              struct region input_region,
                                              struct region other_region) {
    struct view a = job_borrow(job, args->input, input_region);
    return (struct bit_source){a, job_borrow(job, args->other, other_region), args->op};
}

/* The bytes to stage for `bytes` of the source: 0 if no input is in host memory. */
static inline size_t staged_source_bytes(const bitmill_popcount_args *args, size_t bytes) {
    return larger(staged_bytes(args->input, bytes), staged_bytes(args->other, bytes));
}

#define MASK_IF(condition) U32((condition) ? UINT32_MAX : 0)
#define SOURCE(source)                                                                             \
    VIEW((source).a), VIEW((source).b), MASK_IF((source).op != BITMILL_OP_XOR),                    \
        MASK_IF((source).op != BITMILL_OP_AND),                                                    \
        MASK_IF((source).op == BITMILL_OP_OR || (source).op == BITMILL_OP_XOR)

#endif
