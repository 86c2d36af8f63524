/* NumPy's .npy format, versions 1 to 3. */
#ifndef NPY_H
#define NPY_H

#include "array.h"
#include "input.h"

#define NPY_MAGIC "\x93NUMPY"
#define NPY_LONGEST_HEADER MIB

struct npy_header {
    struct element_type type;
    struct shape shape;
    bool swapped; /* in the other byte order than the host's */
    bool fortran_order;
};

/* Reads up to the data. Where the input's size is known, checks that it holds just that data. */
bool npy_read_header(struct input *input, struct npy_header *header);

/* For given type and rank, the header's length does not depend on the first extent, so it can be
 * written again once that is known. */
void npy_write_header(FILE *file, struct element_type type, const struct shape *shape);

/* Gives an array's elements piece by piece, in C order and the host's byte order. */
struct npy_reader {
    struct input *input;
    struct npy_header header;
    size_t count, done, data_start;
};

bool npy_open(struct npy_reader *reader, struct input *input);
bool npy_read(struct npy_reader *reader, void *to, size_t count);

/* The whole array. Where it needs no rearranging, it is mapped rather than read. */
bool npy_load(struct input *input, struct array *array);

#endif
