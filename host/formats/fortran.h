/* Arrays in Fortran order, whose first axis is the contiguous one, read in C order. The input is
 * seekable and stands at the data. A row is all that has one index on the first axis. */
#ifndef FORTRAN_H
#define FORTRAN_H

#include "layout.h"

/* Elements [first, first + count). Each call takes a read for every column that it meets, so
 * calls that get few rows each would together take time quadratic in the width. */
bool fortran_gather(struct input *input, const struct layout *layout, size_t first, size_t count,
                    void *to);

/* Replaces the input with a temporary file of the elements in C order, in linear time. */
bool fortran_rearrange(struct input *input, const struct layout *layout);

#endif
