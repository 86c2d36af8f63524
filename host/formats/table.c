#include "table.h"

#include "number.h"
#include "table_marks.h"

#include <stdlib.h>
#include <string.h>

/* What a line's cells say about whether it is a row. */
struct outline {
    struct text line;
    size_t number, cells;
    size_t values;   /* cells that are numbers, or stand in for one */
    size_t counting; /* cells that continue 0, 1, 2, as pandas names columns */
    bool starts_with_word, starts_empty;
};

struct table {
    struct input *input;
    struct lines body; /* from the first line of numbers */
    struct outline first_row;
    char separator, decimal_mark;
    size_t rows, columns;
    bool all_integers, any_negative, any_above_int64;
    enum header_hint header; /* absent, too, once one was left out */
    struct marks marks;
    size_t bare_integers; /* cells without a point, a comma or an exponent */
};

static struct outline outline_of(struct text line, size_t number, char separator) {
    struct outline outline = {line, number};
    for (struct cell cell; next_cell(&line, separator, &cell); outline.cells++) {
        bool is_value = looks_numeric(cell.text) || marks_missing_value(cell.text);
        char count[24];
        snprintf(count, sizeof count, "%zu", outline.counting);
        outline.counting += !strcmp(cell.text, count);
        outline.values += is_value;
        if (outline.cells == 0) {
            outline.starts_empty = cell.length == 0;
            outline.starts_with_word = cell.length > 0 && !is_value;
        }
    }
    return outline;
}

static size_t last_line_width(struct lines lines, char separator) {
    struct text line, last = {0};
    while (next_line(&lines, &line))
        last = line;
    return last.at ? outline_of(last, 0, separator).cells : 0;
}

/* pandas and R number their rows unless told not to, and leave that column without a name. */
static bool has_row_labels(const struct outline *header, const struct outline *row, size_t width) {
    if (row->starts_empty && row->counting > 0 && row->counting + 1 == row->cells)
        return true;
    if (header->starts_empty && header->cells == width)
        return true;
    return header->cells + 1 == width && row->cells == width &&
           !strncmp(row->line.at, "\"1\"", 3) && row->line.at[4] != '"';
}

/* Passes over titles and headers. Unless the user says so, a line with numbers in it is one only if
 * it starts with a word and could not be a row, by its width. */
static bool find_body(struct table *table) {
    size_t width = last_line_width(table->body, table->separator), skipped = 0;
    struct lines ahead = table->body;
    struct outline header = {0}, *row = &table->first_row;
    for (struct text line; next_line(&ahead, &line); table->body = ahead, skipped++) {
        *row = outline_of(line, ahead.number, table->separator);
        bool could_be_row = row->values > 0 && (row->cells == width || !row->starts_with_word);
        if (could_be_row && table->header != HEADER_PRESENT)
            break;
        header = *row;
        if (header.cells == width || could_be_row)
            table->header = HEADER_ABSENT;
        /* A name for each column shows that the commas separate. */
        table->marks.any_other_line = header.cells == width && !could_be_row;
    }
    if (has_row_labels(&header, row, width))
        return input_fail(table->input,
                          "line %zu: the first column has no name, so it looks like row labels; "
                          "save the table without them",
                          skipped ? header.number : row->number);
    if (skipped == 1)
        input_note(table->input, "line %zu, '%s', was taken for a title or header", header.number,
                   excerpt_of_text(header.line).text);
    else if (skipped > 1)
        input_note(table->input,
                   "%zu lines, up to line %zu, '%s', were taken for titles or headers", skipped,
                   header.number, excerpt_of_text(header.line).text);
    return true;
}

static void observe(struct table *table, const struct cell *cell, size_t line) {
    uint64_t bits = 0;
    bool negative = false;
    observe_cell(&table->marks, cell, line);
    table->bare_integers += !cell->text[strspn(cell->text, "-0123456789")];
    table->all_integers = table->all_integers && parse_integer(cell->text, &bits, &negative);
    table->any_negative |= negative;
    table->any_above_int64 |= !negative && bits > INT64_MAX;
}

/* pandas heads unnamed columns 0, 1, 2, and never writes a float as a bare integer. */
static bool doubt_first_row(const struct table *table) {
    const struct outline *row = &table->first_row;
    if (table->header != HEADER_UNSAID || row->counting != table->columns || table->rows < 2)
        return true;
    bool only_floats_follow = !table->all_integers && table->bare_integers == table->columns;
    if (only_floats_follow && table->columns > 1 && table->separator != ' ')
        return input_fail(table->input,
                          "line %zu, '%s', could be a row or the header that pandas writes; pass "
                          "--header yes or --header no",
                          row->number, excerpt_of_text(row->line).text);
    if (only_floats_follow || table->columns > 1)
        input_note(table->input,
                   "line %zu, '%s', was read as a row; if it is a header, pass --header yes",
                   row->number, excerpt_of_text(row->line).text);
    return true;
}

static bool refuse_width(const struct table *table, struct text line, size_t number, size_t cells) {
    bool could_be_fractions =
        table->separator == ',' && cells + table->columns == 3 && looks_numeric(line.at);
    return input_fail(table->input, "line %zu, '%s', has %zu cell%s, but line %zu has %zu%s",
                      number, excerpt_of_text(line).text, cells, cells == 1 ? "" : "s",
                      table->first_row.number, table->columns,
                      could_be_fractions ? "; for decimal commas, pass --decimal comma" : "");
}

static bool survey(struct table *table) {
    struct lines lines = table->body;
    size_t empty_row = 0;
    table->columns = table->first_row.cells;
    for (struct text line; next_line(&lines, &line); table->rows++) {
        size_t columns = 0;
        struct text rest = line;
        observe_line(&table->marks, line, lines.number);
        for (struct cell cell; next_cell(&rest, table->separator, &cell); columns++)
            observe(table, &cell, lines.number);
        if (columns != table->columns)
            return refuse_width(table, line, lines.number, columns);
        if (table->rows > 0 && !empty_row)
            empty_row = lines.empty_row;
    }
    if (table->rows == 0)
        return input_fail(table->input, "holds no numbers");
    if (empty_row)
        input_note(table->input, "rows of empty cells, such as line %zu, were left out", empty_row);
    table->all_integers &= !(table->any_negative && table->any_above_int64);
    if (!table->decimal_mark)
        table->decimal_mark = settle_decimal_mark(table->input, &table->marks, table->separator);
    return table->decimal_mark && doubt_first_row(table);
}

static bool read_real(const struct table *table, const struct cell *cell, double *value) {
    /* Word processors and some locales write a minus as U+2212. */
    bool typeset_minus = !strncmp(cell->text, "\xE2\x88\x92", 3);
    char text[sizeof cell->text + 16];
    snprintf(text, sizeof text, "%s%s", typeset_minus ? "-" : "",
             cell->text + (typeset_minus ? 3 : 0));
    if (table->decimal_mark == ',') {
        if (strchr(text, '.'))
            return false;
        text[strcspn(text, ",")] = strchr(text, ',') ? '.' : '\0';
    }
    uint64_t bits = 0;
    bool negative = false;
    if (parse_real(text, value))
        return true;
    if (!parse_integer(text, &bits, &negative))
        return false;
    *value = negative ? (double)(int64_t)bits : (double)bits;
    return true;
}

static bool read_cell(const struct table *table, const struct cell *cell, void *data, size_t at) {
    if (cell->length > LONGEST_CELL)
        return false;
    return table->all_integers ? parse_integer(cell->text, (uint64_t *)data + at, &(bool){false})
                               : read_real(table, cell, (double *)data + at);
}

static bool fill(const struct table *table, void *data) {
    struct lines lines = table->body;
    size_t at = 0;
    for (struct text line; next_line(&lines, &line);) {
        size_t column = 1;
        for (struct cell cell; next_cell(&line, table->separator, &cell); column++) {
            if (read_cell(table, &cell, data, at++))
                continue;
            if (cell.length == 0)
                return input_fail(table->input, "line %zu, cell %zu is empty", lines.number,
                                  column);
            return input_fail(table->input, "line %zu, cell %zu: '%s' is not a number",
                              lines.number, column, excerpt_of(cell.text, cell.length).text);
        }
    }
    return true;
}

static bool parse(struct table *table, struct array *array) {
    table->separator = find_separator(table->body, table->decimal_mark);
    if (!find_body(table) || !survey(table))
        return false;
    *array = (struct array){.name = table->input->name,
                            .type = !table->all_integers     ? FLOAT_TYPE(8)
                                    : table->any_above_int64 ? UNSIGNED_TYPE(8)
                                                             : SIGNED_TYPE(8),
                            .shape = {2, {table->rows, table->columns}},
                            .count = table->rows * table->columns,
                            .from_text = true};
    array->data = calloc(array->count + 1, sizeof(double));
    if (!array->data)
        return input_fail(table->input, "does not fit in memory");
    if (!fill(table, array->data))
        array_free(array);
    return input_ok(table->input);
}

bool table_load(struct input *input, struct table_hints hints, struct array *array) {
    size_t bytes = 0;
    char *text = input_read_text(input, &bytes);
    if (!text)
        return false;
    parse(&(struct table){.input = input,
                          .body.rest = {text, text + bytes},
                          .decimal_mark = hints.decimal_mark,
                          .header = hints.header,
                          .all_integers = true},
          array);
    free(text);
    return input_ok(input);
}
