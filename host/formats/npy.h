/* NumPy's .npy format, versions 1 to 3. */
#ifndef NPY_H
#define NPY_H

#include "layout.h"

#define NPY_MAGIC "\x93NUMPY"
#define NPY_LONGEST_HEADER MIB

/* Reads the header, and leaves the input at the data. */
bool npy_read_header(struct input *input, struct layout *layout);

/* For given type and rank, the header's length does not depend on the first extent, so it can be
 * written again once that is known. */
void npy_write_header(FILE *file, struct element_type type, const struct shape *shape);

#endif
