/* Parses the arguments of `bitmill run`, and checks them against the kernel's parameters. */
#include "arguments.h"

#include "console.h"
#include "files.h"
#include "number.h"
#include "os_files.h"
#include "trial.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each type as OpenCL C spells it, as NumPy does, and in short. */
static const struct named_type {
    const char *opencl, *numpy, *brief;
    struct element_type type;
} named_types[] = {
    {"char", "int8", "i8", {'i', 1}},       {"uchar", "uint8", "u8", {'u', 1}},
    {"short", "int16", "i16", {'i', 2}},    {"ushort", "uint16", "u16", {'u', 2}},
    {"int", "int32", "i32", {'i', 4}},      {"uint", "uint32", "u32", {'u', 4}},
    {"long", "int64", "i64", {'i', 8}},     {"ulong", "uint64", "u64", {'u', 8}},
    {"half", "float16", "f16", {'f', 2}},   {"float", "float32", "f32", {'f', 4}},
    {"double", "float64", "f64", {'f', 8}},
};

void require_opencl(cl_int code, const char *what) {
    bitmill_error error = {0};
    opencl_succeeded(&error, code, what);
    require(error.status, &error);
}

static bool is_word(const char *text, size_t length, const char *word) {
    return strlen(word) == length && !strncmp(text, word, length);
}

static const struct named_type *find_type(const char *name, size_t length) {
    for (const struct named_type *row = named_types; row < named_types + COUNT_OF(named_types);
         row++)
        if (is_word(name, length, row->opencl) || is_word(name, length, row->numpy) ||
            is_word(name, length, row->brief))
            return row;
    return NULL;
}

static struct element_type require_type(const char *argument, const char *name, size_t length) {
    const struct named_type *row = find_type(name, length);
    if (!row)
        quit(EXIT_USAGE,
             "'%s': '%.*s' is not a type; use NumPy's name or OpenCL's, such as uint32, int64, "
             "float32 or uint",
             argument, (int)length, name);
    return row->type;
}

bool parse_extents(const char *text, struct shape *shape) {
    *shape = (struct shape){0};
    for (char *end = NULL; isdigit((unsigned char)*text) && shape->rank < MOST_DIMENSIONS;
         text = end + 1) {
        shape->extents[shape->rank++] = strtoull(text, &end, 10);
        if (*end != 'x' && *end != 'X')
            return !*end && shape_count(shape) > 0 && shape_count(shape) < PTRDIFF_MAX / 16;
    }
    return false;
}

/* Converts one element to another type. Returns false if it does not fit. Floats are rounded. */
static bool convert_element(const struct array *from, size_t index, struct element_type type,
                            void *to) {
    if (type.kind == 'f') {
        double value = array_real(from, index);
        if (type.bytes == 2 || (type.bytes == 4 && isfinite(value) && fabs(value) > FLT_MAX))
            return false;
        memcpy(to, type.bytes == 4 ? (void *)&(float){(float)value} : &value, type.bytes);
        return true;
    }
    uint64_t bits = 0, most = UINT64_MAX >> (64 - 8 * type.bytes + (type.kind == 'i'));
    bool negative = false;
    if (!array_integer(from, index, &bits, &negative) ||
        (negative ? type.kind == 'u' || ~bits > most : bits > most))
        return false;
    memcpy(to, &bits, type.bytes); /* devices and hosts are little-endian */
    return true;
}

/* Returns the index of the first element that the type cannot hold, or else the count. */
static size_t convert_array(struct array *array, struct element_type type) {
    char *converted = memory_for(array->count, type.bytes);
    for (size_t i = 0; i < array->count; i++) {
        if (!convert_element(array, i, type, converted + i * type.bytes)) {
            free(converted);
            return i;
        }
    }
    array_free(array);
    array->data = converted;
    array->type = type;
    array->from_text = false;
    return array->count;
}

static struct array parse_value(const char *argument, const char *colon) {
    struct element_type type = require_type(argument, argument, (size_t)(colon - argument));
    struct array value = {.count = 1, .data = memory_for(1, sizeof(uint64_t))};
    bool negative = false;
    bool is_number = type.kind == 'f' ? parse_real(colon + 1, value.data)
                                      : parse_integer(colon + 1, value.data, &negative);
    value.type = type.kind == 'f' ? FLOAT_TYPE(8) : negative ? SIGNED_TYPE(8) : UNSIGNED_TYPE(8);
    if (same_type(type, FLOAT_TYPE(2)))
        quit(EXIT_USAGE, "'%s': a kernel takes no value of this type; pass a float32", argument);
    if (!is_number || convert_array(&value, type) == 0)
        quit(EXIT_USAGE, "'%s': '%s' is not a number that %s can hold", argument, colon + 1,
             type_phrase(type).text);
    return value;
}

/* Reads the ":TYPE:COUNT" at the end of an argument, and returns where that starts. */
static const char *parse_type_and_count(const char *argument, const char *form,
                                        struct array *array) {
    const char *count = strrchr(argument, ':');
    const char *type = memrchr(argument, ':', (size_t)(count - argument));
    if (!type || !parse_extents(count + 1, &array->shape))
        quit(EXIT_USAGE, "'%s' must be %s, where COUNT is such as 1024 or 32x32", argument, form);
    array->type = require_type(argument, type + 1, (size_t)(count - type - 1));
    array->count = shape_count(&array->shape);
    return type;
}

static char *copy_path(const char *argument, const char *form, const char *start, const char *end) {
    if (!end || end <= start)
        quit(EXIT_USAGE, "'%s' must be %s", argument, form);
    return memcpy(memory_for((size_t)(end - start) + 1, 1), start, (size_t)(end - start));
}

struct argument parse_argument(const struct options *options, const char *text) {
    struct argument argument = {text, BUFFER_ARGUMENT};
    const char *colon = strchr(text, ':'), *end = text + strlen(text);
    size_t lead = colon ? (size_t)(colon - text) : 0;
    if (is_word(text, lead, "out")) {
        const char *form = "out:FILE:TYPE:COUNT";
        const char *type = parse_type_and_count(text, form, &argument.array);
        argument.output_path = copy_path(text, form, colon + 1, type);
    } else if (is_word(text, lead, "inout")) {
        const char *form = "inout:INPUT:OUTPUT", *second = strchr(colon + 1, ':');
        argument.input_path = copy_path(text, form, colon + 1, second);
        argument.output_path = copy_path(text, form, second + 1, end);
    } else if (is_word(text, lead, "local")) {
        argument.kind = LOCAL_ARGUMENT;
        if (parse_type_and_count(text, "local:TYPE:COUNT", &argument.array) != colon)
            quit(EXIT_USAGE, "'%s' must be local:TYPE:COUNT", text);
    } else if (colon && (find_type(text, lead) || (!strpbrk(text, "/") && !os_exists(text)))) {
        argument.kind = VALUE_ARGUMENT;
        argument.array = parse_value(text, colon);
    } else if (parse_real(text, &(double){0}) && !os_exists(text)) {
        quit(EXIT_USAGE, "'%s' needs a type, as in uint32:%s or float32:%s", text, text, text);
    } else {
        argument.input_path = copy_path(text, "the name of a file", text, end);
    }
    if (argument.input_path)
        argument.array = load_array(options, argument.input_path, 0);
    return argument;
}

void argument_free(struct argument *argument) {
    array_free(&argument->array);
    free(argument->input_path);
    free(argument->output_path);
}

/* A kernel parameter, as the driver describes it. */
struct parameter {
    char declaration[600]; /* for messages */
    enum argument_kind kind;
    bool is_const, is_constant, is_image;
    const struct named_type *element; /* NULL for a type of the user's own */
    unsigned long lanes;              /* of a vector type, and else 1 */
};

static struct parameter describe_parameter(cl_kernel kernel, cl_uint index) {
    cl_kernel_arg_address_qualifier space = 0;
    cl_kernel_arg_type_qualifier qualifiers = 0;
    char type[256] = "", name[256] = "";
#define ASK(what, answer)                                                                          \
    require_opencl(clGetKernelArgInfo(kernel, index, what, sizeof(answer), &(answer), NULL),       \
                   "asking for the kernel's parameters")
    ASK(CL_KERNEL_ARG_ADDRESS_QUALIFIER, space);
    ASK(CL_KERNEL_ARG_TYPE_QUALIFIER, qualifiers);
    ASK(CL_KERNEL_ARG_TYPE_NAME, type);
    ASK(CL_KERNEL_ARG_NAME, name);

    struct parameter parameter = {.kind = space == CL_KERNEL_ARG_ADDRESS_PRIVATE ? VALUE_ARGUMENT
                                          : space == CL_KERNEL_ARG_ADDRESS_LOCAL ? LOCAL_ARGUMENT
                                                                                 : BUFFER_ARGUMENT,
                                  .is_const = qualifiers & CL_KERNEL_ARG_TYPE_CONST,
                                  .is_constant = space == CL_KERNEL_ARG_ADDRESS_CONSTANT,
                                  .is_image =
                                      !strchr(type, '*') &&
                                      (strstr(type, "image") == type || !strcmp(type, "sampler_t")),
                                  .lanes = 1};
    snprintf(parameter.declaration, sizeof parameter.declaration, "%s%s%s %s",
             parameter.kind == VALUE_ARGUMENT || parameter.is_image ? ""
             : parameter.kind == LOCAL_ARGUMENT                     ? "local "
             : parameter.is_constant                                ? "constant "
                                                                    : "global ",
             parameter.is_const && !parameter.is_constant ? "const " : "", type, name);

    size_t letters = strspn(type, "abcdefghijklmnopqrstuvwxyz");
    char *rest = type + letters;
    if (isdigit((unsigned char)*rest))
        parameter.lanes = strtoul(rest, &rest, 10);
    const struct named_type *row = find_type(type, letters);
    if (row && is_word(type, letters, row->opencl) && !rest[strspn(rest, " *")] &&
        parameter.lanes <= 16)
        parameter.element = row;
    return parameter;
}

/* Why the parameter cannot take this kind of argument, or NULL. */
static const char *kind_mismatch(const struct parameter *parameter,
                                 const struct argument *argument) {
    static const char *const wanted[] = {[VALUE_ARGUMENT] = "takes a value, such as uint32:7",
                                         [BUFFER_ARGUMENT] =
                                             "takes an array's file, or out:FILE:TYPE:COUNT",
                                         [LOCAL_ARGUMENT] = "takes local:TYPE:COUNT"};
    if (parameter->is_image)
        return "is an image or a sampler, which run cannot pass";
    if (parameter->kind != argument->kind)
        return wanted[parameter->kind];
    if (argument->output_path && (parameter->is_const || parameter->is_constant))
        return "is read-only, so it cannot be an output";
    if (argument->kind == VALUE_ARGUMENT && parameter->element && parameter->lanes > 1)
        return "is a vector, which run cannot pass by value; give the kernel a pointer to it";
    if (argument->array.from_text && !parameter->element)
        return "has a type of your own, to which text cannot be converted; save a .npy file";
    return NULL;
}

static void check_argument(const struct parameter *parameter, struct argument *argument,
                           const char *subject) {
    const char *mismatch = kind_mismatch(parameter, argument);
    if (mismatch)
        quit(EXIT_USAGE, "%s %s", subject, mismatch);
    argument->is_constant = parameter->is_constant;
    argument->is_writable =
        argument->kind == BUFFER_ARGUMENT && !parameter->is_const && !parameter->is_constant;
    if (!parameter->element)
        return;

    struct array *array = &argument->array;
    struct element_type type = parameter->element->type;
    /* An array's bits are passed as they are, so the sign of its integers may differ. */
    bool is_alike =
        array->type.bytes == type.bytes && (array->type.kind == 'f') == (type.kind == 'f');
    if (!is_alike && !array->from_text)
        quit(EXIT_USAGE, "%s takes %s, not %s", subject, type_phrase(type).text,
             type_phrase(array->type).text);
    if (!array->from_text && argument->kind != VALUE_ARGUMENT)
        return;
    size_t converted = convert_array(array, type);
    if (converted < array->count)
        quit(EXIT_USAGE, "%s takes %s, which cannot hold %.17g", subject, type_phrase(type).text,
             array_real(array, converted));
}

void check_arguments(cl_kernel kernel, const char *name, struct argument *arguments, size_t count) {
    cl_uint wanted = 0;
    require_opencl(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof wanted, &wanted, NULL),
                   "counting the kernel's parameters");
    char text[1024] = "";
    if (wanted != count) {
        for (cl_uint i = 0; i < wanted; i++)
            snprintf(text + strlen(text), sizeof text - strlen(text), "%s%s", i ? ", " : "",
                     describe_parameter(kernel, i).declaration);
        quit(EXIT_USAGE, "%s(%s) takes %u argument%s, but was given %zu", name, text, wanted,
             wanted == 1 ? "" : "s", count);
    }
    for (cl_uint i = 0; i < wanted; i++) {
        struct parameter parameter = describe_parameter(kernel, i);
        snprintf(text, sizeof text, "argument %u is '%.300s', but `%s`", i + 1, arguments[i].text,
                 parameter.declaration);
        check_argument(&parameter, &arguments[i], text);
    }
}
