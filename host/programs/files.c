#include "files.h"

#include "console.h"
#include "output.h"
#include "raw.h"
#include "table_options.h"
#include "values.h"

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

struct array load_array(const struct options *options, const char *path, size_t raw_bytes) {
    struct table_hints hints = table_hints_for(options, AS_MATRIX);
    struct input input;
    struct array array = {0};
    open_input(&input, path);
    bool may_be_words = raw_bytes && (has_extension(path, ".bin") || has_extension(path, ".raw"));
    enum file_format format =
        may_be_words ? recognise_or_take_raw(options, &input) : recognise_input(options, &input);
    if (may_be_words && format != FORMAT_NPY && !is_archive(format))
        raw_load_words(&input, raw_bytes, &array);
    else if (holds_array(format))
        read_array(options, &input, format, SIZE_MAX, &array);
    else if (format == FORMAT_FPB || format == FORMAT_INDEX)
        input_fail(&input, "is %s, which is for search; give an array or a table here",
                   format_phrase(format));
    else
        table_load(&input, hints, &array);
    check_input(&input);
    input_close(&input);
    return array;
}
