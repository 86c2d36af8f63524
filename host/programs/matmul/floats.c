/* `bitmill matmul` in fp32. */
#include "matrix.h"

#include "console.h"
#include "files.h"
#include "output.h"
#include "runner.h"
#include "values.h"

#include <stdlib.h>
#include <string.h>

static struct array load_addend(const struct options *options, const struct shape *shape, size_t m,
                                size_t n) {
    struct array addend = load_array(options, options->values[OPTION_ADD], 0);
    bool fits = addend.shape.rank == 2
                    ? addend.shape.extents[0] == m && addend.shape.extents[1] == n
                    : addend.shape.rank == shape->rank && addend.count == m * n;
    if (!fits)
        quit(EXIT_USAGE, "--add %s has shape %s; it must match the product's, %s", addend.name,
             shape_phrase(&addend.shape).text, shape_phrase(shape).text);
    require_intake(convert_to_floats(&addend, &console_feedback));
    return addend;
}

void multiply_floats(const struct options *options, struct matrix *a, struct matrix *b) {
    bool adds = is_set(options, OPTION_ADD);
    if (!adds && real_option(options, OPTION_BETA, 0) != 0)
        quit(EXIT_USAGE, "--beta needs --add, the matrix that it scales");
    struct shape shape = product_shape(a, b);
    require_intake(convert_to_floats(&a->array, &console_feedback));
    require_intake(convert_to_floats(&b->array, &console_feedback));
    bitmill_sgemm_args args = {sizeof args,
                               .math = math_option(options),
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
    runner_require_correct(&runner, 0);
    output_array(&output, FLOAT_TYPE(4), &shape, args.c.host);
    runner_summarise(&runner, 2.0 * (double)args.m * (double)args.n * (double)args.k, "FLOP/s");
    runner_close(&runner);
    array_free(&addend);
    free(args.c.host);
}
