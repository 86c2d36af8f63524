#include "commands.h"
#include "console.h"
#include "files.h"
#include "output.h"
#include "runner.h"
#include "values.h"

#include <stdlib.h>
#include <string.h>

/* A factor's file, and its size once any transposition is done. */
struct matrix {
    struct array array;
    bool transposed;
    size_t rows, columns;
};

/* As in NumPy, a vector is a row on the left and a column on the right. */
static struct matrix load_matrix(const struct options *options, size_t side) {
    struct matrix matrix = {load_array(options, options->operands[side], 0),
                            .transposed = is_set(options, side ? OPTION_TRANSB : OPTION_TRANSA)};
    const struct shape *shape = &matrix.array.shape;
    if (shape->rank == 1) {
        matrix.transposed = false;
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

static struct shape product_shape(const struct matrix *a, const struct matrix *b) {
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

static struct array load_addend(const struct options *options, const struct shape *shape, size_t m,
                                size_t n) {
    struct array addend = load_array(options, options->values[OPTION_ADD], 0);
    bool fits = addend.shape.rank == 2
                    ? addend.shape.extents[0] == m && addend.shape.extents[1] == n
                    : addend.shape.rank == shape->rank && addend.count == m * n;
    if (!fits)
        quit(EXIT_USAGE, "--add %s has shape %s; it must match the product's, %s", addend.name,
             shape_phrase(&addend.shape).text, shape_phrase(shape).text);
    convert_to_floats(&addend);
    return addend;
}

static void multiply_floats(const struct options *options, struct matrix *a, struct matrix *b) {
    bool adds = is_set(options, OPTION_ADD);
    if (!adds && real_option(options, OPTION_BETA, 0) != 0)
        quit(EXIT_USAGE, "--beta needs --add, the matrix that it scales");
    struct shape shape = product_shape(a, b);
    convert_to_floats(&a->array);
    convert_to_floats(&b->array);
    bitmill_sgemm_args args = {sizeof args,
                               .transpose_a = a->transposed,
                               .transpose_b = b->transposed,
                               .m = a->rows,
                               .n = b->columns,
                               .k = a->columns,
                               .alpha = real_option(options, OPTION_ALPHA, 1),
                               .beta = real_option(options, OPTION_BETA, adds ? 1 : 0),
                               .a.host = a->array.data,
                               .lda = larger(a->transposed ? a->rows : a->columns, 1),
                               .b.host = b->array.data,
                               .ldb = larger(b->transposed ? b->rows : b->columns, 1),
                               .c.host = memory_for(shape_count(&shape), sizeof(float)),
                               .ldc = larger(b->columns, 1)};
    struct array addend = adds ? load_addend(options, &shape, args.m, args.n) : (struct array){0};
    if (adds)
        memcpy(args.c.host, addend.data, addend.count * sizeof(float));

    struct output output = output_open(options->values[OPTION_OUTPUT]);
    struct runner runner;
    runner_open(&runner, options);
    runner_record(&runner, bitmill_sgemm(runner.context, &args, &runner.call, &runner.error));
    if (runner.verifies)
        compare_sgemm(&args, addend.data, false, &runner.comparison);
    runner_judge(&runner, 0);
    output_array(&output, FLOAT_TYPE(4), &shape, args.c.host);
    runner_summarise(&runner, 2.0 * (double)args.m * (double)args.n * (double)args.k, "FLOP/s");
    runner_close(&runner);
    array_free(&addend);
    free(args.c.host);
}

static bool holds_integers(const struct matrix *matrix) {
    return !matrix->array.from_text && matrix->array.type.kind != 'f';
}

static int run(const struct options *options) {
    if (options->operand_count != 2)
        quit(EXIT_USAGE, "matmul needs two files, A and B, but was given %zu",
             options->operand_count);
    int math = choice_option(options, OPTION_MATH, (const char *[]){"fma", NULL}, -1);
    struct matrix a = load_matrix(options, 0), b = load_matrix(options, 1);
    if (math < 0 && (holds_integers(&a) || holds_integers(&b)))
        quit(EXIT_USAGE, "%s: holds integers; pass --math fma to multiply in fp32",
             (holds_integers(&a) ? a : b).array.name);
    multiply_floats(options, &a, &b);
    array_free(&a.array);
    array_free(&b.array);
    return EXIT_DONE;
}

const struct command matmul_command = {
    "matmul",
    "multiply matrices",
    "  bitmill matmul A B [--transa] [--transb] [--alpha X] [--beta X --add C] [--math fma]\n\n"
    "A, B and C are .npy arrays or text tables. The result is alpha A B + beta C, in fp32.\n",
    {OPTION_TRANSA, OPTION_TRANSB, OPTION_ALPHA, OPTION_BETA, OPTION_ADD, OPTION_MATH,
     OPTION_DECIMAL},
    run};
