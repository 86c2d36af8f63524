#include "names.h"

#include "format.h"
#include "lines.h"
#include "number.h"
#include "store.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static char *trim(char *line) {
    line += strspn(line, " \t");
    for (size_t length = strlen(line); length > 0 && isblank((unsigned char)line[length - 1]);)
        line[--length] = '\0';
    return line;
}

/* Takes a CSV field out of its quotes. False unless any further fields are empty. */
static bool unquote(char *line) {
    for (size_t length = strlen(line); length > 0 && line[length - 1] == ',';)
        line[--length] = '\0';
    if (*line != '"')
        return !strchr(line, ',');
    char *to = line;
    for (const char *from = line + 1; *from; from++) {
        if (*from == '"' && *++from != '"') {
            *to = '\0';
            return *from == '\0';
        }
        *to++ = *from;
    }
    return false;
}

static void read_names(struct lines *lines, struct text_store *texts, struct store *numbers) {
    struct input *input = lines->input;
    bool is_csv = input_is_named(input, ".csv");
    for (char *name = NULL; (name = lines_next(lines));) {
        name = trim(name);
        if (strchr(name, '\t') || (is_csv && !unquote(name))) {
            input_fail(input, "line %zu is not one column; give one name to a line", lines->number);
        } else if (*name && store_text(texts, name, strlen(name), input)) {
            size_t *number = store_extend(numbers, sizeof *number, input);
            if (number)
                *number = lines->number;
        }
    }
}

bool names_load(struct input *input, struct names *names) {
    *names = (struct names){.source = input->name};
    enum file_format format = unpacked_format_of(input);
    if (format == FORMAT_NPY || format == FORMAT_NPZ)
        return input_fail(input,
                          "is %s; names must be text, one to a line, as "
                          "numpy.savetxt(path, names, \"%%s\") writes them",
                          format_phrase(format));
    struct lines lines;
    struct text_store texts = {0};
    struct store numbers = {0};
    if (lines_open(&lines, input))
        read_names(&lines, &texts, &numbers);
    lines_close(&lines);
    free(texts.starts.bytes);
    names->text = texts.texts.bytes;
    names->lines = (void *)numbers.bytes;
    names->count = numbers.used / sizeof *names->lines;
    names->items = calloc(names->count + 1, sizeof *names->items);
    if (!names->items)
        return input_fail(input, "does not fit in memory");
    const char *name = names->text;
    for (size_t i = 0; i < names->count; name += strlen(name) + 1)
        names->items[i++] = name;
    return input_ok(input);
}

void names_free(struct names *names) {
    free(names->items);
    free(names->lines);
    free(names->text);
}

bool parse_row_number(const char *text, uint64_t *row) {
    double value = 0;
    if (!isdigit((unsigned char)*text) || text[strspn(text, "0123456789.eE+")] ||
        !parse_real(text, &value) || value >= 0x1p53 || value != trunc(value))
        return false;
    /* 1.000 is a thousand to some. */
    const char *point = strchr(text, '.');
    if (point && value > 0 && value < 1000 && !strcmp(point, ".000"))
        return false;
    *row = (uint64_t)value;
    return true;
}
