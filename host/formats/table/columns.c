/* Chooses a table's columns of values and of ids, from the options, the header and the cells. */
#include "columns.h"

#include "number.h"
#include "numbers.h"
#include "option_names.h"

#include <stdlib.h>
#include <string.h>

/* A cell with this many digits is more likely a hash than a count or a word. */
#define LONG_DIGITS 8
/* A cell with this many digits is a 64-bit hash in decimal, or an id that looks like one. */
#define VERY_LONG_DIGITS 16

struct chooser {
    const struct layout *layout;
    const struct profile *profiles;
    struct table_hints hints;
    struct columns *columns;
    struct input *input;
    size_t labels;         /* how many leading columns the header shows to be row labels */
    bool has_no_ids;       /* the user passed "none" as the id column */
    size_t number_columns; /* among those that may hold values */
};

/* For messages: the column's number, and its name or else its first cell. */
static struct phrase describe(const struct chooser *chooser, size_t column) {
    const struct profile *profile = &chooser->profiles[column];
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%zu ('%s')", column + 1,
             excerpt_of_text(length_of(profile->name) ? profile->name : profile->first).text);
    return phrase;
}

static struct phrase option_for(const char *option, size_t column) {
    char number[24];
    snprintf(number, sizeof number, "%zu", column + 1);
    return spell_option(option, number);
}

/* Returns the column with the highest rank, or NO_COLUMN if all have rank 0. A tie fails the input,
 * with a message that names `option`. */
static size_t find_best(const struct chooser *chooser,
                        int (*rank_of)(const struct chooser *, size_t), const char *what,
                        const char *option) {
    size_t best = NO_COLUMN, rival = NO_COLUMN;
    int highest = 0;
    for (size_t column = 0; column < chooser->layout->profiled; column++) {
        int rank = rank_of(chooser, column);
        if (rank > highest) {
            best = column;
            highest = rank;
            rival = NO_COLUMN;
        } else if (rank > 0 && rank == highest && rival == NO_COLUMN) {
            rival = column;
        }
    }
    if (rival != NO_COLUMN)
        input_fail(
            chooser->input, "columns %s and %s could both hold the %s; pass %s with one of them",
            describe(chooser, best).text, describe(chooser, rival).text, what, OPTION(option));
    return best;
}

static void keep_only(const struct chooser *chooser, size_t first, size_t last) {
    for (size_t column = 0; column < chooser->layout->width; column++)
        chooser->columns->is_value[column] &= column >= first && column <= last;
}

/* Applying the options */

/* Finds a column by its position from 1, or else by its name in the header. */
static size_t find_column(const struct chooser *chooser, const char *name, size_t length) {
    char copy[256] = "";
    uint64_t number = 0;
    memcpy(copy, name, smaller(length, sizeof copy - 1));
    if (parse_integer(copy, &number, &(bool){false}))
        return number >= 1 && number <= chooser->layout->width ? (size_t)number - 1 : NO_COLUMN;
    size_t found = NO_COLUMN;
    for (size_t column = chooser->layout->profiled; length > 0 && column-- > 0;) {
        struct text cell = chooser->profiles[column].name;
        if (cell_is(cell, copy) && (found == NO_COLUMN || !memcmp(cell.at, copy, length_of(cell))))
            found = column;
    }
    return found;
}

static bool refuse_option(const struct chooser *chooser, const char *option, const char *value) {
    struct text header = chooser->layout->header;
    return input_fail(chooser->input, "%s is '%s'; give %s from 1 to %zu%s%s%s", OPTION(option),
                      excerpt_of(value, strlen(value)).text,
                      strcmp(option, "columns") ? "a number" : "FIRST-LAST, each a number",
                      chooser->layout->width,
                      header.at ? ", or a name from '" : ", since there is no header",
                      header.at ? excerpt_of_text(header).text : "", header.at ? "'" : "");
}

static bool take_range(const struct chooser *chooser, const char *range) {
    for (const char *dash = range; (dash = strchr(dash, '-')); dash++) {
        size_t first = find_column(chooser, range, (size_t)(dash - range));
        size_t last = find_column(chooser, dash + 1, strlen(dash + 1));
        if (first <= last && last != NO_COLUMN) {
            keep_only(chooser, first, last);
            return true;
        }
    }
    return refuse_option(chooser, "columns", range);
}

/* The database and the queries share one set of options. The column options do not apply to a table
 * of one column, or to queries that have only the database's value columns. */
static bool has_values_alone(const struct chooser *chooser) {
    const struct layout *layout = chooser->layout;
    const char *id_column = chooser->hints.id_column;
    if (layout->width != chooser->hints.expected_values || chooser->labels > 0)
        return layout->width == 1;
    for (size_t column = 0; layout->width > 1 && column < layout->profiled; column++) {
        const struct profile *profile = &chooser->profiles[column];
        if (is_text(profile) || profile->kinds[VECTOR_CELL] > 0 || is_id_name(profile->name) ||
            (id_column && cell_is(profile->name, id_column) &&
             kind_of(profile->name, NULL) == WORD_CELL))
            return false;
    }
    return true;
}

static bool apply_options(struct chooser *chooser) {
    struct table_hints *hints = &chooser->hints;
    struct columns *columns = chooser->columns;
    if (has_values_alone(chooser)) {
        hints->column = hints->columns = NULL;
        hints->id_column = "none";
    }
    chooser->has_no_ids = hints->id_column && !strcmp(hints->id_column, "none");
    if (hints->id_column && !chooser->has_no_ids) {
        columns->ids = find_column(chooser, hints->id_column, strlen(hints->id_column));
        if (columns->ids == NO_COLUMN && !hints->expected_values)
            return refuse_option(chooser, "id-column", hints->id_column);
        if (columns->ids == NO_COLUMN)
            hints->id_column = NULL;
        else
            columns->is_value[columns->ids] = false;
    }
    if (!hints->column)
        return !hints->columns || take_range(chooser, hints->columns);
    size_t column = find_column(chooser, hints->column, strlen(hints->column));
    if (column == NO_COLUMN)
        return refuse_option(chooser, "column", hints->column);
    keep_only(chooser, column, column);
    if (hints->columns)
        return input_fail(chooser->input, "%s cannot go with %s", OPTION("column"),
                          OPTION("columns"));
    return column != columns->ids || input_fail(chooser->input, "%s and %s both name column %zu",
                                                OPTION("column"), OPTION("id-column"), column + 1);
}

/* Using the header */

/* Counts the leading columns of row labels. Those have no name, or pandas's "Unnamed: 0". */
static size_t count_labels(const struct layout *layout) {
    size_t count = 0;
    for (; layout->header.at && count + 1 < layout->profiled; count++) {
        struct text name = layout->columns[count].name;
        if (length_of(name) > 0 && strncmp(name.at, "Unnamed: 0", strlen("Unnamed: 0")) != 0)
            break;
    }
    return count;
}

static void set_aside_ids_and_labels(const struct chooser *chooser) {
    bool keeps_labels = chooser->has_no_ids || chooser->hints.columns;
    for (size_t column = 0; column < chooser->layout->profiled; column++)
        if (is_id_name(chooser->profiles[column].name) ||
            (column < chooser->labels && !keeps_labels))
            chooser->columns->is_value[column] = false;
}

/* Using the cells */

static bool holds_vectors(const struct profile *column) {
    return is_most(column, column->kinds[VECTOR_CELL]);
}

/* The radix that a column's digits prove: hex by its letters, binary by 0 and 1 alone. */
static enum radix proven_radix(const struct profile *column) {
    if (column->longest < 2 || !has_digits(column, HEX))
        return UNKNOWN_RADIX;
    if (column->by_radix[HEX] > column->cells / 8)
        return HEX;
    bool is_binary = column->longest >= LONG_DIGITS
                         ? has_digits(column, BINARY)
                         : column->by_radix[HEX] + column->by_radix[DECIMAL] == 0;
    return is_binary ? BINARY : UNKNOWN_RADIX;
}

/* How strong the evidence is that one column holds whole rows. A tie between columns is an
 * error. */
enum claim {
    NO_CLAIM,
    SHORT_HEX,
    SHORT_DIGITS_AS_GIVEN,
    LONG_HASHES,
    LONG_HASHES_AS_GIVEN,
    VECTORS
};

static int claim_of(const struct chooser *chooser, size_t index) {
    const struct profile *column = &chooser->profiles[index];
    const struct table_hints *hints = &chooser->hints;
    size_t other_numbers = chooser->number_columns - !is_text(column);
    if (!chooser->columns->is_value[index])
        return NO_CLAIM;
    if (holds_vectors(column) && hints->use != AS_HASHES)
        return VECTORS;
    if (hints->use == AS_MATRIX || hints->use == AS_VECTORS ||
        (is_label_name(column->name) && other_numbers > 1))
        return NO_CLAIM;
    bool is_given = hints->has_radix && has_digits(column, hints->radix);
    if (column->longest >= LONG_DIGITS) {
        bool is_huge = column->longest >= VERY_LONG_DIGITS && !hints->has_encoding &&
                       has_digits(column, DECIMAL);
        if (is_given)
            return LONG_HASHES_AS_GIVEN;
        return is_huge || proven_radix(column) != UNKNOWN_RADIX ? LONG_HASHES : NO_CLAIM;
    }
    /* Beside several numeric columns, a1 and b2 are ids that are valid hex by chance. */
    if (is_given && other_numbers <= 1)
        return SHORT_DIGITS_AS_GIVEN;
    return other_numbers == 0 && proven_radix(column) == HEX ? SHORT_HEX : NO_CLAIM;
}

static size_t length_of_vector(struct text cell) {
    size_t length = 0;
    if (is_vector(cell))
        for (struct text rest = {cell.at + 1, cell.end - 1}, element;
             next_element(&rest, &element);)
            length++;
    return length;
}

/* The values are one column of vectors or hashes, or else all that are not text. */
static bool find_values(struct chooser *chooser) {
    const struct profile *profiles = chooser->profiles;
    bool *is_value = chooser->columns->is_value;
    for (size_t column = 0; column < chooser->layout->profiled; column++)
        chooser->number_columns += is_value[column] && !is_text(&profiles[column]);
    size_t best = find_best(chooser, claim_of, "hashes or vectors", "column");
    if (best == NO_COLUMN) { /* A matrix may have text only in front. */
        size_t end =
            chooser->hints.use == AS_MATRIX ? chooser->labels + 1 : chooser->layout->profiled;
        for (size_t column = 0; column < end; column++)
            is_value[column] &= !is_text(&profiles[column]);
        return true;
    }
    keep_only(chooser, best, best);
    size_t other_numbers = chooser->number_columns - !is_text(&profiles[best]);
    if (other_numbers > larger(length_of_vector(profiles[best].first), 1))
        input_fail(chooser->input,
                   "column %s could be %s, or the ids of the numbers beside it; pass %s or %s",
                   describe(chooser, best).text,
                   holds_vectors(&profiles[best]) ? "vectors" : "hashes",
                   option_for("column", best).text, option_for("id-column", best).text);
    return input_ok(chooser->input);
}

/* The database and the queries share one --digits, so it is ignored where it cannot apply. */
static bool choose_radix(const struct chooser *chooser) {
    const struct table_hints *hints = &chooser->hints;
    struct columns *columns = chooser->columns;
    const struct profile *column = &chooser->profiles[columns->first_value];
    enum radix proven = proven_radix(column);
    bool is_for_query = hints->typed_digits && hints->typed_digits != column->longest &&
                        proven == BINARY && column->longest >= LONG_DIGITS;
    bool is_impossible =
        hints->use != AS_HASHES && proven == HEX && !has_digits(column, hints->radix);
    columns->is_radix_given = hints->has_radix && !is_for_query && !is_impossible;
    columns->radix = columns->is_radix_given ? hints->radix : proven;
    if (columns->radix == UNKNOWN_RADIX && column->by_radix[HEX] > 0)
        columns->radix = HEX;
    if (columns->radix != UNKNOWN_RADIX)
        return true;
    if (has_digits(column, DECIMAL))
        return input_fail(
            chooser->input,
            "column %s has decimal digits alone, so it could be hex or decimal; pass %s or %s",
            describe(chooser, columns->first_value).text, OPTION_WITH("digits", "hex"),
            OPTION_WITH("digits", "decimal"));
    return input_fail(chooser->input,
                      "column %s holds no hashes or bit strings; vectors of one number need %s",
                      describe(chooser, columns->first_value).text, OPTION("metric"));
}

/* A single column holds vectors, bits or hashes. A spreadsheet may have made a hash 1.44E+19. */
static void choose_kind_of_lone_column(const struct chooser *chooser) {
    const struct profile *column = &chooser->profiles[chooser->columns->first_value];
    enum table_use use = chooser->hints.use;
    bool is_bits =
        column->bits == column->cells && column->longest < 2 && !chooser->hints.has_radix;
    if (holds_vectors(column) && use != AS_HASHES)
        chooser->columns->kind = VECTOR_COLUMN;
    else if (use == AS_HASHES || (use == AS_ROWS && !is_bits))
        chooser->columns->kind = HASH_COLUMN;
}

/* Choosing the ids */

/* Ranks a column as the ids. From best to worst: it is named like an id, it holds text, it is the
 * only column beside hashes or vectors, or it holds row labels. */
static int id_rank(const struct chooser *chooser, size_t index) {
    const struct profile *column = &chooser->profiles[index];
    if (chooser->columns->is_value[index])
        return 0;
    if (is_certain_id_name(column->name))
        return cell_is(column->name, "id") ? 7 : cell_is(column->name, "_id") ? 6 : 5;
    if (is_id_name(column->name))
        return 4;
    if (is_text(column))
        return 3;
    if (index < chooser->labels)
        return index + 1 == chooser->labels;
    bool is_only_other = chooser->layout->width == chooser->labels + 2;
    return is_only_other && chooser->columns->kind != NUMBER_COLUMNS && !holds_vectors(column) ? 2
                                                                                               : 0;
}

static bool find_ids(const struct chooser *chooser) {
    size_t found = chooser->columns->ids = find_best(chooser, id_rank, "ids", "id-column");
    chooser->columns->are_ids_guessed =
        found != NO_COLUMN && !is_certain_id_name(chooser->profiles[found].name);
    if (found == NO_COLUMN || is_id_name(chooser->profiles[found].name))
        return input_ok(chooser->input);
    const struct profile *ids = &chooser->profiles[found];
    const struct profile *values = &chooser->profiles[chooser->columns->first_value];
    /* In `doc,1.5 0.1 2.5`, a second separator hides a value in the id. But `run 1` beside
     * fractions is a plain id. */
    bool are_integers = values->kinds[INTEGER_CELL] == values->cells;
    if (!chooser->layout->header.at && chooser->columns->kind == NUMBER_COLUMNS &&
        is_most(ids, ids->joined[NUMBER_CELL] + are_integers * ids->joined[INTEGER_CELL]))
        input_fail(
            chooser->input,
            "column %s seems to hold a value too; use one separator, or pass %s if it is all id",
            describe(chooser, found).text, option_for("id-column", found).text);
    if (ids->cells > 1 && ids->repeats == ids->cells && chooser->hints.use != AS_MATRIX)
        input_fail(
            chooser->input,
            "column %s is the same in each row, so it may not hold ids; pass %s to number the "
            "rows, or %s",
            describe(chooser, found).text, OPTION_WITH("id-column", "none"),
            option_for("id-column", found).text);
    return input_ok(chooser->input);
}

/* Properties that can distinguish one numeric column from the other value columns. */
enum trait {
    QUOTED,
    ZERO_PADDED,
    INTEGERS, /* written without a point */
    WHOLE,
    BITS,
    LONG,
    TRAITS
};

static bool has_trait(const struct profile *column, enum trait trait) {
    size_t truths = column->kinds[TRUTH_CELL];
    const bool traits[] = {[QUOTED] = column->quoted == column->cells,
                           [ZERO_PADDED] = column->zero_padded > 0,
                           [INTEGERS] = column->kinds[NUMBER_CELL] == 0,
                           [WHOLE] = column->whole + truths == column->cells,
                           [BITS] = column->bits == column->cells,
                           [LONG] = column->longest >= LONG_DIGITS};
    return traits[trait];
}

/* Why a column of numbers could be ids, or NULL. `counts` are the value columns with each trait. */
static const char *evidence_of_ids(const struct chooser *chooser, const struct profile *column,
                                   const size_t *counts, bool is_outermost) {
    size_t all = chooser->columns->value_count;
    if (is_label_name(column->name))
        return "has the name of a label";
    if ((has_trait(column, QUOTED) && counts[QUOTED] == 1) ||
        (has_trait(column, ZERO_PADDED) && counts[ZERO_PADDED] == 1))
        return "is written as text";
    if (!is_outermost || !has_trait(column, WHOLE) || counts[BITS] == all)
        return NULL;
    if (has_trait(column, INTEGERS) ? counts[INTEGERS] < all
                                    : counts[WHOLE] < all && chooser->columns->ids == NO_COLUMN)
        return "holds whole numbers beside fractions";
    if (column->cells > 1 && column->counting == column->cells)
        return "counts up by one";
    if (!has_trait(column, BITS) && counts[BITS] + 1 == all && all > 3)
        return "holds other numbers beside bits";
    bool is_long = has_trait(column, LONG) && counts[LONG] == 1 && !chooser->hints.has_encoding;
    return is_long ? "has as many digits as a hash" : NULL;
}

static bool check_value_columns(const struct chooser *chooser) {
    const struct columns *columns = chooser->columns;
    size_t counts[TRAITS] = {0}, last = 0;
    for (size_t column = 0; column < chooser->layout->profiled; column++)
        for (enum trait trait = 0; columns->is_value[column] && trait < TRAITS; trait++)
            counts[trait] += has_trait(&chooser->profiles[last = column], trait);
    for (size_t column = columns->first_value; column <= last; column++) {
        const char *evidence = evidence_of_ids(chooser, &chooser->profiles[column], counts,
                                               column == columns->first_value || column == last);
        if (evidence && columns->is_value[column])
            return input_fail(
                chooser->input,
                "column %s %s, so it may hold ids; pass %s if it does, %s if %s, or %s to select "
                "the columns of values",
                describe(chooser, column).text, evidence, option_for("id-column", column).text,
                columns->ids != NO_COLUMN ? option_for("id-column", columns->ids).text
                                          : OPTION_WITH("id-column", "none"),
                columns->ids != NO_COLUMN ? "it holds values and that other column holds the ids"
                                          : "it holds values",
                OPTION_WITH("columns", "FIRST-LAST"));
    }
    return true;
}

static void note_other_columns(const struct chooser *chooser) {
    const struct columns *columns = chooser->columns;
    const size_t most_named = 6;
    char list[400] = "";
    size_t count = 0;
    if (columns->ids != NO_COLUMN && !chooser->hints.id_column)
        input_note(chooser->input, "column %s %s", describe(chooser, columns->ids).text,
                   chooser->hints.use == AS_MATRIX ? "holds row labels, and was left out"
                                                   : "holds the ids");
    for (size_t column = 0; column < chooser->layout->profiled; column++)
        if (!columns->is_value[column] && column != columns->ids && count++ < most_named)
            snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", *list ? ", " : "",
                     describe(chooser, column).text);
    if (count > 0)
        input_note(chooser->input, "column%s %s%s %s left out", count > 1 ? "s" : "", list,
                   count > most_named ? " and more" : "", count > 1 ? "were" : "was");
}

static bool count_values(const struct chooser *chooser) {
    struct columns *columns = chooser->columns;
    const struct layout *layout = chooser->layout;
    for (size_t column = layout->width; column-- > 0;) {
        columns->value_count += columns->is_value[column];
        columns->first_value = columns->is_value[column] ? column : columns->first_value;
    }
    if (columns->value_count == 0 || columns->first_value >= layout->profiled)
        return input_fail(chooser->input, "line %zu holds no numbers%s, apart from any id",
                          layout->first_row, chooser->hints.use == AS_MATRIX ? "" : " or hashes");
    if (chooser->hints.use == AS_HASHES && columns->value_count > 1)
        return input_fail(chooser->input, "has no one column of %s digits; see %s",
                          radix_names[chooser->hints.radix], OPTION("column"));
    return chooser->hints.use == AS_MATRIX || columns->value_count <= WIDEST_ROW ||
           input_fail(chooser->input, "line %zu has %zu values; a row can have at most %zu",
                      layout->first_row, columns->value_count, WIDEST_ROW);
}

bool choose_columns(const struct layout *layout, const struct table_hints *hints,
                    struct columns *columns, struct input *input) {
    *columns = (struct columns){.is_value = malloc(layout->width), .ids = NO_COLUMN};
    if (!columns->is_value)
        return input_fail(input, "does not fit in memory");
    memset(columns->is_value, true, layout->width);
    struct chooser chooser = {layout,  layout->columns, *hints,
                              columns, input,           count_labels(layout)};
    hints = &chooser.hints;
    if (!apply_options(&chooser))
        return false;
    if (!hints->column && layout->width > 1)
        set_aside_ids_and_labels(&chooser);
    bool are_values_named = hints->column || hints->columns || layout->width == 1;
    if ((!are_values_named && !find_values(&chooser)) || !count_values(&chooser))
        return false;
    if (columns->value_count == 1)
        choose_kind_of_lone_column(&chooser);
    if (columns->kind == HASH_COLUMN && !choose_radix(&chooser))
        return false;
    if (hints->use == AS_HASHES)
        return true;
    if (!hints->id_column && !find_ids(&chooser))
        return false;
    bool is_unambiguous = are_values_named || hints->id_column || hints->use == AS_MATRIX;
    if (!is_unambiguous && columns->value_count > 1 && !check_value_columns(&chooser))
        return false;
    note_other_columns(&chooser);
    return true;
}
