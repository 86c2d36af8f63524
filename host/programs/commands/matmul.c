/* `bitmill matmul`: checks the options, and chooses between an integer and an fp32 product. */
#include "commands.h"
#include "console.h"
#include "input_options.h"
#include "matmul/matrix.h"
#include "values.h"

static bool holds_integers(const struct matrix *matrix) {
    return !matrix->array.from_text && matrix->array.type.kind != 'f';
}

static bool names_types(const struct options *options) {
    return is_set(options, OPTION_A_TYPE) || is_set(options, OPTION_B_TYPE);
}

static void check_options(const struct options *options) {
    if (options->operand_count != 2)
        quit(EXIT_USAGE, "matmul needs two files, A and B, but was given %zu",
             options->operand_count);
    math_option(options);
    if (names_types(options) || is_set(options, OPTION_PACKED))
        forbid_option(options, OPTION_MATH,
                      "multiplies in fp32, so it cannot go with --a-type, --b-type or --packed");
    if (is_set(options, OPTION_PACKED)) {
        const char *why = "cannot go with --packed, which takes both files as rows of K bits";
        forbid_option(options, OPTION_TRANSA, why);
        forbid_option(options, OPTION_TRANSB, why);
    } else {
        forbid_option(options, OPTION_BITS, "needs --packed");
        forbid_option(options, OPTION_BIT_ORDER, "needs --packed");
    }
}

/* Integers are multiplied exactly, unless the user asks for fp32 with --math. */
static bool is_exact(const struct options *options, const struct matrix *a,
                     const struct matrix *b) {
    if (is_set(options, OPTION_MATH))
        return false;
    if (names_types(options) || is_set(options, OPTION_PACKED))
        return true;
    if (holds_integers(a) != holds_integers(b)) {
        const struct array *whole = &(holds_integers(a) ? a : b)->array;
        const struct array *other = &(holds_integers(a) ? b : a)->array;
        quit(EXIT_USAGE,
             "%s: holds integers, and %s %s; pass --math fma to multiply in fp32, or --%s to take "
             "it as integers too",
             whole->name, other->name, other->from_text ? "is a text table" : "holds floats",
             option_name(holds_integers(a) ? OPTION_B_TYPE : OPTION_A_TYPE));
    }
    return holds_integers(a);
}

static int run(const struct options *options) {
    check_options(options);
    struct matrix a = load_matrix(options, 0), b = load_matrix(options, 1);
    (is_exact(options, &a, &b) ? multiply_integers : multiply_floats)(options, &a, &b);
    array_free(&a.array);
    array_free(&b.array);
    return EXIT_DONE;
}

const struct command matmul_command = {
    "matmul",
    "multiply matrices",
    "  bitmill matmul A B [--transa] [--transb] [--alpha X] [--beta X --add C] [--math fma|split]\n"
    "  bitmill matmul A B [--transa] [--transb] [--a-type T] [--b-type T]\n"
    "  bitmill matmul A B --packed --a-type T --b-type T [--bits N]\n\n"
    "A, B and C are arrays (.npy, .npz, .safetensors, .fvecs and others), Matrix Market files\n"
    "or text tables. Floats and text give alpha A B + beta C in fp32.\n"
    "Two integer or boolean arrays give the exact product in int32, as do any files if you give a\n"
    "type. The default type is the narrowest that holds the values, and narrower types are "
    "faster.\n"
    "--packed takes rows from numpy.packbits, M x K/8 and N x K/8, and gives A times B "
    "transposed.\n",
    {OPTION_TRANSA, OPTION_TRANSB, OPTION_ALPHA, OPTION_BETA, OPTION_ADD, OPTION_MATH,
     OPTION_A_TYPE, OPTION_B_TYPE, OPTION_PACKED, OPTION_BITS, OPTION_BIT_ORDER,
     MATRIX_TABLE_OPTIONS, OPTION_ARRAY},
    run,
    .meanings = {{OPTION_ALPHA, "X", "scale the product (default 1)"},
                 {OPTION_BETA, "X", "scale the matrix of --add (default 1)"},
                 {OPTION_ADD, "C", "add this matrix to the product"},
                 {OPTION_BIT_ORDER, "little|big",
                  "whether packed bytes start at the low bit or the high bit (default)"}}};
