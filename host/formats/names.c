#include "names.h"

#include "npy.h"
#include "number.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LINE_ENDS "\r\n"

/* Ends the line at `*at`, and moves on to the next. */
static char *take_line(char **at) {
    char *line = *at, *end = line + strcspn(line, LINE_ENDS);
    *at = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    return line;
}

/* Files that were joined with `cat` have byte-order marks between their lines too. */
static char *trim(char *line) {
    if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
        line += strlen(BYTE_ORDER_MARK);
    line += strspn(line, " \t");
    for (size_t length = strlen(line); length > 0 && isblank((unsigned char)line[length - 1]);)
        line[--length] = '\0';
    return line;
}

/* Takes a CSV field out of its quotes. False unless the line is just one field. */
static bool unquote(char *line) {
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

static size_t most_lines_in(const char *text) {
    size_t lines = 1;
    for (; *text; text++)
        lines += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return lines;
}

bool names_load(struct input *input, struct names *names) {
    *names = (struct names){.source = input->name};
    if (input_starts_with(input, NPY_MAGIC))
        return input_fail(input, "is a .npy array; names must be text, one to a line, as "
                                 "numpy.savetxt(path, names, \"%%s\") writes them");
    names->text = input_read_text(input, &(size_t){0});
    if (!names->text)
        return false;
    size_t most = most_lines_in(names->text);
    names->items = calloc(most, sizeof *names->items);
    names->lines = calloc(most, sizeof *names->lines);
    if (!names->items || !names->lines)
        return input_fail(input, "does not fit in memory");

    bool is_csv = has_extension(input->name, ".csv");
    size_t line = 1;
    for (char *at = names->text; *at; line++) {
        char *name = trim(take_line(&at));
        if (strchr(name, '\t') || (is_csv && !unquote(name)))
            return input_fail(input, "line %zu is not one column; give one name to a line", line);
        if (*name) {
            names->items[names->count] = name;
            names->lines[names->count++] = line;
        }
    }
    return true;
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
