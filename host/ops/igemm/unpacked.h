/* Multiplies two matrices of bytes directly, for products too small or thin to gain by packing. */
#ifndef IGEMM_UNPACKED_H
#define IGEMM_UNPACKED_H

#include "problem.h"

/* A validated call in which neither factor is packed. */
struct unpacked_product {
    const bitmill_pack_args *a, *b;
    bitmill_output c;
    size_t ldc;
    bitmill_batch batch;
};

const char *refuse_unless_unpacked(const struct device *device, const void *problem);
bool is_faster_unpacked(const struct device *device, const void *problem);

/* Returns false if the caller must pack the factors instead. Either the chosen variant needs packed
 * factors, or a value is outside its type. Packing then reports that value's position. */
bool multiply_unpacked(struct job *job, const struct operation *table,
                       struct igemm_problem problem);

#endif
