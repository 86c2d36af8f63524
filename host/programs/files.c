/* Opens input files, recognises their formats, and loads arrays. */
#include "files.h"

#include "array_file.h"
#include "console.h"
#include "file_kinds.h"
#include "input_options.h"
#include "output.h"
#include "raw.h"
#include "values.h"

#include <string.h>

static size_t archives_read;

const char *sole_file(const struct options *options) {
    return options->operand_count ? options->operands[0] : "-";
}

void check_input(struct input *input) {
    require_intake(reading_ok(input, &console_feedback));
}

void open_input(struct input *input, const char *path) {
    static bool took_standard_input;
    if (!strcmp(path, "-") && took_standard_input)
        quit(EXIT_USAGE, "only one file can be standard input");
    took_standard_input |= !strcmp(path, "-");
    input_open(input, path);
    check_input(input);
    output_protect(input->descriptor);
}

enum file_format recognise_input(const struct options *options, struct input *input) {
    enum file_format format = recognise_format(input, is_set(options, OPTION_BITS));
    check_input(input);
    return format;
}

bool is_declared_raw(const struct options *options, const struct input *input) {
    return is_set(options, OPTION_RAW) || input_is_named(input, ".bin") ||
           input_is_named(input, ".raw");
}

static const char *how_to_read(enum file_format format) {
    if (is_archive(format))
        return ", or --array NAME for one of its arrays";
    return format == FORMAT_GZIP ? ", or pipe it in through zcat for what it holds" : "";
}

enum file_format recognise_or_take_raw(const struct options *options, struct input *input) {
    if (is_set(options, OPTION_RAW))
        return FORMAT_RAW;
    enum file_format format = format_of(input);
    bool is_raw = is_declared_raw(options, input);
    bool is_claimed = format == FORMAT_NPY || format == FORMAT_FPS ||
                      input_is_named(input, ".npy") || input_is_named(input, ".npz") ||
                      input_is_named(input, ".fps") || input_is_named(input, ".fps.gz");
    if (is_claimed || (is_set(options, OPTION_ARRAY) && (!is_raw || is_archive(format))))
        return recognise_input(options, input);
    if (format == FORMAT_TEXT || format == FORMAT_RAW)
        return FORMAT_RAW;
    if (!is_raw)
        quit(EXIT_USAGE, "%s: looks to be %s; pass --raw to count the file's own bytes%s",
             input->name, format_phrase(format), how_to_read(format));
    note("%s: taken as raw bytes, as its name says, though it starts like %s", input->name,
         format_phrase(format));
    return FORMAT_RAW;
}

static size_t count_array_names(const struct options *options) {
    size_t count = 0;
    for (size_t position = 0; next_value(options, OPTION_ARRAY, &position);)
        count++;
    return count;
}

const char *array_name_for(const struct options *options, const struct input *input,
                           enum file_format format) {
    size_t names = count_array_names(options);
    if (is_archive(format) && names > 0)
        archives_read++;
    if (!is_archive(format) || names <= 1)
        return options->values[OPTION_ARRAY];
    if (archives_read > names)
        quit(EXIT_USAGE, "no --array is left for %s; give one for all files, or one for each",
             input->name);
    const char *name = NULL;
    for (size_t position = 0, turn = 0; turn < archives_read; turn++)
        name = next_value(options, OPTION_ARRAY, &position);
    return name;
}

void check_array_names(const struct options *options) {
    size_t names = count_array_names(options);
    if (names > 0 && archives_read == 0)
        quit(EXIT_USAGE, "--array is for .npz and .safetensors files, and none is given");
    if (names > archives_read)
        quit(EXIT_USAGE,
             "--array is given %zu times, for %zu file%s with named arrays; name a file once for "
             "each of its arrays",
             names, archives_read, archives_read == 1 ? "" : "s");
}

void open_array(const struct options *options, struct input *input, enum file_format format,
                struct array_reader *reader) {
    array_file_open(reader, input, format, array_name_for(options, input, format));
    check_input(input);
}

static void read_array(const struct options *options, struct input *input, enum file_format format,
                       struct array *array) {
    struct array_request request = {.name = array_name_for(options, input, format),
                                    .longest_row = SIZE_MAX};
    if (format == FORMAT_RAW)
        request.bits = integer_option(options, OPTION_BITS, 1, SIZE_MAX, 0);
    array_file_load(input, format, request, array);
}

struct array load_array(const struct options *options, const char *path, size_t raw_bytes) {
    struct table_hints hints = table_hints_for(options, AS_MATRIX);
    struct input input;
    struct array array = {0};
    open_input(&input, path);
    bool may_be_words = raw_bytes && is_declared_raw(options, &input);
    enum file_format format =
        may_be_words ? recognise_or_take_raw(options, &input) : recognise_input(options, &input);
    if (may_be_words && format != FORMAT_NPY && !is_archive(format))
        raw_load_words(&input, raw_bytes, &array);
    else if (holds_array(format))
        read_array(options, &input, format, &array);
    else if (format == FORMAT_FPB || format == FORMAT_INDEX)
        input_fail(&input, "is %s, which is for search; give an array or a table here",
                   format_phrase(format));
    else
        table_load(&input, hints, &array);
    check_input(&input);
    input_close(&input);
    return array;
}

const void *require_words(const struct array *array, size_t first, size_t count, unsigned bits,
                          void *space) {
    const void *words = as_words(array, first, count, bits, space, &console_feedback);
    require_intake(words || count == 0);
    return words;
}
