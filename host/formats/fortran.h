/* Reads a Fortran-order array, whose first axis is contiguous, in C order. The input must be
 * seekable and positioned at the data. A row is all the elements with one index on the first
 * axis. */
#ifndef FORTRAN_H
#define FORTRAN_H

#include "layout.h"

/* Reads elements [first, first + count). Each call makes one read for every column that it touches,
 * so many calls of a few rows each take time quadratic in the width. */
bool fortran_gather(struct input *input, const struct layout *layout, size_t first, size_t count,
                    void *to);

/* Replaces the input with a temporary file of the elements in C order, in linear time. */
bool fortran_rearrange(struct input *input, const struct layout *layout);

#endif
