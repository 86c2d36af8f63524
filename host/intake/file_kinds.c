#include "file_kinds.h"

#include "array_file.h"
#include "face.h"
#include "values.h"

#include <string.h>

/* By the command. Python gives each file its own options, and has no list of those given. */
static size_t archives_read;

void check_input(struct input *input) {
    if (!input_ok(input))
        refuse_file(input->diagnosis.error);
    if (input->diagnosis.note[0])
        note("%s", input->diagnosis.note);
    input->diagnosis.note[0] = '\0';
}

static _Noreturn void refuse_array_name(const struct input *input) {
    quit(EXIT_USAGE, "--array is for .npz and .safetensors files, and %s is neither", input->name);
}

/* Standard input, or the shell's <(...), has no name to say that it is raw. */
static bool is_nameless_binary(const struct input *input) {
    bool is_nameless = input->is_standard || !strncmp(input->name, "/dev/", strlen("/dev/"));
    bool is_utf16 = input_starts_with(input, "\xFF\xFE") || input_starts_with(input, "\xFE\xFF");
    return is_nameless && !may_be_text(input) && !is_utf16;
}

enum file_format recognise_input(const struct options *options, struct input *input) {
    check_input(input);
    enum file_format format = unpacked_format_of(input);
    check_input(input);
    if (!options->given && is_set(options, OPTION_ARRAY) && !is_archive(format))
        refuse_array_name(input);

    if (format == FORMAT_TEXT && input_is_named(input, ".mtx"))
        note("warning: %s has no %%%%MatrixMarket banner, so it is read as a plain table",
             input->name);
    if (is_set(options, OPTION_BITS))
        return format == FORMAT_TEXT && is_nameless_binary(input) ? FORMAT_RAW : format;
    return format == FORMAT_RAW && may_be_text(input) ? FORMAT_TEXT : format;
}

static size_t count_array_names(const struct options *options) {
    size_t count = 0;
    for (size_t position = 0; next_value(options, OPTION_ARRAY, &position);)
        count++;
    return count;
}

/* One name serves every archive, and several serve one each, in turn. */
static const char *array_name_for(const struct options *options, const struct input *input,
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

void read_array(const struct options *options, struct input *input, enum file_format format,
                size_t longest_row, struct array *array) {
    struct array_request request = {.name = array_name_for(options, input, format),
                                    .longest_row = longest_row};
    if (format == FORMAT_RAW)
        request.bits = integer_option(options, OPTION_BITS, 1, longest_row, 0);
    array_file_load(input, format, request, array);
    check_input(input);
}

void open_array(const struct options *options, struct input *input, enum file_format format,
                struct array_reader *reader) {
    array_file_open(reader, input, format, array_name_for(options, input, format));
    check_input(input);
}

static const char *how_to_read(enum file_format format) {
    if (is_archive(format))
        return "; --array NAME reads one of its arrays";
    return format == FORMAT_GZIP ? "; to unpack it, pipe it in through zcat" : "";
}

enum file_format recognise_or_take_raw(const struct options *options, struct input *input) {
    enum file_format format = format_of(input);
    bool is_named_raw = input_is_named(input, ".bin") || input_is_named(input, ".raw");
    bool is_claimed = format == FORMAT_NPY || format == FORMAT_FPS ||
                      input_is_named(input, ".npy") || input_is_named(input, ".npz") ||
                      input_is_named(input, ".fps") || input_is_named(input, ".fps.gz");
    if (is_claimed || (is_set(options, OPTION_ARRAY) && (!is_named_raw || is_archive(format))))
        return recognise_input(options, input);
    if (format != FORMAT_TEXT && format != FORMAT_RAW)
        note("%s: taken as raw bytes, though it looks to be %s%s", input->name,
             format_phrase(format), how_to_read(format));
    return FORMAT_RAW;
}
