/* The header of a .npy file: a Python dictionary of 'descr', 'fortran_order' and 'shape'. */
#include "npy.h"

#include "little_endian.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define HOST_ORDER (HOST_IS_BIG_ENDIAN ? '>' : '<')

struct parser {
    struct input *input;
    const char *at;
};

static bool take(struct parser *parser, const char *token) {
    parser->at += strspn(parser->at, " \t\r\n");
    if (strncmp(parser->at, token, strlen(token)) != 0)
        return false;
    parser->at += strlen(token);
    return true;
}

static bool take_string(struct parser *parser, char *text, size_t size) {
    if (!take(parser, "'") && !take(parser, "\""))
        return false;
    const char *end = strchr(parser->at, parser->at[-1]);
    if (!end)
        return false;
    snprintf(text, size, "%.*s", (int)(end - parser->at), parser->at);
    parser->at = end + 1;
    return true;
}

static const char *unsupported_kind(char kind) {
    return kind == 'O'                  ? "an object array"
           : kind == 'V'                ? "a structured array"
           : kind == 'c'                ? "a complex array"
           : kind == 'U' || kind == 'S' ? "an array of strings"
           : kind == 'M' || kind == 'm' ? "an array of dates or times"
                                        : "an array of an unknown type";
}

static bool take_type(struct parser *parser, struct layout *layout) {
    char descr[24] = "V";
    if (!take(parser, "[") && !take_string(parser, descr, sizeof descr))
        return false;
    const char *code = descr + (descr[0] && strchr("<>|=", descr[0]));
    char kind = code[0], *end = NULL;
    unsigned long bytes = kind && isdigit((unsigned char)code[1]) ? strtoul(code + 1, &end, 10) : 0;
    bool is_word = bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
    bool known = kind == 'b'   ? bytes == 1
                 : kind == 'f' ? (is_word && bytes > 1) || bytes == sizeof(long double)
                               : (kind == 'i' || kind == 'u') && is_word;
    if (!known || !end || *end)
        return input_fail(parser->input, "holds %s; only bool, integer and float arrays are read",
                          unsupported_kind(kind));
    layout->type = (struct element_type){kind, (unsigned)bytes};
    layout->swapped = bytes > 1 && (descr[0] == '<' || descr[0] == '>') && descr[0] != HOST_ORDER;
    return true;
}

static bool take_shape(struct parser *parser, struct shape *shape) {
    if (!take(parser, "("))
        return false;
    for (shape->rank = 0; !take(parser, ")"); take(parser, ",")) {
        if (!isdigit((unsigned char)*parser->at))
            return false;
        if (shape->rank == MOST_DIMENSIONS)
            return input_fail(parser->input, "has more than %d dimensions", MOST_DIMENSIONS);
        char *end = NULL;
        shape->extents[shape->rank++] = strtoull(parser->at, &end, 10);
        parser->at = end + (*end == 'L'); /* as Python 2 wrote them */
    }
    return true;
}

static bool take_dictionary(struct parser *parser, struct layout *layout) {
    bool has_type = false, has_order = false, has_shape = false;
    if (!take(parser, "{"))
        return false;
    for (char key[24]; !take(parser, "}"); take(parser, ",")) {
        if (!take_string(parser, key, sizeof key) || !take(parser, ":"))
            return false;
        bool taken = false;
        if (!strcmp(key, "descr")) {
            taken = has_type = take_type(parser, layout);
        } else if (!strcmp(key, "shape")) {
            taken = has_shape = take_shape(parser, &layout->shape);
        } else if (!strcmp(key, "fortran_order")) {
            layout->fortran_order = take(parser, "True");
            taken = has_order = layout->fortran_order || take(parser, "False");
        }
        if (!taken)
            return false;
    }
    return has_type && has_order && has_shape;
}

static bool read_header_length(struct input *input, size_t *length) {
    unsigned char start[12] = {0};
    if (!input_starts_with(input, NPY_MAGIC))
        return input_fail(input, "is not a .npy file: it does not start with \\x93NUMPY");
    size_t got = input_read(input, start, 10), wanted = start[6] > 1 ? 12 : 10;
    if (got + input_read(input, start + 10, wanted - 10) < wanted)
        return input_fail(input, "ends inside its .npy header");
    if (start[6] < 1 || start[6] > 3)
        return input_fail(input, "is .npy version %u; versions 1 to 3 are read", start[6]);
    *length = little_u32(start + 8);
    return *length <= NPY_LONGEST_HEADER ||
           input_fail(input, "has a .npy header of %zu bytes; the limit is %zu", *length,
                      NPY_LONGEST_HEADER);
}

bool npy_read_header(struct input *input, struct layout *layout) {
    *layout = (struct layout){0};
    size_t length = 0;
    if (!read_header_length(input, &length))
        return false;
    char *text = calloc(length + 1, 1);
    struct parser parser = {input, text};
    if (!text)
        input_fail(input, "does not fit in memory");
    else if (input_read(input, text, length) < length)
        input_fail(input, "ends inside its .npy header");
    else if (!take_dictionary(&parser, layout))
        input_fail(input, "has a malformed .npy header, at '%s'",
                   excerpt_of(parser.at, strlen(parser.at)).text);
    free(text);
    return input_ok(input);
}

void npy_write_header(FILE *file, struct element_type type, const struct shape *shape) {
    char text[128 + 24 * MOST_DIMENSIONS];
    size_t used =
        (size_t)snprintf(text, 96, "{'descr': '%c%c%u', 'fortran_order': False, 'shape': (",
                         type.bytes == 1 ? '|' : HOST_ORDER, type.kind, type.bytes);
    size_t padded = round_up(10 + used + 22 * (size_t)shape->rank + 3, 64) - 10;
    for (unsigned axis = 0; axis < shape->rank; axis++)
        used += (size_t)snprintf(text + used, 24, "%zu, ", shape->extents[axis]);
    snprintf(text + used, 3, ")}");
    fprintf(file, NPY_MAGIC "%c%c%c%c%-*s\n", 1, 0, (int)(padded & 255), (int)(padded >> 8),
            (int)padded - 1, text);
}
