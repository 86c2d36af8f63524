/* Recognises an input's format with the user's settings, and turns settings into table hints. */
#include "file_kinds.h"

#include <string.h>

/* Standard input and the shell's <(...) have no extension that could mark them as raw bytes. */
static bool is_nameless_binary(const struct input *input) {
    bool is_nameless = input->is_standard || !strncmp(input->name, "/dev/", strlen("/dev/"));
    bool is_utf16 = input_starts_with(input, "\xFF\xFE") || input_starts_with(input, "\xFE\xFF");
    return is_nameless && !may_be_text(input) && !is_utf16;
}

enum file_format recognise_format(struct input *input, bool has_length) {
    if (!input_ok(input))
        return FORMAT_TEXT;
    enum file_format format = unpacked_format_of(input);
    if (format == FORMAT_TEXT && input_is_named(input, ".mtx"))
        input_fail(input,
                   "has no %%%%MatrixMarket banner, which says whether its lines are rows or "
                   "entries; restore that line, or name a plain table .txt");
    if (has_length)
        return format == FORMAT_TEXT && is_nameless_binary(input) ? FORMAT_RAW : format;
    return format == FORMAT_RAW && may_be_text(input) ? FORMAT_TEXT : format;
}

struct table_hints table_hints_of(const struct file_settings *settings, enum table_use use) {
    static const enum radix radixes[] = {[DIGITS_UNSAID] = UNKNOWN_RADIX,
                                         [DIGITS_HEX] = HEX,
                                         [DIGITS_DECIMAL] = DECIMAL,
                                         [DIGITS_BINARY] = BINARY};
    return (struct table_hints){.decimal_mark = settings->decimal_mark,
                                .header = settings->has_header      ? HEADER_PRESENT
                                          : settings->has_no_header ? HEADER_ABSENT
                                                                    : HEADER_UNSAID,
                                .column = settings->column,
                                .columns = settings->columns,
                                .id_column = settings->id_column,
                                .has_radix = settings->digits != DIGITS_UNSAID,
                                .radix = radixes[settings->digits],
                                .typed_digits = settings->typed_digits,
                                .use = use};
}
