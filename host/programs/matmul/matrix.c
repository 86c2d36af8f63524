/* Loads the factors of `matmul`, and checks that their shapes match. */
#include "matrix.h"

#include "console.h"
#include "files.h"

struct matrix load_matrix(const struct options *options, size_t side) {
    bool by_rows = side && is_set(options, OPTION_PACKED);
    struct matrix matrix = {load_array(options, options->operands[side], 0),
                            .transposed =
                                by_rows || is_set(options, side ? OPTION_TRANSB : OPTION_TRANSA)};
    const struct shape *shape = &matrix.array.shape;
    if (shape->rank == 1) {
        matrix.transposed = by_rows;
        matrix.rows = side ? shape->extents[0] : 1;
        matrix.columns = side ? 1 : shape->extents[0];
    } else if (shape->rank == 2) {
        matrix.rows = shape->extents[matrix.transposed];
        matrix.columns = shape->extents[!matrix.transposed];
    } else {
        quit(EXIT_USAGE, "%s: has shape %s; a matrix needs one or two dimensions",
             matrix.array.name, shape_phrase(shape).text);
    }
    return matrix;
}

struct shape product_shape(const struct matrix *a, const struct matrix *b) {
    if (a->columns != b->rows)
        quit(EXIT_USAGE,
             "%s%s is %zu x %zu and %s%s is %zu x %zu; the first's columns must match the second's "
             "rows",
             a->array.name, a->transposed ? ", transposed," : "", a->rows, a->columns,
             b->array.name, b->transposed ? ", transposed," : "", b->rows, b->columns);
    struct shape shape = {0};
    if (a->array.shape.rank == 2)
        shape.extents[shape.rank++] = a->rows;
    if (b->array.shape.rank == 2)
        shape.extents[shape.rank++] = b->columns;
    return shape;
}
