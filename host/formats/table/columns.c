#include "columns.h"

#include "choice.h"
#include "number.h"

#include <stdlib.h>
#include <string.h>

/* A matrix may be very wide, and only its first columns can be labels. */
#define MOST_LABEL_COLUMNS 4
/* Beside the widest row there may be names, and columns that are left out. */
#define MOST_OTHER_COLUMNS 64

/* By the header's name for it, or else by its number from 1. */
static size_t column_named(const struct choice *choice, const char *option, const char *name) {
    const struct layout *layout = choice->layout;
    size_t column = layout->header_cells + 1 == layout->width; /* row labels have no name */
    if (layout->header_cells > 0) {
        struct cursor cursor = cells_of(layout->header, layout->dialect);
        for (struct text cell; column < layout->width && next_cell(&cursor, &cell); column++)
            if (cell_is(cell, name) && !is_natural(cell))
                return column;
    }
    uint64_t number = 0;
    if (parse_integer(name, &number, &(bool){false}) && number >= 1 && number <= layout->width)
        return (size_t)number - 1;
    input_fail(choice->input, "%s is '%s'; give a number from 1 to %zu%s%s%s", option,
               excerpt_of(name, strlen(name)).text, layout->width,
               layout->header_cells ? ", or a name from '" : ", since there is no header",
               layout->header_cells ? excerpt_of_text(layout->header).text : "",
               layout->header_cells ? "'" : "");
    return NO_COLUMN;
}

static bool take_named_columns(struct choice *choice) {
    const struct table_hints *hints = choice->hints;
    struct columns *columns = choice->columns;
    if (choice->layout->width == 1) /* the options were meant for another file */
        return true;
    choice->has_no_ids = hints->id_column && !strcmp(hints->id_column, "none");
    if (hints->id_column && !choice->has_no_ids)
        columns->ids = column_named(choice, "--id-column", hints->id_column);
    if (hints->column)
        columns->hashes = column_named(choice, "--column", hints->column);
    if (columns->ids != NO_COLUMN && columns->ids == columns->hashes)
        input_fail(choice->input, "--column and --id-column both name column %zu",
                   columns->ids + 1);
    if (columns->ids != NO_COLUMN)
        columns->roles[columns->ids] = IDS;
    return input_ok(choice->input);
}

/* R, and pandas with some settings, write no header cell above the labels. A title may be one cell
 * short by chance, so there must be a second sign. */
static bool lacks_header_cell(const struct choice *choice) {
    const struct layout *layout = choice->layout;
    const struct profile *first = choice->profiles;
    if (layout->header_cells == 0 || layout->header_cells + 1 != layout->width)
        return false;
    struct text header = layout->header;
    bool is_quoted = *header.at == '"' && first->quoted == first->cells;
    bool is_indented = *header.at == ' ' && layout->dialect.separator == ' ';
    bool is_list = layout->dialect.separator != ' ' && layout->header_cells > 1 &&
                   first->cells > 1 && !memchr(header.at, ' ', length_of(header));
    bool counts = first->cells > 1 && (first->counting_from[0] == first->cells ||
                                       (counts_rows(first) && layout->header_cells > 1));
    return first->naturals == first->cells &&
           ((is_quoted && first[1].quoted == 0) || is_indented || is_list || counts);
}

/* The leading columns that the header shows to be row labels. pandas calls one that it has read
 * back "Unnamed: 0". */
static size_t count_label_columns(const struct choice *choice) {
    const struct layout *layout = choice->layout;
    if (layout->is_header_comment || choice->has_no_ids)
        return 0;
    if (layout->header_cells != layout->width)
        return lacks_header_cell(choice);
    size_t count = 0;
    for (; count + 1 < layout->width && count < MOST_LABEL_COLUMNS; count++) {
        struct text name = cell_at(layout->header, layout->dialect, count);
        if (name.at < name.end && strncmp(name.at, "Unnamed: 0", strlen("Unnamed: 0")) != 0)
            break;
    }
    return count;
}

/* Beside hashes, a lone other column is ids whatever it holds. Otherwise it takes words. */
static bool find_ids(struct choice *choice) {
    struct columns *columns = choice->columns;
    bool has_hashes = columns->hashes != NO_COLUMN;
    bool is_settled = columns->ids != NO_COLUMN || choice->has_no_ids;
    size_t searched = choice->hints->use == AS_MATRIX ? 1 : choice->profiled;
    size_t found = NO_COLUMN, others = 0, last_other = NO_COLUMN;
    for (size_t column = 0; column < searched && choice->layout->width > 1; column++) {
        const struct profile *profile = &choice->profiles[column];
        bool is_words = choice->hints->use == AS_MATRIX ? profile->words == profile->cells
                                                        : is_most(profile, profile->words);
        if (!is_open(choice, column) || (!is_words && !has_hashes))
            continue;
        columns->roles[column] = LEFT_OUT;
        others++;
        last_other = column;
        if (is_words && found != NO_COLUMN && !is_settled)
            return input_fail(choice->input,
                              "columns %zu, '%s', and %zu, '%s', could both hold the ids; pass "
                              "--id-column with one of them",
                              found + 1, sample_of(choice, found).text, column + 1,
                              sample_of(choice, column).text);
        found = is_words ? column : found;
    }
    if (!is_settled)
        columns->ids = found == NO_COLUMN && others == 1 ? last_other : found;
    return true;
}

static bool assign_roles(struct choice *choice) {
    const struct table_hints *hints = choice->hints;
    struct columns *columns = choice->columns;
    size_t labels = count_label_columns(choice);
    for (size_t column = 0; column < labels; column++)
        if (is_open(choice, column))
            columns->roles[column] = LEFT_OUT;
    bool seeks_hashes =
        columns->hashes == NO_COLUMN && (hints->use == AS_ROWS || hints->use == AS_HASHES);
    bool is_unexplained = labels == 0 && !hints->id_column && columns->hashes == NO_COLUMN;
    if (seeks_hashes && !find_hashes(choice))
        return false;
    bool is_told_digits = hints->has_radix && columns->hashes != NO_COLUMN;
    if (is_unexplained && hints->use != AS_MATRIX && !is_told_digits && columns->hashes != 0 &&
        !doubt_first_column(choice))
        return false;
    choice->has_no_ids |= hints->use == AS_HASHES;
    if (!find_ids(choice))
        return false;
    if (columns->ids == NO_COLUMN && labels > 0 && columns->hashes != labels - 1)
        columns->ids = labels - 1;
    if (columns->ids != NO_COLUMN)
        columns->roles[columns->ids] = IDS;
    if (seeks_hashes && columns->hashes == NO_COLUMN)
        take_lone_column(choice);
    if (columns->hashes == NO_COLUMN && hints->use == AS_HASHES)
        return input_fail(choice->input, "has no column of %s digits; see --column",
                          radix_names[hints->radix]);
    return columns->hashes == NO_COLUMN || choose_radix(choice);
}

static void note_roles(const struct choice *choice) {
    const struct columns *columns = choice->columns;
    const struct profile *first = choice->profiles;
    size_t width = choice->layout->width, ids = columns->ids;
    size_t left_out = width - columns->value_count - (ids != NO_COLUMN);
    bool is_matrix = choice->hints->use == AS_MATRIX;
    if (ids != NO_COLUMN && !choice->hints->id_column)
        input_note(choice->input, "column %zu, '%s', was taken for %s", ids + 1,
                   sample_of(choice, ids).text, is_matrix ? "row labels and left out" : "ids");
    if (left_out > 0 && choice->hints->use != AS_HASHES)
        input_note(choice->input, "%zu other column%s left out", left_out,
                   left_out == 1 ? " was" : "s were");
    bool is_one_short =
        choice->layout->header_cells > 1 && choice->layout->header_cells + 1 == width;
    bool could_be_labels = first->cells > 1 && first->naturals == first->cells &&
                           (is_one_short || first->counting_from[0] == first->cells ||
                            (counts_rows(first) && first->cells > 2));
    if (is_matrix && width > 1 && columns->value_count == width && could_be_labels &&
        !choice->hints->id_column)
        input_note(choice->input, "column 1 was read as numbers; if it is row labels, pass "
                                  "--id-column 1");
}

static bool refuse_width(const struct layout *layout, size_t values, struct input *input) {
    return input_fail(input, "line %zu has %zu values; a row can have at most %zu",
                      layout->rows->number, values, WIDEST_ROW);
}

static bool choose(struct choice *choice) {
    struct columns *columns = choice->columns;
    if (!choice->profiles || !columns->roles)
        return input_fail(choice->input, "does not fit in memory");
    if (!take_named_columns(choice) || !assign_roles(choice))
        return false;
    for (size_t column = 0; column < choice->layout->width; column++)
        columns->value_count += columns->roles[column] == VALUES;
    if (columns->value_count == 0)
        return input_fail(choice->input, "line %zu, '%s', holds no numbers beside its id",
                          choice->layout->rows->number,
                          excerpt_of_text(choice->layout->rows->text).text);
    if (choice->hints->use != AS_MATRIX && columns->value_count > WIDEST_ROW)
        return refuse_width(choice->layout, columns->value_count, choice->input);
    note_roles(choice);
    return true;
}

bool choose_columns(const struct layout *layout, const struct table_hints *hints,
                    struct columns *columns, struct input *input) {
    *columns = (struct columns){.ids = NO_COLUMN, .hashes = NO_COLUMN};
    bool is_matrix = hints->use == AS_MATRIX;
    if (!is_matrix && layout->width > WIDEST_ROW + MOST_OTHER_COLUMNS)
        return refuse_width(layout, layout->width, input);
    size_t profiled = is_matrix ? smaller(layout->width, MOST_LABEL_COLUMNS) : layout->width;
    columns->roles = calloc(layout->width + 1, sizeof *columns->roles);
    struct choice choice = {.layout = layout,
                            .hints = hints,
                            .input = input,
                            .columns = columns,
                            .profiles = profile_columns(layout, profiled),
                            .profiled = profiled};
    bool chosen = choose(&choice);
    free(choice.profiles);
    return chosen;
}
