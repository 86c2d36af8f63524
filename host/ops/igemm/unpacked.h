/* Multiplying two matrices of bytes where they lie, for products that would not repay packing. */
#ifndef IGEMM_UNPACKED_H
#define IGEMM_UNPACKED_H

#include "problem.h"

/* A valid call of which neither factor is packed. */
struct unpacked_product {
    const bitmill_pack_args *a, *b;
    bitmill_output c;
    size_t ldc;
    bitmill_batch batch;
};

const char *refuse_unless_unpacked(const struct device *device, const void *problem);
bool is_faster_unpacked(const struct device *device, const void *problem);

/* Returns false if the factors are to be packed after all: because another variant is due, or
 * because one has a value outside its type, which packing will then name. */
bool multiply_unpacked(struct job *job, const struct operation *table,
                       struct igemm_problem problem);

#endif
