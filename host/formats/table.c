#include "table.h"

#include "number.h"
#include "table_cells.h"

#include <stdlib.h>
#include <string.h>

struct table {
    struct input *input;
    struct lines body; /* from the first line of numbers */
    char separator, decimal_mark;
    size_t rows, columns;
    bool all_integers, any_negative, any_above_int64;
};

/* A cell that shows which decimal mark is in use, or that might. */
struct witness {
    size_t line;
    struct excerpt cell;
    bool certain;
};

static size_t count_cells(struct text line, char separator, size_t *numeric, struct cell *first) {
    size_t count = 0;
    struct cell cell;
    for (*numeric = 0; next_cell(&line, separator, &cell); count++) {
        *numeric += looks_numeric(cell.text);
        if (count == 0)
            *first = cell;
    }
    return count;
}

static size_t last_line_width(struct lines lines, char separator) {
    struct text line, last = {0};
    while (next_line(&lines, &line))
        last = line;
    return count_cells(last, separator, &(size_t){0}, &(struct cell){0});
}

/* Passes over titles and headers. A line with numbers in it is one only if it starts with a word
 * and could not be a row, by its width. */
static bool find_body(struct table *table) {
    size_t width = last_line_width(table->body, table->separator), skipped = 0, last_skipped = 0;
    struct lines ahead = table->body;
    bool corner_is_empty = false;
    for (struct text line; next_line(&ahead, &line); table->body = ahead) {
        size_t numeric = 0;
        struct cell first = {0};
        size_t cells = count_cells(line, table->separator, &numeric, &first);
        if (numeric > 0 && (cells == width || looks_numeric(first.text) || first.length == 0))
            break;
        corner_is_empty = first.length == 0 && cells == width;
        last_skipped = ahead.number;
        skipped++;
    }
    if (corner_is_empty)
        return input_fail(table->input,
                          "line %zu: the header's first cell is empty, so the first column looks "
                          "like row labels; remove that column, or name it",
                          last_skipped);
    if (skipped == 1)
        input_note(table->input, "line %zu was taken for a title or header", last_skipped);
    else if (skipped > 1)
        input_note(table->input, "%zu lines, up to line %zu, were taken for titles or headers",
                   skipped, last_skipped);
    return true;
}

/* "1,234" and "1.234" could both be a thousand and more. */
static bool could_group_thousands(const char *text, char mark) {
    text += *text == '-' || *text == '+';
    size_t lead = strspn(text, "0123456789");
    return lead >= 1 && lead <= 3 && *text != '0' && text[lead] == mark &&
           strspn(text + lead + 1, "0123456789") == 3 && text[lead + 4] == '\0';
}

static void observe(struct table *table, const struct cell *cell, size_t line,
                    struct witness witnesses[2]) {
    uint64_t bits = 0;
    bool negative = false;
    if (table->all_integers && parse_integer(cell->text, &bits, &negative)) {
        table->any_negative |= negative;
        table->any_above_int64 |= !negative && bits > INT64_MAX;
        return;
    }
    table->all_integers = false;
    for (size_t i = 0; i < 2; i++) {
        char mark = ".,"[i];
        if (witnesses[i].certain || !strchr(cell->text, mark))
            continue;
        bool certain = !could_group_thousands(cell->text, mark);
        if (certain || !witnesses[i].line)
            witnesses[i] = (struct witness){line, excerpt_of(cell->text, cell->length), certain};
    }
}

/* Decimal commas go with semicolons, and points with all else. The other mark needs proof. */
static bool settle_decimal_mark(struct table *table, const struct witness witnesses[2]) {
    const struct witness *point = &witnesses[0], *comma = &witnesses[1];
    if (table->decimal_mark)
        return true;
    if (point->line && comma->line)
        return input_fail(table->input,
                          "line %zu has '%s' and line %zu has '%s'; use one decimal mark, and no "
                          "thousands separators",
                          point->line, point->cell.text, comma->line, comma->cell.text);
    const struct witness *unusual = table->separator == ';' ? point : comma;
    if (unusual->line && !unusual->certain)
        return input_fail(table->input,
                          "line %zu: '%s' could be a fraction or thousands; pass --decimal %s, or "
                          "remove the thousands separators",
                          unusual->line, unusual->cell.text, unusual == point ? "point" : "comma");
    table->decimal_mark = comma->line ? ',' : '.';
    return true;
}

static bool survey(struct table *table) {
    struct witness witnesses[2] = {{0}};
    struct lines lines = table->body;
    size_t first_line = 0;
    for (struct text line; next_line(&lines, &line); table->rows++) {
        size_t columns = 0;
        for (struct cell cell; next_cell(&line, table->separator, &cell); columns++)
            observe(table, &cell, lines.number, witnesses);
        if (table->rows == 0) {
            table->columns = columns;
            first_line = lines.number;
        } else if (columns != table->columns) {
            return input_fail(table->input, "line %zu has %zu cell%s, but line %zu has %zu",
                              lines.number, columns, columns == 1 ? "" : "s", first_line,
                              table->columns);
        }
    }
    if (table->rows == 0)
        return input_fail(table->input, "holds no numbers");
    table->all_integers &= !(table->any_negative && table->any_above_int64);
    return settle_decimal_mark(table, witnesses);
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
    table->separator = find_separator(table->body);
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

bool table_load(struct input *input, char decimal_mark, struct array *array) {
    size_t bytes = 0;
    char *text = input_read_rest(input, &bytes);
    if (!text)
        return false;
    size_t mark = input_starts_with(input, "\xEF\xBB\xBF") ? 3 : 0;
    struct table table = {.input = input,
                          .body.rest = {text + mark, text + bytes},
                          .decimal_mark = decimal_mark,
                          .all_integers = true};
    if (strlen(text) < bytes)
        input_fail(input, "holds NUL bytes, as UTF-16 and binary files do; save it as UTF-8 text "
                          "or as .npy");
    else
        parse(&table, array);
    free(text);
    return input_ok(input);
}
