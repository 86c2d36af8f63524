#include "table.h"

#include "columns.h"
#include "numbers.h"

#include <stdlib.h>
#include <string.h>

struct reader {
    struct lines *lines;
    struct input *input;
    struct table_hints hints;
    struct table *table;

    struct dialect dialect;
    struct columns columns;
    size_t width;
    size_t titles_end; /* the number of the last line that is a title or a header */
    size_t first_line; /* the number of the first row's */
    struct excerpt first_row;
    bool may_be_header;         /* the first row, as nothing else is one and the user did not say */
    bool first_row_is_numbered; /* 0, 1, 2 */

    struct numbers numbers;
    size_t rows;
    size_t empty_row, inner_empty_row; /* the latest line of separators alone, and one among rows */
    size_t marked_row;                 /* one whose id starts with # */
};

/* Short hashes may be all letters, so rows of them were perhaps passed over as headers. */
static void reclaim_rows(const struct preview *preview, struct layout *layout, size_t column) {
    size_t digits = length_of(cell_at(layout->rows->text, layout->dialect, column));
    for (; layout->rows > preview->lines; layout->rows--) {
        struct text line = layout->rows[-1].text, cell = cell_at(line, layout->dialect, column);
        if (length_of(cell) != digits || radix_shown_by(cell) == UNKNOWN_RADIX ||
            count_cells(line, layout->dialect) != layout->width)
            break;
    }
}

/* Of two lines as wide as the rows, the second may be a header below a title, or a row whose hash
 * is spoiled, such as `a.jpg,failed`. */
static bool follows_two_headers(const struct preview *preview, const struct layout *layout) {
    if (layout->rows - preview->lines < 2 || layout->width < 2 || layout->dialect.separator == ' ')
        return false;
    const struct previewed_line *first = layout->rows - 2, *second = layout->rows - 1;
    return first->number + 1 == second->number &&
           count_cells(first->text, layout->dialect) == layout->width &&
           count_cells(second->text, layout->dialect) == layout->width;
}

static bool plan(struct reader *reader, const struct preview *preview) {
    const struct table_hints *hints = &reader->hints;
    struct columns *columns = &reader->columns;
    struct layout layout;
    if (!find_layout(preview, hints, &layout, reader->input) ||
        !choose_columns(&layout, hints, columns, reader->input) || !columns->roles)
        return false;
    if (columns->hashes != NO_COLUMN && hints->header != HEADER_PRESENT)
        reclaim_rows(preview, &layout, columns->hashes);
    if (columns->hashes != NO_COLUMN && follows_two_headers(preview, &layout))
        return input_fail(reader->input,
                          "line %zu, '%s', could be a header or a row without a hash; put # before "
                          "it, or before the line above if that is a title",
                          layout.rows[-1].number, excerpt_of_text(layout.rows[-1].text).text);
    note_titles(preview, &layout, reader->input);

    bool has_header = layout.header_cells == layout.width && !layout.is_header_comment;
    reader->dialect = layout.dialect;
    reader->dialect.ends_in_name = columns->roles[layout.width - 1] != VALUES;
    reader->width = layout.width;
    reader->titles_end = layout.rows > preview->lines ? layout.rows[-1].number : 0;
    reader->first_line = layout.rows->number;
    reader->first_row = excerpt_of_text(cells_of(layout.rows->text, layout.dialect).rest);
    reader->may_be_header = hints->header == HEADER_UNSAID && !has_header;
    reader->first_row_is_numbered =
        count_numbered(layout.rows->text, layout.dialect, 0) == layout.width;
    reader->numbers = (struct numbers){
        .type = hints->use == AS_ROWS && !hints->has_encoding ? ALL_BITS : ALL_INTEGERS,
        .decimal_mark = hints->decimal_mark,
        .takes_truths = hints->use != AS_MATRIX};
    /* A name for each column, or for each row, shows that the commas separate. */
    reader->numbers.marks.any_other_line = has_header || columns->value_count < layout.width;
    reader->table->hashes =
        (struct hashes){.radix = columns->radix, .may_lack_zeros = columns->is_radix_given};
    return true;
}

static bool refuse_width(const struct reader *reader, struct text line, size_t cells) {
    line = cells_of(line, reader->dialect).rest;
    bool could_be_fractions = reader->dialect.separator == ',' && cells + reader->width == 3 &&
                              looks_numeric(line) && reader->columns.hashes == NO_COLUMN;
    const char *hint = "";
    if (could_be_fractions)
        hint = "; for decimal commas, pass --decimal comma";
    else if (reader->rows == 1 && reader->may_be_header)
        hint = "; if that is a header, pass --header yes";
    return input_fail(reader->input, "line %zu, '%s', has %zu cell%s, but line %zu has %zu%s",
                      reader->lines->number, excerpt_of_text(line).text, cells,
                      cells == 1 ? "" : "s", reader->first_line, reader->width, hint);
}

static bool refuse_cell(const struct reader *reader, struct text cell, size_t column) {
    size_t line = reader->lines->number;
    const char *hint = reader->rows == 0 && reader->may_be_header
                           ? "; if that is a header, pass --header yes"
                           : "";
    if (cell.at == cell.end)
        return input_fail(reader->input, "line %zu, cell %zu is empty%s", line, column + 1, hint);
    if (length_of(cell) > LONGEST_NUMBER)
        return input_fail(reader->input, "line %zu, cell %zu has %zu characters; the limit is %d",
                          line, column + 1, length_of(cell), LONGEST_NUMBER);
    if (column == 0 && reader->width > 1 && !looks_numeric(cell))
        hint = *hint ? "; pass --header yes if that is a header, or --id-column 1 for row labels"
                     : "; if that column names the rows, pass --id-column 1";
    return input_fail(reader->input, "line %zu, cell %zu: '%s' is not a number%s", line, column + 1,
                      excerpt_of_text(cell).text, hint);
}

static bool add_id(struct reader *reader, struct text cell, bool was_quoted) {
    if (memchr(cell.at, '\t', length_of(cell)))
        return input_fail(reader->input, "line %zu: the id '%s' holds a tab", reader->lines->number,
                          excerpt_of_text(cell).text);
    char *id = store_text(&reader->table->ids, cell.at, length_of(cell), reader->input);
    if (id && was_quoted) {
        char *to = id;
        for (const char *from = id; *from; from++) {
            from += from[0] == '"' && from[1] == '"';
            *to++ = *from;
        }
        *to = '\0';
    }
    return id != NULL;
}

static bool add_cell(struct reader *reader, struct text cell, size_t column, bool was_quoted) {
    size_t line = reader->lines->number;
    if (column == reader->columns.hashes)
        return hashes_add(&reader->table->hashes, cell, reader->input, line);
    if (reader->columns.roles[column] == VALUES)
        return numbers_add(&reader->numbers, cell, line, reader->input);
    bool wants_ids = reader->hints.use == AS_ROWS || reader->hints.use == AS_VECTORS;
    return column != reader->columns.ids || !wants_ids || add_id(reader, cell, was_quoted);
}

static bool add_row(struct reader *reader, struct text line) {
    struct cursor cursor = cells_of(line, reader->dialect);
    if (!reader->numbers.marks.any_other_line)
        observe_line(&reader->numbers.marks, cursor.rest, reader->lines->number);
    size_t column = 0;
    struct text cell = {0};
    bool is_sound = true;
    while (is_sound && column < reader->width && next_cell(&cursor, &cell))
        is_sound = add_cell(reader, cell, column++, cursor.was_quoted);
    if (is_sound && column == reader->width && cursor.rest.at == cursor.rest.end)
        return true;
    /* As in FPS, a hash may lack the id after it. */
    if (is_sound && column == 1 && reader->width == 2 && reader->columns.hashes == 0)
        return add_cell(reader, (struct text){line.end, line.end}, 1, false);
    size_t cells = count_cells(line, reader->dialect);
    if (cells != reader->width || is_sound)
        return refuse_width(reader, line, cells);
    return refuse_cell(reader, cell, column - 1);
}

/* pandas does not quote an id such as #12, and its row must not vanish as a comment. */
static bool is_row_with_marked_id(const struct reader *reader, struct text line) {
    if (reader->columns.roles[0] == VALUES || count_cells(line, reader->dialect) != reader->width)
        return false;
    size_t column = 0;
    while (reader->columns.roles[column] != VALUES)
        column++;
    struct text id = cell_at(line, reader->dialect, 0);
    struct text value = cell_at(line, reader->dialect, column);
    return *id.at == '#' && (length_of(id) == 1 || id.at[1] != ' ') &&
           (is_number(value) || looks_like_hash(value));
}

static bool is_row(struct reader *reader, struct text line) {
    size_t number = reader->lines->number;
    if (number <= reader->titles_end)
        return false;
    if (*line.at >= '-' && *line.at <= '9') /* as most do */
        return true;
    if (strspn(line.at, " \t,;\"") == length_of(line)) {
        if (reader->rows > 0 && strspn(line.at, " ") < length_of(line))
            reader->empty_row = number;
        return false;
    }
    if (!is_comment(line))
        return true;
    if (!is_row_with_marked_id(reader, line))
        return false;
    reader->marked_row = number;
    return true;
}

static bool read_rows(struct reader *reader) {
    bool has_only_numbers =
        reader->columns.value_count == reader->width && reader->columns.hashes == NO_COLUMN;
    for (struct text line; lines_next_text(reader->lines, &line);) {
        if (!is_row(reader, line))
            continue;
        bool is_plain = has_only_numbers && reader->rows > 0 &&
                        numbers_add_integers(&reader->numbers, &line, reader->dialect.separator,
                                             reader->width, reader->input);
        if (!is_plain && !add_row(reader, line))
            return false;
        reader->rows++;
        if (!reader->inner_empty_row)
            reader->inner_empty_row = reader->empty_row;
    }
    if (reader->inner_empty_row)
        input_note(reader->input, "rows of empty cells, such as line %zu, were left out",
                   reader->inner_empty_row);
    if (reader->marked_row)
        input_note(reader->input, "line %zu starts with #, but was read as a row, which it is like",
                   reader->marked_row);
    return input_ok(reader->input);
}

/* pandas heads unnamed columns 0, 1, 2, and never writes a float as a bare integer. */
static bool doubt_first_row(const struct reader *reader) {
    if (!reader->may_be_header || !reader->first_row_is_numbered || reader->rows < 2)
        return true;
    bool only_floats_follow =
        reader->numbers.type == REALS && reader->numbers.bare_integers == reader->width;
    bool is_searched = reader->hints.use != AS_MATRIX && reader->width > 2;
    if (reader->dialect.separator != ' ' &&
        (is_searched || (only_floats_follow && reader->width > 1)))
        return input_fail(reader->input,
                          "line %zu, '%s', could be a row or the header that pandas writes; pass "
                          "--header yes or --header no",
                          reader->first_line, reader->first_row.text);
    if (only_floats_follow || reader->width > 1)
        input_note(reader->input,
                   "line %zu, '%s', was read as a row; if it is a header, pass --header yes",
                   reader->first_line, reader->first_row.text);
    return true;
}

static bool finish(struct reader *reader) {
    const struct numbers *numbers = &reader->numbers;
    if (reader->columns.hashes != NO_COLUMN)
        return hashes_finish(&reader->table->hashes, reader->input);
    if (!reader->hints.decimal_mark &&
        !check_marks(&numbers->marks, reader->dialect.separator, reader->input))
        return false;
    reader->table->numbers =
        (struct array){.name = reader->input->name,
                       .type = numbers_type(numbers),
                       .shape = {2, {reader->rows, reader->columns.value_count}},
                       .count = numbers->count,
                       .from_text = true};
    return doubt_first_row(reader);
}

bool table_read(struct lines *lines, struct table_hints hints, struct table *table) {
    *table = (struct table){0};
    struct reader reader = {.lines = lines, .input = lines->input, .hints = hints, .table = table};
    lines->limit = hints.use == AS_MATRIX ? LONGEST_LINE : LONGEST_LINE_OF_ROWS;
    struct preview *preview = lines_preview(lines);
    bool is_planned = preview && plan(&reader, preview);
    free(preview);
    bool is_read = is_planned && read_rows(&reader) && finish(&reader);
    table->numbers.data = reader.numbers.values.bytes;
    free(reader.columns.roles);
    return is_read;
}

void table_free(struct table *table) {
    array_free(&table->numbers);
    free(table->hashes.rows.bytes);
    free(table->ids.texts.bytes);
    free(table->ids.starts.bytes);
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
