/* Reads a list of ids or row numbers from lines of text, or from one column of a table. */
#include "names.h"

#include "format.h"
#include "number.h"
#include "option_names.h"
#include "table/cells.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct reader {
    struct lines lines;
    struct names_request request;
    char separator;
    bool has_quotes, has_header;
    size_t width, column;
    struct text_store texts;
    struct store numbers; /* of the names' lines */
    size_t blank_lines;   /* among the names */
};

/* An id may hold commas and quotes. So a whole line is one item, unless it has tabs, the file is
 * named .csv or .tsv, or the request names a column. */
static void choose_separator(struct reader *reader, struct text line) {
    struct input *input = reader->lines.input;
    const char *column = reader->request.column;
    bool is_csv = input_is_named(input, ".csv"), is_tsv = input_is_named(input, ".tsv");
    bool has_semicolons = width_of(line, ';').cells > width_of(line, ',').cells &&
                          (column || line.end[-1] == ';' || is_id_name(cell_at(line, ';', 0)));
    bool has_tabs = is_tsv || width_of(line, '\t').filled > 1 || !(is_csv || column);
    reader->separator = (char)(has_tabs ? '\t' : has_semicolons ? ';' : ',');
    reader->width = larger(width_of(line, reader->separator).filled, 1);
    reader->has_quotes = is_csv || column || reader->width > 1;
    reader->lines.separator = (char)(reader->has_quotes ? reader->separator : 0);
}

/* The first line decides which column holds the names, and whether it is a header. */
static bool choose_column(struct reader *reader, struct text line) {
    const struct names_request *request = &reader->request;
    uint64_t number = 0;
    bool is_by_number = request->column && parse_integer(request->column, &number, &(bool){false});
    bool is_by_name = request->column && !is_by_number, has_names = is_by_name;
    size_t matches = 0;
    struct cursor cursor = cells_of(line, reader->separator);
    struct text cell;
    for (size_t column = 0; column < reader->width && next_cell(&cursor, &cell); column++) {
        bool is_wanted = is_by_number ? column + 1 == number
                         : is_by_name ? cell_is(cell, request->column)
                                      : reader->width == 1 || is_certain_id_name(cell);
        has_names |= is_id_name(cell) || is_label_name(cell);
        matches += is_wanted;
        reader->column = is_wanted ? column : reader->column;
    }
    /* In a one-column filter, `name` could be an id to exclude, so it is not taken for a header. */
    reader->has_header = has_names && (is_by_name || request->header != HEADER_ABSENT) &&
                         (request->are_ids || reader->width > 1);
    if (matches != 1 && is_by_name)
        return input_fail(reader->lines.input,
                          "line %zu, '%s', needs one column that is headed '%s'",
                          reader->lines.number, excerpt_of_text(line).text, request->column);
    return matches == 1 ||
           input_fail(reader->lines.input,
                      "line %zu, '%s', has no one column %s; give one name to a line%s%s",
                      reader->lines.number, excerpt_of_text(line).text,
                      request->column ? "of the given number" : "that is headed id, _id or doc_id",
                      request->are_ids ? ", or choose the column with " : "",
                      request->are_ids ? OPTION("id-column") : "");
}

static bool add_name(struct reader *reader, struct text line) {
    struct input *input = reader->lines.input;
    struct cursor cursor = cells_of(line, reader->separator);
    struct text name = line;
    struct width width = width_of(line, reader->separator);
    if (reader->has_quotes ? width.filled > reader->width || width.cells < reader->width
                           : memchr(line.at, '\t', length_of(line)) != NULL)
        return input_fail(input, "line %zu is not %s", reader->lines.number,
                          reader->width == 1 ? "one column; give one name to a line"
                                             : "as wide as the first line");
    for (size_t column = 0; reader->has_quotes && column <= reader->column; column++)
        next_cell(&cursor, &name);
    if (name.at == name.end)
        return !reader->request.are_ids ||
               input_fail(input, "line %zu has an empty id; every row needs one",
                          reader->lines.number);
    size_t *number = store_extend(&reader->numbers, sizeof *number, input);
    if (number)
        *number = reader->lines.number;
    return number && store_cell(&reader->texts, name, cursor.was_quoted, input);
}

/* Trims a line of a plain list. A table's line is kept, since a tab may end an empty cell. */
static struct text trim(const struct reader *reader, struct text line) {
    bool is_table = reader->width > 1 || (reader->width == 0 && width_of(line, '\t').filled > 1 &&
                                          (*line.at != '\t' || reader->request.column));
    line.at += is_table ? 0 : strspn(line.at, " \t");
    while (!is_table && line.end > line.at && isblank((unsigned char)line.end[-1]))
        line.end--;
    return line;
}

static void read_names(struct reader *reader) {
    size_t blank_lines = 0;
    reader->lines.separator = input_is_named(reader->lines.input, ".csv") ? ',' : 0;
    for (struct text line; lines_next_text(&reader->lines, &line);) {
        line = trim(reader, line);
        if (strspn(line.at, (char[]){' ', '\t', reader->lines.separator, 0}) >= length_of(line)) {
            blank_lines += reader->width > 0;
            continue;
        }
        reader->blank_lines = blank_lines;
        if (reader->width == 0) {
            choose_separator(reader, line);
            if (!choose_column(reader, line) || reader->has_header)
                continue;
        }
        add_name(reader, line);
    }
}

/* Checks that there is one id for each row. An unnoticed header plus a blank line would give the
 * right count, but attach the ids to the wrong rows. */
static void check_count(const struct reader *reader, struct names *names) {
    const struct names_request *request = &reader->request;
    struct input *input = reader->lines.input;
    bool may_have_header = !reader->has_header && request->header != HEADER_ABSENT;
    bool is_one_more = may_have_header && names->count == request->rows + 1;
    bool is_one_less =
        reader->has_header && names->count + 1 == request->rows && !reader->blank_lines;
    if (is_one_more && request->header == HEADER_PRESENT) {
        memmove(names->items, names->items + 1, --names->count * sizeof *names->items);
        memmove(names->lines, names->lines + 1, names->count * sizeof *names->lines);
    } else if (is_one_more || is_one_less) {
        input_fail(input,
                   "has %zu ids, but there are %zu rows; if its first line is %s header, pass %s",
                   names->count, request->rows, is_one_more ? "a" : "no",
                   OPTION_WITH("header", is_one_more ? "yes" : "no"));
    } else if (names->count != request->rows) {
        input_fail(input, "has %zu ids, but there are %zu rows%s", names->count, request->rows,
                   reader->blank_lines ? "; a blank line is not an id" : "");
    } else if (may_have_header && reader->blank_lines == 1) {
        input_fail(input,
                   "has one blank line among its ids, which could be a missing id below a header; "
                   "take it out, or pass %s",
                   OPTION_WITH("header", "no"));
    }
}

bool names_load(struct input *input, struct names_request request, struct names *names) {
    *names = (struct names){.source = input->name};
    enum file_format format = unpacked_format_of(input);
    if (format == FORMAT_NPY || format == FORMAT_NPZ)
        return input_fail(input,
                          "is %s; names must be text, one to a line, as "
                          "numpy.savetxt(path, names, \"%%s\") writes them",
                          format_phrase(format));
    struct reader reader = {.request = request};
    if (lines_open(&reader.lines, input))
        read_names(&reader);
    lines_close(&reader.lines);
    free(reader.texts.starts.bytes);
    names->text = reader.texts.texts.bytes;
    names->lines = (void *)reader.numbers.bytes;
    names->count = input_ok(input) ? reader.numbers.used / sizeof *names->lines : 0;
    names->items = calloc(names->count + 1, sizeof *names->items);
    if (!names->items)
        return input_fail(input, "does not fit in memory");
    const char *name = names->text;
    for (size_t i = 0; i < names->count; name += strlen(name) + 1)
        names->items[i++] = name;
    if (request.are_ids && input_ok(input))
        check_count(&reader, names);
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
    /* In some locales, 1.000 means a thousand. */
    const char *point = strchr(text, '.');
    if (point && value > 0 && value < 1000 && !strcmp(point, ".000"))
        return false;
    *row = (uint64_t)value;
    return true;
}
