/* Parses the JSON header of a .safetensors file, and finds one tensor. */
#include "safetensors.h"

#include "choice_of_array.h"
#include "little_endian.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH_BYTES 8

static const struct {
    const char *name;
    struct element_type type;
} dtypes[] = {
    {"BOOL", {'b', 1}}, {"U8", {'u', 1}},  {"U16", {'u', 2}}, {"U32", {'u', 4}}, {"U64", {'u', 8}},
    {"BF16", {'u', 2}}, {"I8", {'i', 1}},  {"I16", {'i', 2}}, {"I32", {'i', 4}}, {"I64", {'i', 8}},
    {"F16", {'f', 2}},  {"F32", {'f', 4}}, {"F64", {'f', 8}},
};

/* An entry of the header. Its offsets count from the header's end. */
struct tensor {
    const char *name, *dtype;
    json_t *shape;
    json_int_t begin, end;
};

static struct excerpt quote(const char *text) {
    return excerpt_of(text, strlen(text));
}

static bool read_header_length(struct input *input, size_t *length) {
    unsigned char bytes[LENGTH_BYTES];
    if (input_read(input, bytes, sizeof bytes) < sizeof bytes || input->head[LENGTH_BYTES] != '{')
        return input_fail(input, "is not a .safetensors file: no JSON follows its first 8 bytes");
    *length = little_u64(bytes);
    return *length <= SAFETENSORS_LONGEST_HEADER ||
           input_fail(input, "has a .safetensors header of %zu bytes; the limit is %zu", *length,
                      SAFETENSORS_LONGEST_HEADER);
}

static json_t *read_header(struct input *input) {
    size_t length = 0;
    if (!read_header_length(input, &length))
        return NULL;
    char *text = malloc(length + 1);
    json_t *header = NULL;
    json_error_t error;
    if (!text)
        input_fail(input, "does not fit in memory");
    else if (input_read(input, text, length) < length)
        input_fail(input, "ends inside its .safetensors header: the file is cut short");
    else if (!(header = json_loadb(text, length, JSON_REJECT_DUPLICATES, &error)))
        input_fail(input, "has a malformed .safetensors header, at byte %d: %s",
                   LENGTH_BYTES + error.position, quote(error.text).text);
    free(text);
    return header;
}

static bool refuse_entry(struct input *input, const struct tensor *tensor) {
    return input_fail(input, "its header lacks a valid dtype, shape or data_offsets for '%s'",
                      quote(tensor->name).text);
}

static bool unpack_entry(struct input *input, json_t *entry, struct tensor *tensor) {
    bool is_complete =
        json_unpack(entry, "{s:s, s:o, s:[II!]}", "dtype", &tensor->dtype, "shape", &tensor->shape,
                    "data_offsets", &tensor->begin, &tensor->end) == 0;
    return (is_complete && json_is_array(tensor->shape) && tensor->begin >= 0 &&
            tensor->begin <= tensor->end) ||
           refuse_entry(input, tensor);
}

/* Finds the wanted tensor, and the total bytes of all tensors. */
static bool choose_tensor(struct input *input, json_t *header, const char *wanted,
                          struct tensor *chosen, size_t *data_bytes) {
    struct choice_of_array choice = {.wanted = wanted};
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach(header, name, entry) {
        struct tensor tensor = {.name = name};
        if (!strcmp(name, "__metadata__"))
            continue;
        if (!unpack_entry(input, entry, &tensor))
            return false;
        if (offer_array(&choice, name, strlen(name)))
            *chosen = tensor;
        *data_bytes = larger(*data_bytes, (size_t)tensor.end);
    }
    return choice_is_clear(&choice, input);
}

static bool take_type(struct input *input, const struct tensor *tensor, struct layout *layout) {
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        if (!strcmp(tensor->dtype, dtypes[i].name)) {
            layout->type = dtypes[i].type;
            layout->is_bfloat16 = !strcmp(tensor->dtype, "BF16");
            layout->swapped = HOST_IS_BIG_ENDIAN && layout->type.bytes > 1;
            return true;
        }
    }
    return input_fail(input, "'%s' holds %s, which bitmill does not read; save it as F16 or F32",
                      quote(tensor->name).text, quote(tensor->dtype).text);
}

static bool take_shape(struct input *input, const struct tensor *tensor, struct shape *shape) {
    if (json_array_size(tensor->shape) > MOST_DIMENSIONS)
        return input_fail(input, "has more than %d dimensions", MOST_DIMENSIONS);
    shape->rank = (unsigned)json_array_size(tensor->shape);
    for (unsigned axis = 0; axis < shape->rank; axis++) {
        json_t *extent = json_array_get(tensor->shape, axis);
        if (!json_is_integer(extent) || json_integer_value(extent) < 0)
            return refuse_entry(input, tensor);
        shape->extents[axis] = (size_t)json_integer_value(extent);
    }
    return true;
}

static bool go_to_tensor(struct input *input, const struct tensor *tensor, size_t data_bytes,
                         struct layout *layout) {
    size_t bytes = (size_t)(tensor->end - tensor->begin);
    if (layout_bytes(layout) != bytes)
        return input_fail(input, "'%s' is %s %s, which does not match the %zu bytes it is given",
                          quote(tensor->name).text, tensor->dtype,
                          shape_phrase(&layout->shape).text, bytes);
    size_t held = input->size - input->position;
    if (input->size != UNKNOWN_SIZE && held != data_bytes)
        return input_fail(input, "its header promises %zu bytes of tensors, but it holds %zu%s",
                          data_bytes, held, held < data_bytes ? ": the file is cut short" : "");
    layout->bytes_after = data_bytes - (size_t)tensor->end;
    return input_skip(input, (size_t)tensor->begin) ||
           input_fail(input, "ends before '%s': the file is cut short", quote(tensor->name).text);
}

bool safetensors_find(struct input *input, const char *name, struct layout *layout) {
    *layout = (struct layout){0};
    json_t *header = read_header(input);
    struct tensor tensor = {.name = "", .dtype = ""};
    size_t data_bytes = 0;
    if (header && choose_tensor(input, header, name, &tensor, &data_bytes) &&
        take_type(input, &tensor, layout) && take_shape(input, &tensor, &layout->shape))
        go_to_tensor(input, &tensor, data_bytes, layout);
    json_decref(header);
    return input_ok(input);
}
