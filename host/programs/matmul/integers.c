/* `bitmill matmul` for exact products of small integers. */
#include "matrix.h"

#include "console.h"
#include "conversions.h"
#include "int_types.h"
#include "output.h"
#include "padding.h"
#include "runner.h"
#include "values.h"

#include <stdlib.h>

static bitmill_int_type named_type(const struct options *options, enum option_id id) {
    return is_set(options, id) ? int_type_named(id, options->values[id]) : 0;
}

static bitmill_int_type resolve_type(const struct options *options, enum option_id id,
                                     struct array *array) {
    bitmill_int_type named = named_type(options, id);
    if (!named && !array->from_text && array->type.kind == 'f')
        quit(EXIT_USAGE,
             "%s: holds floats; pass --%s to take them as integers, or --math fma and no types to "
             "multiply in fp32",
             array->name, option_name(id));
    bitmill_int_type type = named;
    require_intake(narrow_array(array, &type, &console_feedback));
    if (!named)
        note("%s: taken as %s", array->name, bitmill_int_type_name(type));
    return type;
}

static bitmill_int_type packed_type(const struct options *options, enum option_id id,
                                    const struct array *array) {
    bitmill_int_type type = named_type(options, id);
    if (!type)
        quit(EXIT_USAGE, "--packed needs --%s: u1 if a clear bit is 0, or pm1 if it is -1",
             option_name(id));
    if (int_type_bits(type) != 1)
        quit(EXIT_USAGE, "--%s is '%s'; with --packed it must be u1 or pm1", option_name(id),
             options->values[id]);
    if (!same_type(array->type, UNSIGNED_TYPE(1)))
        quit(EXIT_USAGE, "%s: holds %s; --packed takes a .npy of uint8, as numpy.packbits gives",
             array->name, array->from_text ? "text" : type_phrase(array->type).text);
    return type;
}

/* Packing pads with zeros, so a set bit in the padding means a wrong length or bit order. */
static void check_padding(const struct array *array, size_t row_bytes, size_t bits, bool high) {
    size_t row =
        first_row_with_padding(array->data, array->count / row_bytes, row_bytes, bits, high);
    if (row != SIZE_MAX)
        quit(EXIT_USAGE,
             "%s: row %zu has a bit set beyond the first %zu, counting from the %s bit; check "
             "--bits and --bit-order, or clear the padding",
             array->name, row, bits, high ? "high" : "low");
}

static void describe_packed(const struct options *options, const struct matrix *a,
                            const struct matrix *b, bitmill_igemm_args *args) {
    args->a_type = packed_type(options, OPTION_A_TYPE, &a->array);
    args->b_type = packed_type(options, OPTION_B_TYPE, &b->array);
    if (a->columns != b->rows)
        quit(EXIT_USAGE, "%s has rows of %zu bytes and %s of %zu; with --packed they must match",
             a->array.name, a->columns, b->array.name, b->rows);
    bool high = high_bit_option(options, true);
    args->a_storage = args->b_storage = high ? BITMILL_BITS_HIGH_FIRST : BITMILL_BITS_LOW_FIRST;
    args->k = integer_option(options, OPTION_BITS, 1, INT64_MAX, 8 * a->columns);
    if (args->k > 8 * a->columns)
        quit(EXIT_USAGE, "--bits is %zu, but rows of %zu bytes hold only %zu", args->k, a->columns,
             8 * a->columns);
    if (args->k < 8 * a->columns) {
        check_padding(&a->array, a->columns, args->k, high);
        check_padding(&b->array, a->columns, args->k, high);
    }
}

void multiply_integers(const struct options *options, struct matrix *a, struct matrix *b) {
    const char *why = "is for products in fp32; pass --math fma, and no types, to use it here";
    forbid_option(options, OPTION_ALPHA, why);
    forbid_option(options, OPTION_BETA, why);
    forbid_option(options, OPTION_ADD, why);
    bitmill_igemm_args args = {sizeof args,
                               .m = a->rows,
                               .n = b->columns,
                               .k = a->columns,
                               .transpose_a = a->transposed,
                               .lda = a->transposed ? a->rows : a->columns,
                               .transpose_b = b->transposed,
                               .ldb = b->transposed ? b->rows : b->columns,
                               .ldc = b->columns};
    if (is_set(options, OPTION_PACKED))
        describe_packed(options, a, b, &args);
    struct shape shape = product_shape(a, b);
    if (!is_set(options, OPTION_PACKED)) {
        args.a_type = resolve_type(options, OPTION_A_TYPE, &a->array);
        args.b_type = resolve_type(options, OPTION_B_TYPE, &b->array);
    }
    size_t most = bitmill_igemm_max_k(args.a_type, args.b_type);
    if (args.k > most)
        quit(EXIT_USAGE,
             "K is %zu, but a sum of more than %zu products of %s and %s could overflow int32",
             args.k, most, bitmill_int_type_name(args.a_type), bitmill_int_type_name(args.b_type));
    args.a.host = a->array.data;
    args.b.host = b->array.data;
    args.c.host = memory_for(shape_count(&shape), sizeof(int32_t));

    struct output output = output_open(options->values[OPTION_OUTPUT]);
    struct runner runner;
    runner_open(&runner, options);
    runner_record(&runner, bitmill_igemm(runner.context, &args, &runner.call, &runner.error));
    if (runner.verifies)
        compare_igemm(&args, &runner.comparison);
    runner_require_correct(&runner, 0);
    output_array(&output, SIGNED_TYPE(4), &shape, args.c.host);
    runner_summarise(&runner, 2.0 * (double)args.m * (double)args.n * (double)args.k, "OP/s");
    runner_close(&runner);
    free(args.c.host);
}
