#include "files.h"

#include "console.h"
#include "npy.h"
#include "output.h"
#include "table.h"
#include "values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *sole_file(const struct options *options) {
    return options->operand_count ? options->operands[0] : "-";
}

void open_input(struct input *input, const char *path) {
    static bool took_standard_input;
    if (!strcmp(path, "-") && took_standard_input)
        quit(EXIT_USAGE, "only one file can be standard input");
    took_standard_input |= !strcmp(path, "-");
    input_open(input, path);
    check_input(input);
    output_spare(input->descriptor);
}

void check_input(struct input *input) {
    if (!input_ok(input))
        refuse_file(input->diagnosis.error);
    if (input->diagnosis.note[0])
        note("%s", input->diagnosis.note);
    input->diagnosis.note[0] = '\0';
}

bool is_npy(const struct input *input) {
    return input_starts_with(input, NPY_MAGIC) || has_extension(input->name, ".npy") ||
           has_extension(input->name, ".npz");
}

bool is_fps(const struct input *input) {
    return input_starts_with(input, "#FPS1") || input_starts_with(input, BYTE_ORDER_MARK "#FPS1") ||
           has_extension(input->name, ".fps") || has_extension(input->name, ".fps.gz");
}

static void load_raw(struct input *input, size_t word_bytes, struct array *array) {
    size_t bytes = 0;
    void *data = input_read_rest(input, &bytes);
    size_t count = bytes / word_bytes;
    *array =
        (struct array){input->name, UNSIGNED_TYPE(word_bytes), {1, {count}}, count, .data = data};
    if (bytes % word_bytes != 0)
        input_fail(input, "has %zu bytes, which is not a whole number of %zu-bit words", bytes,
                   8 * word_bytes);
}

static struct table_hints hints_option(const struct options *options) {
    int mark = choice_option(options, OPTION_DECIMAL, (const char *[]){"point", "comma", NULL}, 2);
    int header = choice_option(options, OPTION_HEADER, (const char *[]){"yes", "no", NULL}, -1);
    return (struct table_hints){".,"[mark], header < 0    ? HEADER_UNSAID
                                            : header == 0 ? HEADER_PRESENT
                                                          : HEADER_ABSENT};
}

struct array load_array(const struct options *options, const char *path, size_t raw_bytes) {
    struct table_hints hints = hints_option(options);
    struct input input;
    struct array array = {0};
    open_input(&input, path);
    if (is_npy(&input))
        npy_load(&input, &array);
    else if (raw_bytes && (has_extension(path, ".bin") || has_extension(path, ".raw")))
        load_raw(&input, raw_bytes, &array);
    else
        table_load(&input, hints, &array);
    check_input(&input);
    input_close(&input);
    return array;
}

struct phrase place_phrase(const struct array *array, size_t index) {
    struct phrase phrase;
    size_t width = array->shape.rank == 2 ? array->shape.extents[1] : 0;
    if (width)
        snprintf(phrase.text, sizeof phrase.text, "row %zu, column %zu", index / width,
                 index % width);
    else
        snprintf(phrase.text, sizeof phrase.text, "element %zu", index);
    return phrase;
}

const void *as_words(const struct array *array, size_t first, size_t count, unsigned bits,
                     void *space) {
    if (array->type.kind != 'f' && array->type.bytes == bits / 8)
        return (const char *)array->data + first * array->type.bytes;
    uint64_t mask = UINT64_MAX >> (64 - bits);
    for (size_t i = 0; i < count; i++) {
        uint64_t word = 0;
        bool negative = false;
        if (!array_integer(array, first + i, &word, &negative) ||
            (negative ? ~word > mask >> 1 : word > mask))
            quit(EXIT_USAGE, "%s: %s is %.17g; it must be a whole number that fits in %u bits",
                 array->name, place_phrase(array, first + i).text, array_real(array, first + i),
                 bits);
        if (bits == 32)
            ((uint32_t *)space)[i] = (uint32_t)word;
        else
            ((uint64_t *)space)[i] = word;
    }
    return space;
}

void convert_to_floats(struct array *array) {
    if (same_type(array->type, FLOAT_TYPE(4)))
        return;
    float *floats = memory_for(array->count, sizeof *floats);
    bool rounded = false;
    for (size_t i = 0; i < array->count; i++) {
        double value = array_real(array, i);
        floats[i] = (float)value;
        if (isinf(floats[i]) && !isinf(value)) {
            free(floats);
            quit(EXIT_USAGE, "%s: %s is %g, which is beyond fp32's range", array->name,
                 place_phrase(array, i).text, value);
        }
        rounded |= floats[i] != value && !isnan(value);
    }
    if (!array->from_text && (rounded || (array->type.kind == 'f' && array->type.bytes > 4)))
        note("%s: converted from %s to float32%s", array->name, type_phrase(array->type).text,
             rounded ? ", which rounds" : "");
    array_free(array);
    array->data = floats;
    array->type = FLOAT_TYPE(4);
}
