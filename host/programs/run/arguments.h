/* The arguments of a user's kernel: reading them from the command line, and checking them against
 * the kernel's parameters. A bad argument ends the program. */
#ifndef RUN_ARGUMENTS_H
#define RUN_ARGUMENTS_H

#include "array.h"
#include "options.h"

#include <CL/cl.h>

struct argument {
    const char *text; /* as it was typed */
    enum argument_kind {
        VALUE_ARGUMENT,
        BUFFER_ARGUMENT,
        LOCAL_ARGUMENT
    } kind;

    /* The type and shape, with the value or a buffer's first contents. A buffer without data
     * starts as zeros. */
    struct array array;

    char *input_path, *output_path; /* NULL where there is none */

    /* Set by check_arguments, from the parameter. */
    bool is_writable, is_constant;
};

static inline size_t argument_bytes(const struct argument *argument) {
    return size_product(argument->array.count, argument->array.type.bytes);
}

/* Also reads the argument's file, if it has one. */
struct argument parse_argument(const struct options *options, const char *text);
void argument_free(struct argument *argument);

/* Parses positive integers joined by x, such as 64x8. */
bool parse_extents(const char *text, struct shape *shape);

/* Exits on a wrong count, kind or type. A text table has no type of its own, so it is converted to
 * the parameter's type. */
void check_arguments(cl_kernel kernel, const char *name, struct argument *arguments, size_t count);

void require_opencl(cl_int code, const char *what);

#endif
