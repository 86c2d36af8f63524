#include "layout.h"

#include "option_names.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_TITLES 20
/* Beside the widest row there may be ids, and columns that are left out. */
#define MOST_PROFILES (WIDEST_ROW + 64)

struct finder {
    struct input *input;
    const struct table_hints *hints;
    struct layout *layout;
    const struct previewed_line *top; /* the first line that is no comment */
    struct previewed_line comment;    /* the last comment above the rows, less its # */
};

static bool is_value(struct text cell, const struct table_hints *hints) {
    return kind_of(cell, NULL) <= VECTOR_CELL || (hints->use != AS_MATRIX && looks_like_hash(cell));
}

/* What a line holds, whatever its columns turn out to be. */
struct outline {
    size_t cells, filled; /* as in struct width */
    size_t values, value_bytes, words;
    bool has_id_name, has_label_name, has_fraction;
    bool counts_up; /* its values rise by one from `start`, as pandas numbers unnamed columns */
    double start;
};

static struct outline outline_of(struct text line, char separator,
                                 const struct table_hints *hints) {
    struct outline outline = {.counts_up = true};
    struct cursor cursor = cells_of(line, separator);
    for (struct text cell; next_cell(&cursor, &cell);) {
        double value = NAN;
        enum cell_kind kind = kind_of(cell, &value);
        outline.cells++;
        outline.filled = kind == EMPTY_CELL ? outline.filled : outline.cells;
        if (kind > VECTOR_CELL && (hints->use == AS_MATRIX || !looks_like_hash(cell))) {
            outline.words += kind == WORD_CELL;
            outline.has_id_name |= is_id_name(cell);
            outline.has_label_name |= is_label_name(cell);
            continue;
        }
        outline.start = outline.values ? outline.start : value;
        outline.counts_up &=
            kind == INTEGER_CELL && value == outline.start + (double)outline.values;
        outline.has_fraction |= kind != INTEGER_CELL;
        outline.values++;
        if (kind <= VECTOR_CELL || radix_shown_by(cell) != UNKNOWN_RADIX)
            outline.value_bytes += length_of(cell);
    }
    outline.counts_up &= outline.values > 0;
    return outline;
}

static bool is_numbered(struct outline outline) {
    return outline.counts_up && outline.start == 0;
}

static struct text without_mark(struct text comment) {
    comment.at += strspn(comment.at, "#%");
    return comment;
}

/* The separator and the width. */

/* What a separator makes of the lines that have the most common width under it. */
struct vote {
    char separator;
    size_t lines, value_bytes, width;
};

static void list_lines(struct lines *lines, struct preview *preview, char separator) {
    /* Among word vectors a quote may be a word, so between blanks it never spans lines. */
    lines->separator = (char)(is_by_blanks(separator) ? 0 : separator);
    lines_list(lines, preview);
}

/* Only the surest rows vote: those with values, which may have an id such as #tag. Without any, the
 * ids may all be like #12, or the hashes too short to tell from words. */
static int right_to_vote(const struct previewed_line *line, struct outline outline,
                         char separator) {
    if (!line->is_comment)
        return outline.values > 0 && !is_numbered(outline) ? 3 : 1;
    struct text id = without_mark(cell_at(line->text, separator, 0));
    if (outline.values == 0 || (separator == BLANKS && length_of(id) == 0))
        return 0;
    return kind_of(id, NULL) == WORD_CELL && 2 * outline.values >= outline.filled ? 3 : 2;
}

static struct vote take_vote(const struct preview *preview, char separator,
                             const struct table_hints *hints, struct outline *outlines) {
    size_t count = 0;
    int highest = 1;
    for (size_t i = 0; i < preview->count; i++) {
        struct outline outline = outline_of(preview->lines[i].text, separator, hints);
        int right = right_to_vote(&preview->lines[i], outline, separator);
        if (right > highest) {
            highest = right;
            count = 0;
        }
        /* A row can be 0, 1, 2 by chance. */
        if (right == highest || (right == 1 && outline.values > 0 && i > 0))
            outlines[count++] = outline;
    }
    struct vote best = {separator};
    for (size_t i = 0; i < count && 2 * best.lines <= count; i++) {
        struct vote vote = {separator};
        for (size_t j = 0; j < count; j++) {
            if (outlines[j].cells == outlines[i].cells) {
                vote.lines++;
                vote.value_bytes += outlines[j].value_bytes;
                vote.width = larger(vote.width, outlines[j].filled);
            }
        }
        if (vote.lines > best.lines || (vote.lines == best.lines && vote.width > best.width))
            best = vote;
    }
    return best;
}

/* As md5sum prints: a hash, blanks, and a name that may hold more of them. */
static bool has_names_after_hashes(const struct preview *preview, const struct table_hints *hints) {
    size_t lines = 0, named = 0;
    for (size_t i = 0; i < preview->count; i++) {
        struct text line = preview->lines[i].text, first = cell_at(line, BLANKS, 0);
        struct text second = cell_at(line, BLANKS, 1);
        lines += !preview->lines[i].is_comment;
        named += looks_like_hash(first) && radix_shown_by(first) != UNKNOWN_RADIX &&
                 second.at < second.end && !is_value(second, hints);
    }
    return hints->use != AS_MATRIX && 2 * named > lines;
}

/* Of the separators that give most lines one width, the one that leaves the most text in values. */
static struct vote choose_separator(struct lines *lines, struct preview *preview,
                                    const struct table_hints *hints, struct outline *outlines) {
    static const char separators[] = {'\t', ';', ',', BLANKS};
    /* Between commas, decimal commas need quotes. */
    bool may_be_commas = hints->decimal_mark != ',' || strchr(lines->buffer, '"');
    struct vote votes[COUNT_OF(separators)] = {0}, best = {may_be_commas ? ',' : ';'};
    size_t most_lines = 0;
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        /* Where tabs set values apart, the blanks belong to names. */
        bool may_be_blanks = most_lines == 0 || votes[0].lines < most_lines;
        if (separators[i] == BLANKS ? !may_be_blanks || !strpbrk(lines->buffer, " \t")
            : separators[i] == ','  ? !may_be_commas
                                    : !strchr(lines->buffer, separators[i]))
            continue;
        list_lines(lines, preview, separators[i]);
        votes[i] = take_vote(preview, separators[i], hints, outlines);
        if (votes[i].value_bytes == 0 || votes[i].width < 2)
            votes[i].lines = 0;
        most_lines = larger(most_lines, votes[i].lines);
    }
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        bool is_better = votes[i].value_bytes > best.value_bytes;
        if (votes[i].width == 1) /* perhaps with lists in quotes, or a semicolon after each cell */
            is_better &= separators[i] == ',' || (separators[i] == ';' && most_lines == 0);
        else if (most_lines > 0)
            is_better &= 2 * votes[i].lines > most_lines;
        else /* short hashes may be all letters */
            is_better = votes[i].width > 1 && best.width == 0;
        if (is_better)
            best = votes[i];
    }
    if (best.separator == BLANKS && has_names_after_hashes(preview, hints))
        return (struct vote){FIRST_BLANKS};
    return best;
}

/* The kinds of cell in each column. */

static void observe(struct profile *column, struct text cell, bool was_quoted, bool may_be_hash) {
    double value = NAN;
    enum cell_kind kind = kind_of(cell, &value);
    size_t length = length_of(cell);
    if (column->cells == 0) {
        column->first = cell;
        column->start = value;
    }
    column->kinds[kind]++;
    column->whole += fabs(value) < INFINITY && value == trunc(value);
    column->bits += kind == TRUTH_CELL || (kind == INTEGER_CELL && (value == 0 || value == 1));
    column->quoted += was_quoted && kind <= NUMBER_CELL && !memchr(cell.at, ',', length);
    column->zero_padded +=
        kind <= NUMBER_CELL && length > 1 && *cell.at == '0' && digit_value(cell.at[1]) < 10;
    column->repeats +=
        length == length_of(column->first) && !memcmp(cell.at, column->first.at, length);
    column->counting += value == column->start + (double)column->cells && value == trunc(value) &&
                        value != value + 1;
    column->cells++;
    enum radix radix = may_be_hash ? radix_shown_by(cell) : UNKNOWN_RADIX;
    column->by_radix[radix]++;
    if (radix != UNKNOWN_RADIX) {
        column->shortest = column->longest ? smaller(column->shortest, length) : length;
        column->longest = larger(column->longest, length);
    }
}

static bool fits_width(const struct layout *layout, struct text line) {
    struct width width = width_of(line, layout->separator);
    return width.cells >= layout->width && width.filled <= layout->width;
}

static void profile_columns(const struct finder *finder, const struct previewed_line *first) {
    const struct layout *layout = finder->layout;
    memset(layout->columns, 0, layout->profiled * sizeof *layout->columns);
    for (const struct previewed_line *row = first; row < layout->end; row++) {
        if (!fits_width(layout, row->text))
            continue;
        struct cursor cursor = cells_of(row->text, layout->separator);
        struct text cell;
        for (size_t i = 0; i < layout->profiled && next_cell(&cursor, &cell); i++)
            observe(&layout->columns[i], cell, cursor.was_quoted, finder->hints->use != AS_MATRIX);
    }
}

bool has_digits(const struct profile *column, enum radix radix) {
    size_t count = 0;
    for (; radix < UNKNOWN_RADIX; radix++)
        count += column->by_radix[radix];
    return is_most(column, count);
}

/* Titles, the header and the first row. */

/* Whether a line as wide as the rows has a value, or no name, above the columns that hold values.
 */
static bool is_like_row(const struct finder *finder, struct text line) {
    const struct layout *layout = finder->layout;
    struct cursor cursor = cells_of(line, layout->separator);
    struct text cell;
    size_t names = 0, spoiled = 0;
    bool has_value_columns = false;
    for (size_t i = 0; i < layout->profiled && next_cell(&cursor, &cell); i++) {
        const struct profile *column = &layout->columns[i];
        bool is_hex = column->by_radix[HEX] > 0 && has_digits(column, HEX);
        if (is_text(column) && !is_hex)
            continue;
        has_value_columns = true;
        /* A short hash may be all letters. */
        bool has_its_length = length_of(cell) == column->longest ||
                              (column->shortest < column->longest && column->longest < 8);
        bool is_hash = is_hex && radix_shown_by(cell) != UNKNOWN_RADIX &&
                       (has_its_length || strcspn(cell.at, "0123456789") < length_of(cell));
        if (is_hash || is_value(cell, finder->hints))
            return true;
        names += kind_of(cell, NULL) == WORD_CELL;
        spoiled += kind_of(cell, NULL) == SPOILED_CELL;
    }
    if (!has_value_columns)
        return outline_of(line, layout->separator, finder->hints).values > 0;
    return names == 0 && (spoiled > 0 || width_of(line, layout->separator).filled == layout->width);
}

/* Sets `rows` to the first line that is like those below it. */
static void find_first_row(const struct finder *finder) {
    struct layout *layout = finder->layout;
    const struct previewed_line *below = layout->rows;
    while (below < layout->end &&
           outline_of(below->text, layout->separator, finder->hints).values == 0)
        below++;
    if (below == layout->end) /* then the last lines show what a row is like */
        below = layout->end - (layout->end - layout->rows + 1) / 2;
    else if (below + 1 < layout->end && fits_width(layout, below[1].text))
        below++;
    profile_columns(finder, below);
    while (layout->rows < layout->end &&
           !(fits_width(layout, layout->rows->text) && is_like_row(finder, layout->rows->text)))
        layout->rows++;
}

enum verdict {
    ROW,
    HEADER,
    IN_DOUBT
};

/* A line with numbers is a header if it names an id column, or if it has a name beside 0, 1, 2 as
 * pandas writes them and the rows hold no such numbers. */
static enum verdict judge_first_row(const struct finder *finder) {
    const struct layout *layout = finder->layout;
    const struct text line = layout->rows->text;
    struct outline outline = outline_of(line, layout->separator, finder->hints);
    size_t rows = (size_t)(layout->end - layout->rows) - 1, integers = 0, bits = 0;
    struct cursor cursor = cells_of(line, layout->separator);
    struct text cell;
    for (size_t i = 0; i < layout->profiled && next_cell(&cursor, &cell); i++) {
        const struct profile *column = &layout->columns[i];
        bool is_number = kind_of(cell, NULL) == INTEGER_CELL;
        integers += is_number && column->kinds[INTEGER_CELL] > 0 && column->longest < 16;
        bits += is_number && column->bits == column->cells;
    }
    bool is_unlike = integers == 0 || (bits == outline.values && bits > 2);
    bool has_corner = layout->width > 1 && length_of(cell_at(line, layout->separator, 0)) == 0;
    if (outline.has_id_name)
        return outline.has_fraction ? IN_DOUBT : HEADER;
    if (rows == 0)
        return ROW;
    if (!is_numbered(outline)) /* years, say */
        return has_corner || (outline.counts_up && outline.values > 1 && is_unlike && rows > 2 &&
                              finder->hints->use != AS_MATRIX)
                   ? IN_DOUBT
                   : ROW;
    if (has_corner ||
        (outline.words > 0 && is_unlike && outline.values > (outline.has_label_name ? 1 : 2)))
        return HEADER;
    bool is_plain_matrix = finder->hints->use == AS_MATRIX && layout->separator == BLANKS;
    return is_unlike || (outline.values > 1 && bits < outline.values && !is_plain_matrix) ? IN_DOUBT
                                                                                          : ROW;
}

/* R, and pandas with some settings, write no header cell above the row labels. A title can also
 * have one cell fewer than the rows, so the first column must look like labels too. */
static bool lacks_label_cell(const struct finder *finder, const struct previewed_line *line,
                             enum verdict verdict_on_first_row) {
    const struct layout *layout = finder->layout;
    const struct profile *first = layout->columns;
    struct outline outline = outline_of(line->text, layout->separator, finder->hints);
    if (outline.cells + 1 != layout->width || outline.filled < outline.cells ||
        (outline.values > 0 && !is_numbered(outline)) || line->number + 1 != layout->rows->number)
        return false;
    if (is_text(first) || first->kinds[INTEGER_CELL] < first->cells)
        return is_text(first) && outline.cells > 1 && verdict_on_first_row == ROW;
    bool counts = first->cells > 1 && first->counting == first->cells &&
                  (first->start == 0 || (first->start == 1 && outline.cells > 1));
    bool is_list = outline.cells > 1 && layout->separator != BLANKS &&
                   !memchr(line->text.at, ' ', length_of(line->text));
    const char *id_column = finder->hints->id_column;
    if (counts || is_list || (first->quoted == first->cells && first[1].quoted == 0) ||
        (layout->separator == BLANKS && *line->text.at == ' '))
        return true;
    if (outline.cells > 1 && !id_column && !finder->hints->columns)
        input_fail(finder->input,
                   "line %zu, '%s', could be a title, or a header with no name for the row labels; "
                   "pass %s if column 1 holds labels, or else %s",
                   line->number, excerpt_of_text(line->text).text, OPTION_WITH("id-column", "1"),
                   OPTION_WITH("id-column", "none"));
    return false;
}

/* numpy.savetxt writes its header as a comment, and as it is given, whatever the separator. Returns
 * the separator under which the comment has a name for each column, or 0. */
static char separator_of_comment(const struct finder *finder) {
    const char separators[] = {finder->layout->separator, ',', BLANKS};
    for (size_t i = 0; finder->comment.text.at && i < COUNT_OF(separators); i++) {
        struct outline outline = outline_of(finder->comment.text, separators[i], finder->hints);
        if (outline.filled == finder->layout->width && !outline.has_fraction &&
            (outline.values == 0 || outline.has_id_name ||
             (is_numbered(outline) && outline.words > 0)))
            return separators[i];
    }
    return 0;
}

static void take_header(struct layout *layout, struct text line, char separator,
                        size_t first_column) {
    struct cursor cursor = cells_of(layout->header = line, separator);
    struct text cell;
    for (size_t i = first_column; i < layout->profiled && next_cell(&cursor, &cell); i++)
        layout->columns[i].name = cell;
}

/* Sets the header, and returns the end of the titles. */
static const struct previewed_line *find_header(const struct finder *finder) {
    struct layout *layout = finder->layout;
    const struct previewed_line *first = layout->rows, *above = first - (first > finder->top);
    struct outline outline = above < first
                                 ? outline_of(above->text, layout->separator, finder->hints)
                                 : (struct outline){0};
    bool is_full = outline.cells >= layout->width && outline.filled <= layout->width &&
                   (outline.filled == layout->width || outline.has_id_name);
    char comment = separator_of_comment(finder);
    if (comment && finder->comment.number > above->number && !outline.has_id_name) {
        struct outline names = outline_of(finder->comment.text, comment, finder->hints);
        is_full &= !names.has_id_name && !names.has_label_name;
    }
    /* Between blanks, a title has as many words as there are columns often enough. */
    bool is_sure = is_full && (outline.has_id_name || outline.has_label_name ||
                               (above->number + 1 == first->number && layout->separator != BLANKS));
    enum verdict verdict = is_sure ? ROW : judge_first_row(finder);
    bool is_named_above = is_full || comment || (outline.filled > layout->width && !outline.values);
    if (finder->hints->header == HEADER_ABSENT)
        verdict = ROW;
    else if (finder->hints->header == HEADER_PRESENT && (verdict != ROW || !is_named_above))
        verdict = HEADER;

    profile_columns(finder, first);
    if (above < first && !is_full &&
        !outline_of(first->text, layout->separator, finder->hints).has_id_name &&
        lacks_label_cell(finder, above, verdict)) {
        take_header(layout, above->text, layout->separator, 1);
        return above;
    }
    if (verdict == IN_DOUBT)
        input_fail(finder->input, "line %zu, '%s', could be a row or a header; pass %s or %s",
                   first->number, excerpt_of_text(first->text).text, OPTION_WITH("header", "yes"),
                   OPTION_WITH("header", "no"));
    if (verdict == HEADER) {
        profile_columns(finder, ++layout->rows);
        take_header(layout, first->text, layout->separator, 0);
        return first;
    }
    if (is_full) {
        take_header(layout, above->text, layout->separator, 0);
        return above;
    }
    if (comment && layout->width > 1)
        take_header(layout, finder->comment.text, comment, 0);
    return first;
}

/* Whether a line above the table may rather be a row with a fault, or a second header. */
static bool may_be_no_title(const struct finder *finder, const struct previewed_line *line,
                            bool has_header) {
    const struct layout *layout = finder->layout;
    struct outline cells = outline_of(line->text, layout->separator, finder->hints);
    size_t numbers = 0, words = 0, quotes = 0, text_columns = 0;
    for (const char *at = line->text.at; at < line->text.end; at++) {
        struct text token = {at, at + strcspn(at, " \t,;\r\n")};
        numbers += is_value(token, finder->hints);
        words += token.at < token.end && !is_value(token, finder->hints);
        quotes += (*token.at == '"') + (length_of(token) > 1 && token.end[-1] == '"');
        at = token.end;
    }
    for (size_t i = 0; i < layout->profiled; i++)
        text_columns += is_text(&layout->columns[i]);
    bool stands_apart = line[1].number > line->number + 1;
    if (words == 0 || (cells.filled == layout->width && !(layout->header.at && stands_apart)))
        return true;
    if (has_header)
        return false;
    if (layout->separator == BLANKS ? quotes % 2 : cells.values > 0)
        return true;
    /* Where rows have names, a name with some or none of its values looks much like a title. */
    bool lacks_values = layout->separator == BLANKS ? numbers > 0 && words <= text_columns
                                                    : cells.cells >= layout->width;
    return text_columns > 0 &&
           (numbers + text_columns >= layout->width || (lacks_values && !stands_apart));
}

static bool check_titles(const struct finder *finder, const struct previewed_line *end) {
    const struct layout *layout = finder->layout;
    for (const struct previewed_line *line = finder->top; line < end; line++) {
        if (line - finder->top < MOST_TITLES && !may_be_no_title(finder, line, end < layout->rows))
            continue;
        if (line + 1 < layout->rows &&
            width_of(line->text, layout->separator).filled == layout->width)
            return input_fail(
                finder->input,
                "line %zu, '%s', looks like the header, but line %zu, '%s', is no row; "
                "correct it, or put # before the one that is a title",
                line->number, excerpt_of_text(line->text).text, line[1].number,
                excerpt_of_text(line[1].text).text);
        size_t cells = width_of(line->text, layout->separator).filled;
        return input_fail(finder->input,
                          "line %zu, '%s', has %zu cell%s, but line %zu has %zu; if it is a title, "
                          "put # before it",
                          line->number, excerpt_of_text(line->text).text, cells,
                          cells == 1 ? "" : "s", layout->rows->number, layout->width);
    }
    if (end > finder->top)
        input_note(finder->input, "%zu line%s of titles, from '%s', %s left out",
                   (size_t)(end - finder->top), end - finder->top == 1 ? "" : "s",
                   excerpt_of_text(finder->top->text).text,
                   end - finder->top == 1 ? "was" : "were");
    if (end < layout->rows)
        input_note(finder->input, "line %zu, '%s', is the header", end->number,
                   excerpt_of_text(end->text).text);
    return true;
}

/* Lines such as 1,5 are two cells, by RFC 4180. But nobody writes the integers 05 and -0, and one
 * name above them suggests one column with decimal commas. */
static bool check_two_integers(const struct finder *finder) {
    const struct layout *layout = finder->layout;
    const struct previewed_line *above = layout->rows - (layout->rows > finder->top), *sign = NULL;
    size_t names = above < layout->rows ? width_of(above->text, ',').cells : 0;
    if (layout->separator != ',' || layout->width != 2 || finder->hints->decimal_mark || names > 1)
        return true;
    for (const struct previewed_line *row = layout->rows; row < layout->end; row++) {
        const char *comma = memchr(row->text.at, ',', length_of(row->text));
        if (kind_of(row->text, NULL) > NUMBER_CELL)
            return true;
        if (!sign && comma &&
            (names || (comma[1] == '0' && digit_value(comma[2]) < 10) ||
             !strncmp(row->text.at, "-0,", 3)))
            sign = row;
    }
    return !sign || input_fail(finder->input,
                               "line %zu: '%s' could be one number or two; pass %s for one, or %s "
                               "for two",
                               sign->number, excerpt_of_text(sign->text).text,
                               OPTION_WITH("decimal", "comma"), OPTION_WITH("decimal", "point"));
}

/* Takes the comments out of the preview, and remembers the last one above the first values. Unless
 * the rows start with a number, a line that starts with # and is like them is one of them. */
static void drop_comments(struct finder *finder, struct preview *preview) {
    struct layout *layout = finder->layout;
    size_t plain = 0, numbered = 0, kept = 0;
    for (size_t i = 0; i < preview->count; i++) {
        plain += !preview->lines[i].is_comment;
        numbered += !preview->lines[i].is_comment &&
                    is_value(cell_at(preview->lines[i].text, layout->separator, 0), finder->hints);
    }
    bool has_named_rows = numbered == 0 || 3 * numbered < plain, is_above_rows = true;
    for (size_t i = 0; i < preview->count; i++) {
        struct previewed_line line = preview->lines[i];
        struct outline outline = is_above_rows || line.is_comment
                                     ? outline_of(line.text, layout->separator, finder->hints)
                                     : (struct outline){0};
        size_t values = outline.values;
        bool is_like_row = has_named_rows && values > 0 && fits_width(layout, line.text) &&
                           (layout->separator != BLANKS || 2 * values >= layout->width);
        if (!line.is_comment || is_like_row) {
            preview->lines[kept++] = line;
            is_above_rows &= !values || !fits_width(layout, line.text);
        } else if (is_above_rows && !outline.has_fraction) {
            finder->comment = (struct previewed_line){without_mark(line.text), line.number};
        }
    }
    layout->rows = finder->top = preview->lines;
    layout->end = preview->lines + kept;
}

bool find_layout(struct lines *lines, struct preview *preview, const struct table_hints *hints,
                 char separator, struct layout *layout) {
    struct input *input = lines->input;
    struct outline *outlines = calloc(COUNT_OF(preview->lines), sizeof *outlines);
    if (!outlines)
        return input_fail(input, "does not fit in memory");
    struct vote vote =
        separator ? (struct vote){separator} : choose_separator(lines, preview, hints, outlines);
    separator = vote.separator;
    list_lines(lines, preview, separator);
    if (vote.width == 0)
        vote = take_vote(preview, separator, hints, outlines);
    free(outlines);
    *layout =
        (struct layout){separator, vote.width, .profiled = smaller(vote.width, MOST_PROFILES)};
    layout->columns = calloc(layout->profiled + 1, sizeof *layout->columns);
    if (!layout->columns)
        return input_fail(input, "does not fit in memory");

    struct finder finder = {input, hints, layout};
    drop_comments(&finder, preview);
    if (layout->rows == layout->end)
        return input_fail(input, "holds no numbers");
    find_first_row(&finder);
    if (layout->rows == layout->end)
        return input_fail(input, "holds no numbers%s; line %zu is '%s'",
                          hints->use == AS_MATRIX ? "" : " or hashes", finder.top->number,
                          excerpt_of_text(finder.top->text).text);
    if (!check_two_integers(&finder))
        return false;
    const struct previewed_line *end_of_titles = find_header(&finder);
    if (layout->rows == layout->end)
        return input_fail(input, "holds no numbers below its header");
    layout->last_title = layout->rows > finder.top ? layout->rows[-1].number : 0;
    if (end_of_titles == layout->rows && layout->header.at)
        layout->last_title = larger(layout->last_title, finder.comment.number);
    return input_ok(input) && check_titles(&finder, end_of_titles);
}
