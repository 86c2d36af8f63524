/* The factors of `matmul`. These functions exit on failure. */
#ifndef MATRIX_H
#define MATRIX_H

#include "array.h"
#include "options.h"

/* A factor's file, and its size once any transposition is done. */
struct matrix {
    struct array array;
    bool transposed;
    size_t rows, columns;
};

/* Side 0 is A and side 1 is B. As in NumPy, a vector is a row on the left and a column on the
 * right. */
struct matrix load_matrix(const struct options *options, size_t side);

struct shape product_shape(const struct matrix *a, const struct matrix *b);

/* Each function computes the product and writes the output. */
void multiply_floats(const struct options *options, struct matrix *a, struct matrix *b);
void multiply_integers(const struct options *options, struct matrix *a, struct matrix *b);

#endif
