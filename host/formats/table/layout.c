/* Infers a table's separator, width, titles and header from its first lines. */
#include "layout.h"

#include "option_names.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_TITLES 20
/* The widest row, plus room for ids and for columns that are left out. */
#define MOST_PROFILES (WIDEST_ROW + 64)

/* What a line holds under some separator, whatever its columns turn out to be. */
struct line {
    struct text text;
    size_t number;
    size_t cells, filled; /* as in struct width */
    size_t values, value_bytes, words;
    bool is_comment, starts_with_value, has_id_name, has_label_name, has_fraction;
    bool counts_up;   /* its values rise by one, as years do */
    bool is_numbered; /* its values are 0, 1, 2, which are pandas's default column names */
};

struct finder {
    struct input *input;
    const struct table_hints *hints;
    struct layout *layout;
    struct line *top, *rows, *end; /* the preview's lines, and the first row among them */
    struct line comment;           /* the last comment above the rows, without its # */
};

static struct line describe_line(struct text text, size_t number, char separator) {
    struct line line = {text, number, .is_comment = is_comment(text)};
    struct cursor cursor = cells_of(text, separator);
    double start = NAN, value = NAN;
    for (struct text cell; next_cell(&cursor, &cell); line.cells++) {
        enum cell_kind kind = kind_of(cell, &value);
        line.filled = kind == EMPTY_CELL ? line.filled : line.cells + 1;
        line.words += kind == WORD_CELL;
        line.has_id_name |= kind == WORD_CELL && is_id_name(cell);
        line.has_label_name |= kind == WORD_CELL && is_label_name(cell);
        if (kind > HASH_CELL)
            continue;
        start = line.values == 0 ? value : start;
        line.counts_up = kind == INTEGER_CELL && value == start + (double)line.values &&
                         (line.counts_up || line.values == 0);
        line.has_fraction |= kind != INTEGER_CELL;
        line.starts_with_value |= line.cells == 0;
        line.values++;
        if (kind != HASH_CELL || radix_shown_by(cell) != UNKNOWN_RADIX)
            line.value_bytes += length_of(cell);
    }
    line.is_numbered = line.counts_up && start == 0;
    return line;
}

static struct text without_mark(struct text comment) {
    comment.at += strspn(comment.at, "#%");
    return comment;
}

static bool fits_width(const struct line *line, size_t width) {
    return line->cells >= width && line->filled <= width;
}

/* The separator and the width. */

/* For one separator: the most common width, and totals over the lines of that width. */
struct vote {
    char separator;
    size_t lines, value_bytes, width;
};

/* Ranks how much a line looks like a row. Only lines of the highest rank vote. The best have
 * values, perhaps after an id such as #tag. Lower ranks matter if all ids are like #12, or if the
 * hashes are too short to tell from words. */
static int likeness_to_row(const struct line *line, char separator) {
    if (!line->is_comment)
        return line->values > 0 && !line->is_numbered ? 3 : 1;
    struct text id = without_mark(cell_at(line->text, separator, 0));
    if (line->values == 0 || (separator == BLANKS && length_of(id) == 0))
        return 0;
    return kind_of(id, NULL) == WORD_CELL && 2 * line->values >= line->filled ? 3 : 2;
}

/* Describes the preview's lines under this separator, and lets them vote on the width. */
static struct vote try_separator(struct finder *finder, struct lines *lines,
                                 struct preview *preview, char separator) {
    /* Among word vectors a quote may be a word, so between blanks it never spans lines. */
    lines->separator = (char)(is_by_blanks(separator) ? 0 : separator);
    lines_list(lines, preview);
    const struct line *voters[COUNT_OF(preview->lines)];
    size_t count = 0;
    int surest = 1;
    finder->end = finder->top + preview->count;
    for (size_t i = 0; i < preview->count; i++) {
        struct line *line = &finder->top[i];
        *line = describe_line(preview->lines[i].text, preview->lines[i].number, separator);
        int likeness = likeness_to_row(line, separator);
        count = likeness > surest ? 0 : count;
        surest = likeness > surest ? likeness : surest;
        if (likeness == surest || (likeness == 1 && line->is_numbered))
            voters[count++] = line;
    }
    struct vote best = {separator};
    for (size_t i = 0; i < count && 2 * best.lines <= count; i++) {
        struct vote vote = {separator};
        for (size_t j = 0; j < count; j++) {
            if (voters[j]->cells == voters[i]->cells) {
                vote.lines++;
                vote.value_bytes += voters[j]->value_bytes;
                vote.width = larger(vote.width, voters[j]->filled);
            }
        }
        if (vote.lines > best.lines || (vote.lines == best.lines && vote.width > best.width))
            best = vote;
    }
    return best;
}

/* Whether the lines are like md5sum's: a hash, blanks, and a name that may contain blanks. */
static bool has_names_after_hashes(const struct finder *finder) {
    size_t lines = 0, named = 0;
    for (const struct line *line = finder->top; line < finder->end; line++) {
        struct text first = cell_at(line->text, BLANKS, 0);
        lines += !line->is_comment;
        named += looks_like_hash(first) && radix_shown_by(first) != UNKNOWN_RADIX &&
                 kind_of(cell_at(line->text, BLANKS, 1), NULL) == WORD_CELL;
    }
    return finder->hints->use != AS_MATRIX && 2 * named > lines;
}

/* Chooses the separator that puts the most text into values, unless another separator gives twice
 * as many lines the same width. */
static char choose_separator(struct finder *finder, struct lines *lines, struct preview *preview) {
    /* Between commas, decimal commas need quotes. */
    bool may_be_commas = finder->hints->decimal_mark != ',' || strchr(lines->buffer, '"');
    struct vote best = {may_be_commas ? ',' : ';'};
    for (const char *at = "\t;, "; *at; at++) {
        /* If tabs separate the values, any blanks are part of names. */
        bool is_by_tabs = best.separator == '\t' && best.value_bytes > 0;
        if (*at == ',' ? !may_be_commas
                       : !strchr(lines->buffer, *at) || (*at == BLANKS && is_by_tabs))
            continue;
        struct vote vote = try_separator(finder, lines, preview, *at);
        bool is_better = vote.value_bytes > 0 && best.value_bytes > 0 &&
                                 (vote.lines >= 2 * best.lines || best.lines >= 2 * vote.lines)
                             ? vote.lines > best.lines
                             : vote.value_bytes > best.value_bytes;
        /* With tabs or blanks as the separator, 1,5 looks like one column. Short hashes may be all
         * letters. */
        if (vote.width > 1
                ? is_better || best.width + best.value_bytes <= 1
                : is_better && (*at == ',' || (*at == ';' && !strchr(lines->buffer, ','))))
            best = vote;
    }
    return (char)(best.separator == BLANKS && has_names_after_hashes(finder) ? FIRST_BLANKS
                                                                             : best.separator);
}

/* Removes the comments, and remembers the last one above the rows, which could be a header. If rows
 * start with an id, a line that starts with # and looks like a row is kept as a row. */
static void drop_comments(struct finder *finder) {
    const struct layout *layout = finder->layout;
    size_t plain = 0, unnamed = 0;
    for (const struct line *line = finder->top; line < finder->end; line++) {
        plain += !line->is_comment;
        unnamed += !line->is_comment && line->starts_with_value;
    }
    struct line *kept = finder->top;
    bool is_above_rows = true;
    for (const struct line *line = finder->top; line < finder->end; line++) {
        bool is_like_row = fits_width(line, layout->width) && line->values > 0 &&
                           (layout->separator != BLANKS || 2 * line->values >= layout->width);
        if (!line->is_comment || (is_like_row && 3 * unnamed <= plain)) {
            is_above_rows &= !is_like_row;
            *kept++ = *line;
        } else if (is_above_rows && !line->has_fraction) {
            finder->comment = (struct line){without_mark(line->text), line->number};
        }
    }
    finder->end = kept;
}

/* The kinds of cell in each column. */

static void observe(struct profile *column, struct text cell, bool was_quoted) {
    double value = NAN;
    enum cell_kind kind = kind_of(cell, &value);
    enum radix radix = radix_shown_by(cell);
    size_t length = length_of(cell);
    bool is_whole = fabs(value) < INFINITY && value == trunc(value);
    if (column->cells == 0)
        *column = (struct profile){column->name, cell, .start = value, .shortest = SIZE_MAX};
    column->kinds[kind]++;
    column->by_radix[radix]++;
    column->whole += is_whole;
    column->bits += kind == TRUTH_CELL || (kind == INTEGER_CELL && (value == 0 || value == 1));
    column->quoted += was_quoted && kind <= NUMBER_CELL && !memchr(cell.at, ',', length);
    column->zero_padded += kind <= NUMBER_CELL && *cell.at == '0' && digit_value(cell.at[1]) < 10;
    column->repeats +=
        length == length_of(column->first) && !memcmp(cell.at, column->first.at, length);
    column->counting += is_whole && value - column->start == (double)column->cells;
    column->cells++;
    if (radix != UNKNOWN_RADIX) {
        column->shortest = smaller(column->shortest, length);
        column->longest = larger(column->longest, length);
    }
    if (kind == WORD_CELL || kind == HASH_CELL)
        column->joined[kind_of_joined_number(cell)]++;
}

static void profile_columns(const struct finder *finder, const struct line *first) {
    const struct layout *layout = finder->layout;
    memset(layout->columns, 0, layout->profiled * sizeof *layout->columns);
    for (const struct line *row = first; row < finder->end; row++) {
        struct cursor cursor = cells_of(row->text, layout->separator);
        struct text cell;
        for (size_t i = 0;
             i < layout->profiled && fits_width(row, layout->width) && next_cell(&cursor, &cell);
             i++)
            observe(&layout->columns[i], cell, cursor.was_quoted);
    }
}

/* The first row and the header. */

/* Whether a line has a value, or at least no name, above the columns that hold values. */
static bool is_like_row(const struct finder *finder, const struct line *line) {
    const struct layout *layout = finder->layout;
    struct cursor cursor = cells_of(line->text, layout->separator);
    struct text cell;
    size_t names = 0, malformed = 0, value_columns = 0;
    for (size_t i = 0; i < layout->profiled && next_cell(&cursor, &cell); i++) {
        const struct profile *column = &layout->columns[i];
        enum cell_kind kind = kind_of(cell, NULL);
        bool is_hex = column->by_radix[HEX] > 0 && has_digits(column, HEX) &&
                      (column->longest > 1 || finder->hints->has_radix);
        /* A short hash may be all letters, as a name is. */
        bool is_hash = is_hex && radix_shown_by(cell) != UNKNOWN_RADIX &&
                       (length_of(cell) == column->longest || column->shortest < column->longest);
        if (is_text(column) && !is_hex)
            continue;
        if (is_hash || kind <= HASH_CELL ||
            (column->kinds[VECTOR_CELL] > 0 && is_malformed_vector(cell)))
            return true;
        value_columns++;
        names += kind == WORD_CELL;
        malformed += kind == MALFORMED_CELL;
    }
    return value_columns == 0 ? line->values > 0
                              : names == 0 && (malformed > 0 || line->filled == layout->width);
}

/* Finds the first row. The columns' profiles then come from the lines below any header. */
static void find_first_row(struct finder *finder) {
    const struct layout *layout = finder->layout;
    const struct line *below = finder->top;
    while (below < finder->end && below->values == 0)
        below++;
    if (below == finder->end)
        below -= (finder->end - finder->top + 1) / 2;
    else if (below + 1 < finder->end && fits_width(below + 1, layout->width))
        below++;
    profile_columns(finder, below);
    for (finder->rows = finder->top; finder->rows < finder->end; finder->rows++)
        if (fits_width(finder->rows, layout->width) && is_like_row(finder, finder->rows))
            break;
}

enum verdict {
    ROW,
    HEADER,
    IN_DOUBT
};

/* A line with numbers is a header if it names an id column. It is also a header if it has a name
 * beside 0, 1, 2, and the rows hold no such integers. Without that name, it is ambiguous. */
static enum verdict judge_first_row(const struct finder *finder) {
    const struct layout *layout = finder->layout;
    const struct line *line = finder->rows;
    size_t rows = (size_t)(finder->end - line) - 1, integers = 0, bits = 0;
    struct cursor cursor = cells_of(line->text, layout->separator);
    struct text cell;
    for (const struct profile *column = layout->columns;
         column < layout->columns + layout->profiled && next_cell(&cursor, &cell); column++) {
        bool is_integer = kind_of(cell, NULL) == INTEGER_CELL;
        integers += is_integer && column->kinds[INTEGER_CELL] > 0 && column->longest < 16;
        bits += is_integer && column->bits == column->cells;
    }
    bool is_unlike = integers == 0 || (bits == line->values && bits > 2);
    bool has_empty_corner = length_of(cell_at(line->text, layout->separator, 0)) == 0;
    bool is_matrix = finder->hints->use == AS_MATRIX;
    if (line->has_id_name)
        return line->has_fraction ? IN_DOUBT : HEADER;
    if (rows == 0 || !line->is_numbered) {
        bool may_be_years = line->counts_up && line->values > 1 && is_unlike && rows > 2;
        return has_empty_corner || (may_be_years && !is_matrix) ? IN_DOUBT : ROW;
    }
    if (has_empty_corner ||
        (line->words > 0 && is_unlike && line->values + line->has_label_name > 2))
        return HEADER;
    bool is_by_pandas =
        line->values > 1 && bits < line->values && !(is_matrix && layout->separator == BLANKS);
    return is_unlike || is_by_pandas ? IN_DOUBT : ROW;
}

/* R, and pandas with some settings, write no header cell above the row labels. A title can also
 * have one cell fewer than the rows, so the first column must look like labels too. */
static bool lacks_label_cell(const struct finder *finder, const struct line *line) {
    const struct layout *layout = finder->layout;
    const struct profile *first = layout->columns;
    if (line->cells + 1 != layout->width || line->filled < line->cells ||
        line->number + 1 != finder->rows->number || (line->values > 0 && !line->is_numbered) ||
        finder->rows->has_id_name)
        return false;
    if (first->kinds[INTEGER_CELL] < first->cells)
        return is_text(first) && line->cells > 1 && !finder->rows->counts_up;
    bool counts = first->cells > 1 && first->counting == first->cells &&
                  (first->start == 0 || (first->start == 1 && line->cells > 1));
    bool is_no_prose = layout->separator == BLANKS
                           ? *line->text.at == ' '
                           : line->cells > 1 && first->cells > 1 &&
                                 !memchr(line->text.at, ' ', length_of(line->text));
    if (counts || is_no_prose || (first->quoted == first->cells && first[1].quoted == 0))
        return true;
    return line->cells > 1 && !finder->hints->id_column && !finder->hints->columns &&
           input_fail(finder->input,
                      "line %zu, '%s', could be a title, or a header with no name for the row "
                      "labels; pass %s if column 1 holds labels, or else %s",
                      line->number, excerpt_of_text(line->text).text, OPTION_WITH("id-column", "1"),
                      OPTION_WITH("id-column", "none"));
}

/* numpy.savetxt writes its header as a comment, and as it is given, whatever the separator. Returns
 * the separator under which the comment has a name for each column, or 0. */
static char separator_of_comment(struct finder *finder) {
    const char separators[] = {finder->layout->separator, ',', BLANKS};
    struct line *line = &finder->comment;
    for (size_t i = 0;
         line->text.at && line->number < finder->rows->number && i < COUNT_OF(separators); i++) {
        *line = describe_line(line->text, line->number, separators[i]);
        if (line->filled == finder->layout->width && !line->has_fraction &&
            (line->values == 0 || line->has_id_name || (line->is_numbered && line->words > 0)))
            return separators[i];
    }
    return 0;
}

static void take_header(struct layout *layout, const struct line *line, char separator,
                        size_t first_column) {
    struct cursor cursor = cells_of(layout->header = line->text, separator);
    struct text cell;
    for (size_t i = first_column; i < layout->profiled && next_cell(&cursor, &cell); i++)
        layout->columns[i].name = cell;
    layout->header_line = line->number;
}

/* The header is the line above the first row, that row itself, or a comment. */
static void find_header(struct finder *finder) {
    static const struct line none;
    struct layout *layout = finder->layout;
    const struct line *first = finder->rows, *above = first > finder->top ? first - 1 : &none;
    const struct line *comment = &finder->comment;
    char comment_separator = separator_of_comment(finder);
    bool is_comment_surer = comment_separator && comment->number > above->number &&
                            (comment->has_id_name || comment->has_label_name);
    /* A header may name columns at the end that are empty. */
    bool is_above = (fits_width(above, layout->width) || above->cells == first->cells) &&
                    (above->has_id_name || (above->filled >= layout->width && !is_comment_surer));
    /* If blanks are the separator, a title can have as many words as there are columns. */
    bool is_sure =
        is_above && (above->has_id_name || above->has_label_name ||
                     (above->number + 1 == first->number && layout->separator != BLANKS));
    bool may_be_named =
        is_above || comment_separator || (above->filled > layout->width && !above->values);
    enum verdict verdict =
        is_sure || finder->hints->header == HEADER_ABSENT ? ROW : judge_first_row(finder);
    if (finder->hints->header == HEADER_PRESENT && (verdict != ROW || !may_be_named))
        verdict = HEADER;
    else if (finder->hints->header == HEADER_PRESENT && !is_above && comment_separator == BLANKS &&
             !first->has_fraction && !is_comment_surer)
        input_fail(finder->input,
                   "the header could be the comment in line %zu, or line %zu; take the comment "
                   "out, or leave out %s",
                   comment->number, first->number, OPTION("header"));

    profile_columns(finder, first);
    if (above != &none && lacks_label_cell(finder, above)) {
        take_header(layout, above, layout->separator, 1);
    } else if (verdict == IN_DOUBT) {
        input_fail(finder->input, "line %zu, '%s', could be a row or a header; pass %s or %s",
                   first->number, excerpt_of_text(first->text).text, OPTION_WITH("header", "yes"),
                   OPTION_WITH("header", "no"));
    } else if (verdict == HEADER) {
        profile_columns(finder, ++finder->rows);
        take_header(layout, first, layout->separator, 0);
    } else if (is_above) {
        take_header(layout, above, layout->separator, 0);
    } else if (comment_separator && layout->width > 1) {
        take_header(layout, comment, comment_separator, 0);
    }
}

/* Whether a line above the table is surely a title, and neither a second header nor a faulty row.
 */
static bool is_title(const struct finder *finder, const struct line *line) {
    const struct layout *layout = finder->layout;
    bool stands_apart = line[1].number > line->number + 1, is_prose = layout->separator == BLANKS;
    if (line->words == 0 || line - finder->top >= MOST_TITLES)
        return false;
    if (layout->header.at)
        return line->filled != layout->width || stands_apart;
    /* Under any separator, the title must have fewer numbers than a row, and no half of a quote. */
    size_t numbers = 0, quotes = 0;
    for (const char *at = line->text.at; at < line->text.end; at += strcspn(at, " \t,;\r\n") + 1)
        numbers += kind_of((struct text){at, at + strcspn(at, " \t,;\r\n")}, NULL) <= HASH_CELL;
    for (const char *at = line->text.at; at < line->text.end; at++)
        quotes += *at == '"';
    bool is_like_name = is_text(layout->columns) && !stands_apart &&
                        (is_prose ? numbers > 0 : line->cells >= layout->width);
    return line->filled != layout->width && (numbers == 0 || numbers < finder->rows->values) &&
           quotes % 2 == 0 && !is_like_name &&
           (is_prose || (line->values == 0 && (line->filled < layout->width || stands_apart)));
}

static bool check_titles(const struct finder *finder) {
    const struct layout *layout = finder->layout;
    const struct line *line = finder->top;
    for (; line < finder->rows && line->number != layout->header_line; line++)
        if (!is_title(finder, line))
            return input_fail(finder->input,
                              "line %zu, '%s', has %zu cell%s, and line %zu, '%s', has %zu, so the "
                              "table has no clear start; correct the row, or put # before a title",
                              line->number, excerpt_of_text(line->text).text, line->filled,
                              line->filled == 1 ? "" : "s", line[1].number,
                              excerpt_of_text(line[1].text).text, line[1].filled);
    if (line > finder->top)
        input_note(finder->input, "the title '%s' was left out, up to line %zu",
                   excerpt_of_text(finder->top->text).text, line[-1].number);
    if (line < finder->rows && line->number > 0)
        input_note(finder->input, "line %zu, '%s', is the header", line->number,
                   excerpt_of_text(line->text).text);
    return true;
}

/* Lines such as 1,5 are two cells in RFC 4180. But 1,05, or -0,5, or a single name above them,
 * suggests one column with decimal commas, so such a table is refused as ambiguous. */
static bool check_two_integers(const struct finder *finder) {
    size_t names = finder->rows > finder->top ? finder->rows[-1].cells : 0;
    if (finder->layout->separator != ',' || finder->layout->width != 2 || names > 1 ||
        finder->hints->decimal_mark)
        return true;
    const struct line *sign = NULL;
    for (const struct line *row = finder->end; row-- > finder->rows;) {
        const char *comma = row->text.at + strcspn(row->text.at, ",");
        if (kind_of(row->text, NULL) > NUMBER_CELL)
            return true;
        if (comma < row->text.end && (names || (comma[1] == '0' && digit_value(comma[2]) < 10) ||
                                      !strncmp(row->text.at, "-0,", 3)))
            sign = row;
    }
    return !sign ||
           input_fail(finder->input,
                      "line %zu: '%s' could be one number or two; pass %s for one, or %s for two",
                      sign->number, excerpt_of_text(sign->text).text,
                      OPTION_WITH("decimal", "comma"), OPTION_WITH("decimal", "point"));
}

static bool find_rows(struct finder *finder) {
    struct layout *layout = finder->layout;
    drop_comments(finder);
    find_first_row(finder);
    if (finder->rows < finder->end && check_two_integers(finder))
        find_header(finder);
    /* Line 0 is the header that JSON Lines get from their keys. No title can follow it. */
    if (finder->rows - finder->top > 1 && finder->top->number == 0)
        return input_fail(finder->input,
                          "line %zu has null or text in place of its numbers; fill them in, or "
                          "take the line out",
                          finder->top[1].number);
    if (finder->rows == finder->end)
        return input_fail(finder->input, "holds no numbers%s%s%s%s",
                          finder->hints->use == AS_MATRIX ? "" : " or hashes",
                          finder->top < finder->end ? " below '" : "",
                          finder->top < finder->end ? excerpt_of_text(finder->top->text).text : "",
                          finder->top < finder->end ? "'" : "");
    layout->first_row = finder->rows->number;
    layout->last_title =
        larger(layout->header_line, finder->rows > finder->top ? finder->rows[-1].number : 0);
    return input_ok(finder->input) && check_titles(finder);
}

bool find_layout(struct lines *lines, struct preview *preview, const struct table_hints *hints,
                 char separator, struct layout *layout) {
    struct finder finder = {lines->input, hints, layout,
                            calloc(COUNT_OF(preview->lines), sizeof(struct line))};
    if (finder.top) {
        layout->separator =
            (char)(separator ? separator : choose_separator(&finder, lines, preview));
        layout->width = try_separator(&finder, lines, preview, layout->separator).width;
        layout->profiled = smaller(layout->width, MOST_PROFILES);
        layout->columns = calloc(layout->profiled + 1, sizeof *layout->columns);
    }
    bool is_found =
        layout->columns ? find_rows(&finder) : input_fail(lines->input, "does not fit in memory");
    free(finder.top);
    return is_found;
}
