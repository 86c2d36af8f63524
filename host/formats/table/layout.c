#include "layout.h"

#include "numbers.h"

#include <string.h>

/* What a line's cells say about whether it is a row. */
struct outline {
    size_t cells;
    size_t values;  /* cells that were meant as numbers or hashes */
    size_t sound;   /* those of them that are */
    size_t missing; /* cells that stand in for a number */
    size_t words;
    bool starts_with_word;
};

static struct outline outline_of(struct text line, struct dialect dialect, enum table_use use) {
    struct outline outline = {0};
    struct cursor cursor = cells_of(line, dialect);
    for (struct text cell; next_cell(&cursor, &cell); outline.cells++) {
        bool may_be_bits = use != AS_MATRIX;
        if (looks_numeric(cell) || (may_be_bits && (looks_like_hash(cell) || is_truth(cell)))) {
            outline.values++;
            outline.sound +=
                is_number(cell) || radix_shown_by(cell) != UNKNOWN_RADIX || is_truth(cell);
        } else if (marks_missing_value(cell)) {
            outline.missing++;
        } else if (cell.at < cell.end) {
            outline.words++;
            outline.starts_with_word |= outline.cells == 0;
        }
    }
    return outline;
}

size_t count_numbered(struct text line, struct dialect dialect, size_t first) {
    struct cursor cursor = cells_of(line, dialect);
    size_t count = 0, column = 0;
    for (struct text cell; next_cell(&cursor, &cell); column++) {
        if (column >= first && !cell_equals(cell, count))
            break;
        count += column >= first;
    }
    return count;
}

/* The highest in rank that stands between two cells. A tab or a semicolon is never part of a
 * number, and blanks with no comma beside them show that any commas are decimal marks. */
static char separator_among_numbers(struct text line) {
    static const char by_rank[] = ", \t;";
    size_t rank = 0;
    bool quoted = false;
    line = cells_of(line, (struct dialect){','}).rest;
    for (const char *at = line.at + strspn(line.at, " \t"); at < line.end; at++) {
        quoted ^= *at == '"';
        size_t run = quoted ? 0 : strspn(at, by_rank);
        if (run == 0)
            continue;
        size_t found = memchr(at, ';', run)    ? 3
                       : memchr(at, ',', run)  ? 0
                       : memchr(at, '\t', run) ? 2
                                               : 1;
        rank = larger(rank, found);
        at += run - 1;
    }
    return by_rank[rank];
}

/* A name may hold any of the separators. Then it is the one that sets the most values free. */
static char separator_among_names(struct text line, enum table_use use) {
    char best = ',';
    size_t best_score = 0;
    for (const char *separator = "\t;, "; *separator; separator++) {
        struct outline outline = outline_of(line, (struct dialect){*separator}, use);
        size_t score = outline.cells > 1 ? 1 + outline.sound : 0;
        if (*separator == '\t' && outline.sound > 0 && outline.cells > 1)
            return '\t';
        if (score > best_score) {
            best = *separator;
            best_score = score;
        }
    }
    return best;
}

static struct dialect find_dialect(struct text line, const struct table_hints *hints) {
    struct dialect dialect = {separator_among_numbers(line)};
    struct outline outline = outline_of(line, dialect, hints->use);
    if (outline.sound + outline.missing < outline.cells) {
        dialect.separator = separator_among_names(line, hints->use);
        outline = outline_of(line, dialect, hints->use);
    }
    /* Between commas, decimal commas need quotes. Without any, this is a single column. */
    if (dialect.separator == ',' && hints->decimal_mark == ',' &&
        !memchr(line.at, '"', length_of(line)))
        dialect.separator = ';';
    /* As md5sum prints: a hash, blanks, and a name that may hold more of them. */
    struct text first = cell_at(line, dialect, 0), second = cell_at(line, dialect, 1);
    dialect.has_two_cells =
        hints->use != AS_MATRIX && dialect.separator == ' ' && looks_like_hash(first) &&
        radix_shown_by(first) != UNKNOWN_RADIX &&
        (outline.cells == 2 || (!is_number(second) && !looks_like_hash(second)));
    return dialect;
}

/* The last line with a digit shows what a row is like: a title or a header may hold anything. */
static struct text model_row(const struct preview *preview) {
    for (size_t i = preview->count; i-- > 0;) {
        struct text line = preview->lines[i].text;
        struct text cells = {line.at + strspn(line.at, " \t\""), line.end};
        if (strcspn(line.at, "0123456789") < length_of(line) || looks_numeric(cells) ||
            looks_like_hash(cells))
            return line;
    }
    return preview->lines[preview->count - 1].text;
}

/* A line with numbers in it is a title only if it starts with a word and is not as wide as a row.
 */
static bool could_be_row(struct text line, struct outline model, struct dialect dialect,
                         enum table_use use) {
    struct outline outline = outline_of(line, dialect, use);
    if (outline.values == 0) /* Na is sodium, among more words than a row has */
        return outline.missing > 0 && outline.words <= smaller(model.words, 1);
    if (!strncmp(line.at, "% ", 2) || !strncmp(line.at, "%%", 2)) /* MATLAB's comments */
        return false;
    /* pandas numbers unnamed columns, with a cell above the row labels or without. */
    if (outline.cells > 1 && outline.cells + 1 == model.cells &&
        count_numbered(line, dialect, 0) == outline.cells)
        return false;
    if (outline.values < outline.cells && count_numbered(line, dialect, 1) + 1 == outline.cells &&
        (outline.cells > 3 || outline.words == 0))
        return false;
    /* Where rows have names, one of another width must not pass for a title. */
    size_t fewest_values = dialect.separator == ' ' ? 2 : 1;
    bool is_named_row = model.words > 0 && outline.words == 1 && outline.values >= fewest_values;
    return outline.cells == model.cells || !outline.starts_with_word || is_named_row;
}

/* Whether a line that is no row has a name for each column. `mass (kg) length (m)` has more words
 * than columns, and numpy.savetxt writes its header as it is given, whatever the separator. */
static bool could_name_columns(struct text line, bool is_comment, const struct layout *layout) {
    if (!line.at)
        return false;
    size_t cells = count_cells(line, layout->dialect);
    bool is_one_short = cells + 1 == layout->width && cells > 1 && !is_comment;
    return cells >= layout->width || is_one_short ||
           (is_comment && (count_cells(line, (struct dialect){' '}) == layout->width ||
                           count_cells(line, (struct dialect){','}) == layout->width));
}

static void find_header(const struct preview *preview, struct layout *layout) {
    bool follows_line = layout->rows > preview->lines;
    struct text above = follows_line ? layout->rows[-1].text : (struct text){0};
    layout->is_header_comment = !could_name_columns(above, false, layout) &&
                                could_name_columns(layout->rows->comment, true, layout);
    layout->header = layout->is_header_comment ? layout->rows->comment : above;
    layout->header_cells = layout->header.at ? count_cells(layout->header, layout->dialect) : 0;
}

/* --header yes takes a row for the header only if nothing above it could be one. */
static void obey_header_hint(const struct preview *preview, struct layout *layout,
                             struct input *input) {
    if (!could_name_columns(layout->header, layout->is_header_comment, layout)) {
        layout->header = layout->rows++->text;
        layout->header_cells = layout->width;
        if (layout->rows < layout->end)
            layout->width = count_cells(layout->rows->text, layout->dialect);
    } else if (layout->is_header_comment && layout->rows == preview->lines) {
        input_note(input, "the comment '#%s' was taken for the header, and line %zu for a row",
                   excerpt_of_text(layout->header).text, layout->rows->number);
    }
}

static bool has_open_quote(struct text line) {
    bool is_open = false;
    for (const char *at = line.at; at < line.end; at++)
        is_open ^= *at == '"';
    return is_open;
}

/* A lone name right below a header is a row without values, and an open quote is one that a line
 * break has cut. Neither may vanish as a title. */
static bool follows_broken_row(const struct preview *preview, const struct layout *layout) {
    if (layout->rows == preview->lines || layout->dialect.separator == ' ')
        return false;
    const struct previewed_line *above = layout->rows - 1;
    if (has_open_quote(above->text) && has_open_quote(layout->rows->text))
        return true;
    size_t width = count_cells(layout->rows->text, layout->dialect);
    return above > preview->lines && above[-1].number + 1 == above->number && width > 1 &&
           count_cells(above[-1].text, layout->dialect) == width &&
           count_cells(above->text, layout->dialect) == 1;
}

bool find_layout(const struct preview *preview, const struct table_hints *hints,
                 struct layout *layout, struct input *input) {
    *layout = (struct layout){.rows = preview->lines, .end = preview->lines + preview->count};
    if (preview->count == 0)
        return input_fail(input, "holds no numbers");
    struct text model = model_row(preview);
    layout->dialect = find_dialect(model, hints);
    struct outline outline = outline_of(model, layout->dialect, hints->use);
    while (layout->rows < layout->end &&
           !could_be_row(layout->rows->text, outline, layout->dialect, hints->use))
        layout->rows++;
    /* Short hashes may be all letters. */
    if (layout->rows == layout->end && hints->use != AS_MATRIX && hints->has_radix)
        layout->rows--;
    if (layout->rows == layout->end)
        return input_fail(input, "holds no numbers%s in its first %zu line%s; line %zu is '%s'",
                          hints->use == AS_MATRIX ? "" : " or hashes", layout->end[-1].number,
                          layout->end[-1].number == 1 ? "" : "s", preview->lines->number,
                          excerpt_of_text(preview->lines->text).text);

    if (outline.words > 0 && follows_broken_row(preview, layout))
        return input_fail(input, "line %zu, '%s', has no values, or a line break in its quotes",
                          layout->rows[-1].number, excerpt_of_text(layout->rows[-1].text).text);

    layout->width = count_cells(layout->rows->text, layout->dialect);
    find_header(preview, layout);
    if (hints->header == HEADER_PRESENT)
        obey_header_hint(preview, layout, input);
    return layout->rows < layout->end || input_fail(input, "holds no numbers below its header");
}

void note_titles(const struct preview *preview, const struct layout *layout, struct input *input) {
    size_t count = (size_t)(layout->rows - preview->lines);
    if (count == 0)
        return;
    const struct previewed_line *last = layout->rows - 1;
    if (count == 1)
        input_note(input, "line %zu, '%s', was taken for a title or header", last->number,
                   excerpt_of_text(last->text).text);
    else
        input_note(input, "%zu lines, up to line %zu, '%s', were taken for titles or headers",
                   count, last->number, excerpt_of_text(last->text).text);
}
