#include "files.h"

#include "console.h"
#include "npy.h"
#include "output.h"
#include "table.h"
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
