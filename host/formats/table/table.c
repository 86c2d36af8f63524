/* Reads the rows of a table, once its layout and its columns are known. */
#include "table.h"

#include "columns.h"
#include "json_lines.h"
#include "numbers.h"
#include "option_names.h"
#include "word_vectors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct reader {
    struct lines *lines;
    struct input *input;
    struct table_hints hints;
    struct table *table;

    struct layout layout; /* its texts are valid only until the first line is consumed */
    struct columns columns;
    char *header; /* a copy, or NULL */

    struct numbers numbers;
    size_t rows, vector_length;
    size_t empty_row;       /* the latest line that has only separators */
    size_t inner_empty_row; /* the first such line between rows */
    size_t octave_variables;
    size_t total_row; /* the line of the latest row, if its id is like "Total"; or 0 */
};

static bool prepare_columns(struct reader *reader) {
    const struct table_hints *hints = &reader->hints;
    const struct columns *columns = &reader->columns;
    const struct layout *layout = &reader->layout;
    reader->numbers.type = hints->use == AS_ROWS && !hints->has_encoding ? ALL_BITS : ALL_INTEGERS;
    reader->numbers.decimal_mark =
        (char)(columns->kind == VECTOR_COLUMN ? '.' : hints->decimal_mark);
    reader->numbers.accepts_booleans = hints->use != AS_MATRIX;
    reader->table->hashes =
        (struct hashes){.radix = columns->radix, .may_lack_zeros = columns->is_radix_given};
    reader->table->guessed_id_column = columns->are_ids_guessed ? columns->ids + 1 : 0;
    if (!layout->header.at)
        return true;
    bool wants_names = columns->kind == NUMBER_COLUMNS && hints->use != AS_MATRIX;
    for (size_t column = 0; wants_names && column < layout->profiled; column++) {
        struct text name = layout->columns[column].name;
        if (columns->is_value[column])
            store_text(&reader->table->column_names, name.at ? name.at : "", length_of(name),
                       reader->input);
    }
    reader->header = strndup(layout->header.at, length_of(layout->header));
    return reader->header ? input_ok(reader->input)
                          : input_fail(reader->input, "does not fit in memory");
}

/* Reports what is wrong with a line, whose first `sound` cells are valid. */
static bool refuse_row(const struct reader *reader, struct text line, size_t sound) {
    struct input *input = reader->input;
    size_t number = reader->lines->number;
    struct width width = width_of(line, reader->layout.separator);
    if (width.cells < reader->layout.width || width.filled > reader->layout.width) {
        size_t cells = larger(width.filled, smaller(width.cells, reader->layout.width));
        bool has_decimal_comma = reader->layout.separator == ',' &&
                                 cells + reader->layout.width == 3 &&
                                 kind_of(line, NULL) <= NUMBER_CELL;
        return input_fail(input, "line %zu, '%s', has %zu cell%s, but line %zu has %zu%s%s", number,
                          excerpt_of_text(line).text, cells, cells == 1 ? "" : "s",
                          reader->layout.first_row, reader->layout.width,
                          has_decimal_comma ? "; for decimal commas, pass " : "",
                          has_decimal_comma ? OPTION_WITH("decimal", "comma") : "");
    }
    struct text cell = cell_at(line, reader->layout.separator, sound);
    char advice[256] = "";
    if (reader->rows == 0 && !reader->header && reader->hints.header == HEADER_UNSAID)
        snprintf(advice, sizeof advice, "; if that is a header, pass %s",
                 OPTION_WITH("header", "yes"));
    if (reader->columns.value_count > 1 && !reader->hints.columns)
        snprintf(advice + strlen(advice), sizeof advice - strlen(advice),
                 "; if that column holds no values, see %s and %s", OPTION("id-column"),
                 OPTION("columns"));
    if (cell.at == cell.end)
        return input_fail(input, "line %zu, cell %zu is empty%s", number, sound + 1, advice);
    if (reader->columns.kind == VECTOR_COLUMN)
        return input_fail(input, "line %zu, cell %zu: '%s' is not a list of numbers", number,
                          sound + 1, excerpt_of_text(cell).text);
    if (length_of(cell) > LONGEST_NUMBER)
        return input_fail(input, "line %zu, cell %zu has %zu characters; the limit is %d", number,
                          sound + 1, length_of(cell), LONGEST_NUMBER);
    return input_fail(input, "line %zu, cell %zu: '%s' is not a number%s", number, sound + 1,
                      excerpt_of_text(cell).text, advice);
}

static bool add_vector(struct reader *reader, struct text cell) {
    struct numbers *numbers = &reader->numbers;
    size_t before = numbers->count;
    if (!is_vector(cell))
        return false;
    struct text rest = {cell.at + 1, cell.end - 1}, element;
    while (numbers_add_plain(numbers, &rest, ',', SIZE_MAX),
           rest.at && next_element(&rest, &element))
        if (!numbers_add(numbers, element))
            return input_fail(reader->input, "line %zu: '%s' in the list is not a number",
                              reader->lines->number, excerpt_of_text(element).text);
    size_t length = numbers->count - before;
    if (reader->rows == 0)
        reader->vector_length = length;
    if (length > WIDEST_ROW && reader->hints.use != AS_MATRIX)
        return input_fail(reader->input, "line %zu has %zu values; a row can have at most %zu",
                          reader->lines->number, length, WIDEST_ROW);
    return length == reader->vector_length ||
           input_fail(reader->input, "line %zu has a list of %zu numbers, but the first has %zu",
                      reader->lines->number, length, reader->vector_length);
}

/* A program that does not quote can write `"We` in one row and `so"` in a later row. RFC 4180 would
 * merge the rows between them into one cell, so that case is refused. */
static bool check_line_breaks(const struct reader *reader, struct text line) {
    struct text first = {line.at, line.at + strcspn(line.at, "\r\n")};
    struct text last = {line.end, line.end};
    while (last.at > line.at && !strchr("\r\n", last.at[-1]))
        last.at--;
    struct text value = cell_at(first, reader->layout.separator, reader->columns.first_value);
    return width_of(first, reader->layout.separator).cells != reader->layout.width ||
           width_of(last, reader->layout.separator).cells != reader->layout.width ||
           (kind_of(value, NULL) > NUMBER_CELL && !looks_like_hash(value)) ||
           input_fail(
               reader->input,
               "line %zu, '%s', could be a whole row, or start a quoted cell that runs on to "
               "line %zu; put cells that hold quotes in quotes",
               reader->lines->number, excerpt_of_text(first).text,
               reader->lines->number + reader->lines->inner_breaks);
}

static bool add_cell(struct reader *reader, struct text cell, size_t column, bool was_quoted) {
    const struct columns *columns = &reader->columns;
    if (!columns->is_value[column]) {
        if (column == columns->ids)
            reader->total_row = is_total_name(cell) ? reader->lines->number : 0;
        bool wants_ids = reader->hints.use == AS_ROWS || reader->hints.use == AS_VECTORS;
        return column != columns->ids || !wants_ids ||
               store_cell(&reader->table->ids, cell, was_quoted, reader->input);
    }
    if (columns->kind == HASH_COLUMN)
        return cell.at < cell.end &&
               hashes_add(&reader->table->hashes, cell, reader->input, reader->lines->number);
    return columns->kind == VECTOR_COLUMN ? add_vector(reader, cell)
                                          : numbers_add(&reader->numbers, cell);
}

/* How many columns from this one on hold numbers. */
static size_t run_of_numbers(const struct reader *reader, size_t column) {
    const bool *is_value = reader->columns.is_value + column;
    if (reader->columns.kind != NUMBER_COLUMNS || !*is_value)
        return 0;
    const bool *other = reader->columns.value_count == reader->layout.width
                            ? NULL
                            : memchr(is_value, false, reader->layout.width - column);
    return other ? (size_t)(other - is_value) : reader->layout.width - column;
}

static bool add_row(struct reader *reader, struct text line) {
    struct cursor cursor = cells_of(line, reader->layout.separator);
    struct text cell;
    for (size_t column = 0, run = 0; column<reader->layout.width; column++, run -= run> 0) {
        run = run ? run : run_of_numbers(reader, column);
        size_t taken =
            run ? numbers_add_plain(&reader->numbers, &cursor.rest, cursor.separator, run) : 0;
        run -= taken;
        column += taken;
        if (column == reader->layout.width)
            break;
        if (!next_cell(&cursor, &cell)) {
            /* As in FPS, a hash may lack the id after it. */
            if (reader->columns.kind != HASH_COLUMN || reader->layout.width != 2 ||
                reader->columns.first_value)
                return refuse_row(reader, line, column);
            cell = (struct text){line.end, line.end};
        }
        if (!add_cell(reader, cell, column, cursor.was_quoted))
            return refuse_row(reader, line, column);
    }
    while (cursor.rest.at && next_cell(&cursor, &cell))
        if (cell.at < cell.end &&
            !(*cell.at == '#' && reader->layout.separator == BLANKS && cell.at + 1 == cell.end))
            return refuse_row(reader, line, reader->layout.width);
        else if (cell.at < cell.end)
            break;
    return !reader->lines->inner_breaks || check_line_breaks(reader, line);
}

/* Octave's `save` describes each variable in comments. Only one full matrix is a table. */
static void check_octave_comment(struct reader *reader, struct text line) {
    static const char name[] = "# name: ", type[] = "# type: ", dimensions[] = "# ndims: ";
    reader->octave_variables += !strncmp(line.at, name, strlen(name));
    bool is_other = !strncmp(line.at, dimensions, strlen(dimensions));
    if (!strncmp(line.at, type, strlen(type))) {
        struct text kind = {line.at + strlen(type), line.end};
        kind.at += strncmp(kind.at, "float ", strlen("float ")) ? 0 : strlen("float ");
        is_other =
            reader->octave_variables > 1 || !(cell_is(kind, "matrix") || cell_is(kind, "scalar"));
    }
    if (is_other && reader->octave_variables > 0)
        input_fail(reader->input,
                   "is Octave's text format, and at '%s' it is not one full matrix; in Octave, "
                   "write one with csvwrite(path, full(A))",
                   excerpt_of_text(line).text);
}

/* Whether a line that looks like a comment is a row. pandas does not quote an id such as #12. */
static bool fits_layout(const struct reader *reader, struct text line) {
    const struct layout *layout = &reader->layout;
    struct width width = width_of(line, layout->separator);
    if (reader->columns.first_value == 0 || width.cells < layout->width || width.filled < 2 ||
        width.filled > layout->width)
        return false;
    /* One value is enough, so that an error in another value is reported. With blanks as the
     * separator, prose such as `# made in 2024` has a value too, so the first must be a value. */
    struct cursor cursor = cells_of(line, layout->separator);
    struct text cell;
    for (size_t column = 0; column < layout->width && next_cell(&cursor, &cell); column++) {
        bool is_hash = reader->columns.kind == HASH_COLUMN && radix_shown_by(cell) != UNKNOWN_RADIX;
        if (reader->columns.is_value[column] && (is_hash || kind_of(cell, NULL) != WORD_CELL))
            return true;
        if (reader->columns.is_value[column] && layout->separator == BLANKS)
            break;
    }
    return false;
}

static bool is_row(struct reader *reader, struct text line) {
    if (reader->lines->number <= reader->layout.last_title)
        return false;
    if ((*line.at >= '-' && *line.at <= '9') || reader->lines->number == reader->layout.first_row)
        return true;
    if (is_empty_line(line)) {
        if (reader->rows > 0 && strspn(line.at, " ") < length_of(line))
            reader->empty_row = reader->lines->number;
        return false;
    }
    if (!is_comment(line) || reader->lines->inner_breaks || fits_layout(reader, line))
        return true;
    if (reader->rows > 0)
        check_octave_comment(reader, line);
    return false;
}

static void read_rows(struct reader *reader) {
    /* Files that were joined with cat repeat their header, which may look like a row: id,0,1. */
    size_t header_bytes =
        reader->header && reader->columns.ids != NO_COLUMN ? strlen(reader->header) : 0;
    for (struct text line; lines_next_text(reader->lines, &line);) {
        if (!is_row(reader, line))
            continue;
        if (header_bytes > 0 && length_of(line) == header_bytes &&
            !memcmp(line.at, reader->header, header_bytes))
            input_fail(reader->input, "line %zu repeats the header; take it out",
                       reader->lines->number);
        if (!add_row(reader, line))
            return;
        reader->rows++;
        if (!reader->inner_empty_row)
            reader->inner_empty_row = reader->empty_row;
    }
    if (reader->inner_empty_row)
        input_note(reader->input, "rows of empty cells, such as line %zu, were left out",
                   reader->inner_empty_row);
}

/* Refuses a spreadsheet's last row of sums. A vocabulary can end in the word "total" too, so the
 * sum is checked. */
static void check_total(const struct reader *reader, const struct array *numbers) {
    size_t width = numbers->shape.extents[1];
    double sum = 0, magnitude = 0;
    for (size_t row = 0; row + 1 < reader->rows; row++) {
        sum += array_real(numbers, row * width);
        magnitude += fabs(array_real(numbers, row * width));
    }
    if (reader->rows > 2 &&
        fabs(array_real(numbers, numbers->count - width) - sum) <= magnitude / 1000)
        input_fail(reader->input,
                   "line %zu is the total of the rows above it; take it out, or give it another id",
                   reader->total_row);
}

static bool read_cells(struct lines *lines, struct preview *preview, struct table_hints hints,
                       char separator, struct table *table) {
    struct reader reader = {lines, lines->input, hints, table, .numbers = {lines}};
    for (size_t i = 0; i < preview->count && preview->lines[i].is_comment; i++)
        check_octave_comment(&reader, preview->lines[i].text);
    if (input_ok(reader.input) && find_layout(lines, preview, &hints, separator, &reader.layout) &&
        choose_columns(&reader.layout, &hints, &reader.columns, reader.input) &&
        prepare_columns(&reader))
        read_rows(&reader);
    if (reader.columns.kind != HASH_COLUMN)
        numbers_finish(&reader.numbers, reader.layout.separator, reader.rows, &table->numbers);
    else if (input_ok(reader.input))
        hashes_finish(&table->hashes, reader.input);
    if (reader.total_row && table->numbers.data && input_ok(reader.input))
        check_total(&reader, &table->numbers);
    free(reader.layout.columns);
    free(reader.columns.is_value);
    free(reader.header);
    return input_ok(reader.input);
}

/* Reads JSON Lines as the equivalent CSV, whose header counts as line 0. */
static void read_json_lines(struct lines *json, struct table_hints hints, struct table *table) {
    struct input csv;
    struct lines lines = {0};
    hints.header = HEADER_PRESENT;
    hints.decimal_mark = '.';
    if (json_lines_as_csv(json, &csv) && lines_open(&lines, &csv)) {
        lines.limit = json->limit;
        lines.number = SIZE_MAX;
        struct preview *preview = lines_preview(&lines);
        if (preview)
            read_cells(&lines, preview, hints, ',', table);
        free(preview);
    }
    lines_close(&lines);
    input_close(&csv);
    if (input_ok(json->input))
        json->input->diagnosis = csv.diagnosis;
}

bool table_read(struct lines *lines, struct table_hints hints, struct table *table) {
    *table = (struct table){0};
    lines->limit = hints.use == AS_MATRIX ? LONGEST_LINE : LONGEST_LINE_OF_ROWS;
    struct preview *preview = lines_preview(lines);
    if (preview && is_json_lines(preview))
        read_json_lines(lines, hints, table);
    else if (preview && are_word_vectors(preview, hints.use))
        read_word_vectors(lines, table);
    else if (preview)
        read_cells(lines, preview, hints, 0, table);
    free(preview);
    return input_ok(lines->input);
}

void table_free(struct table *table) {
    array_free(&table->numbers);
    free(table->hashes.rows.bytes);
    text_store_free(&table->ids);
    text_store_free(&table->column_names);
    *table = (struct table){0};
}

bool table_load(struct input *input, struct table_hints hints, struct array *array) {
    struct lines lines;
    struct table table = {0};
    if (lines_open(&lines, input) && table_read(&lines, hints, &table)) {
        *array = table.numbers;
        table.numbers = (struct array){0};
    }
    table_free(&table);
    lines_close(&lines);
    return input_ok(input);
}
