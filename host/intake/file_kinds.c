#include "file_kinds.h"

#include "face.h"
#include "npy.h"

#include <string.h>

void check_input(struct input *input) {
    if (!input_ok(input))
        refuse_file(input->diagnosis.error);
    if (input->diagnosis.note[0])
        note("%s", input->diagnosis.note);
    input->diagnosis.note[0] = '\0';
}

enum file_format recognise_input(const struct options *options, struct input *input) {
    check_input(input);
    enum file_format format = unpacked_format_of(input);
    check_input(input);

    /* Standard input has no name to say that it is raw. No text has NUL bytes, but for UTF-16. */
    bool is_utf16 = input_starts_with(input, "\xFF\xFE") || input_starts_with(input, "\xFE\xFF");
    bool is_binary = memchr(input->head, '\0', input->head_bytes) && !is_utf16;
    if (format == FORMAT_TEXT && input->is_standard && is_binary && is_set(options, OPTION_BITS))
        return FORMAT_RAW;
    return format;
}

void read_array(const struct options *options, struct input *input, enum file_format format,
                size_t longest_row, struct array *array) {
    (void)options;
    (void)longest_row;
    if (format == FORMAT_NPY || format == FORMAT_NPZ)
        npy_load(input, array);
    else
        input_fail(input, "is %s, which bitmill does not read", format_phrase(format));
    check_input(input);
}

bool is_npy(const struct input *input) {
    return input_starts_with(input, NPY_MAGIC) || has_extension(input->name, ".npy") ||
           has_extension(input->name, ".npz");
}

bool is_fps(const struct input *input) {
    return input_starts_with(input, "#FPS1") || input_starts_with(input, BYTE_ORDER_MARK "#FPS1") ||
           has_extension(input->name, ".fps") || has_extension(input->name, ".fps.gz");
}
