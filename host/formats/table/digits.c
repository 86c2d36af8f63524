#include "choice.h"

/* So many digits are more likely a hash than a count or a word. */
#define LONG_DIGITS 8
/* No count has so many: they are a 64-bit hash in decimal, or an id that looks like one. */
#define VERY_LONG_DIGITS 16

/* The radix that a column's digits prove: hex by its letters, binary by 0 and 1 alone. */
static enum radix proven_radix(const struct profile *column) {
    if (column->longest < 2 || !is_most(column, cells_in_radix(column, HEX)))
        return UNKNOWN_RADIX;
    if (column->by_radix[HEX] > column->cells / 8)
        return HEX;
    if (column->longest >= LONG_DIGITS && is_most(column, column->by_radix[BINARY]))
        return BINARY;
    return cells_in_radix(column, HEX) == column->by_radix[BINARY] ? BINARY : UNKNOWN_RADIX;
}

/* How strongly a column claims to hold the hashes. Long digits outrank short ones, which may be
 * ids, and those of --digits outrank others. */
enum claim {
    NO_CLAIM,
    SHORT,
    SHORT_AS_GIVEN,
    LONG,
    LONG_AS_GIVEN
};

static enum claim claim_of(const struct choice *choice, const struct profile *column) {
    const struct table_hints *hints = choice->hints;
    size_t width = choice->layout->width;
    bool is_given = hints->has_radix && is_most(column, cells_in_radix(column, hints->radix));
    bool is_proven = proven_radix(column) != UNKNOWN_RADIX;
    if (column->longest >= LONG_DIGITS) {
        bool is_huge = column->longest >= VERY_LONG_DIGITS && !hints->has_encoding &&
                       is_most(column, cells_in_radix(column, DECIMAL));
        if (is_given)
            return LONG_AS_GIVEN;
        return is_proven || is_huge ? LONG : NO_CLAIM;
    }
    /* Among many numbers, 1, 10 and 1e5 are no hashes. */
    if (is_given && width <= (column->longest > 1 ? 3 : 2))
        return SHORT_AS_GIVEN;
    return is_proven && (width <= 2 || is_most(column, column->words)) ? SHORT : NO_CLAIM;
}

bool find_hashes(struct choice *choice) {
    size_t best = NO_COLUMN, rival = NO_COLUMN, numbers = 0;
    enum claim best_claim = NO_CLAIM;
    for (size_t column = 0; column < choice->profiled; column++) {
        const struct profile *profile = &choice->profiles[column];
        enum claim claim = is_open(choice, column) ? claim_of(choice, profile) : NO_CLAIM;
        numbers +=
            is_open(choice, column) && claim == NO_CLAIM && !is_most(profile, profile->words);
        if (claim > best_claim) {
            best = column;
            best_claim = claim;
            rival = NO_COLUMN;
        } else if (claim != NO_CLAIM && claim == best_claim && rival == NO_COLUMN) {
            rival = column;
        }
    }
    /* Names such as a1 and b2 are hex by chance. */
    if (best_claim == NO_CLAIM || (best_claim == SHORT && numbers > 1))
        return true;
    if (rival != NO_COLUMN)
        return input_fail(choice->input,
                          "columns %zu, '%s', and %zu, '%s', could both hold the hashes; pass "
                          "--column with one of them",
                          best + 1, sample_of(choice, best).text, rival + 1,
                          sample_of(choice, rival).text);
    if (numbers > 1)
        return input_fail(choice->input,
                          "column %zu, '%s', could be hashes, or the ids of the numbers beside it; "
                          "pass --column %zu or --id-column %zu",
                          best + 1, sample_of(choice, best).text, best + 1, best + 1);
    choice->columns->hashes = best;
    return true;
}

static bool refuse_digits(const struct choice *choice, size_t column) {
    bool may_be_ids = column == 0 && choice->layout->width > 1;
    return input_fail(choice->input,
                      "column %zu, '%s', has decimal digits alone, so it could be hex, decimal or "
                      "ids; pass --digits hex or --digits decimal for hashes%s",
                      column + 1, sample_of(choice, column).text,
                      may_be_ids ? ", --id-column 1 for ids, or --id-column none for numbers" : "");
}

bool choose_radix(struct choice *choice) {
    const struct table_hints *hints = choice->hints;
    struct columns *columns = choice->columns;
    const struct profile *column = &choice->profiles[columns->hashes];
    enum radix proven = proven_radix(column);
    bool is_for_query = hints->typed_digits && hints->typed_digits != column->longest &&
                        proven == BINARY && column->longest >= LONG_DIGITS;
    bool is_impossible = hints->use != AS_HASHES && proven == HEX &&
                         !is_most(column, cells_in_radix(column, hints->radix));
    columns->is_radix_given = hints->has_radix && !is_for_query && !is_impossible;
    columns->radix = columns->is_radix_given ? hints->radix : proven;
    if (columns->radix == UNKNOWN_RADIX && column->by_radix[HEX] > 0)
        columns->radix = HEX;
    if (columns->radix != UNKNOWN_RADIX)
        return true;
    if (is_most(column, cells_in_radix(column, DECIMAL)))
        return refuse_digits(choice, columns->hashes);
    return input_fail(
        choice->input,
        "column %zu, '%s', holds no hashes or bit strings; vectors of one number need --metric",
        columns->hashes + 1, sample_of(choice, columns->hashes).text);
}

bool doubt_first_column(const struct choice *choice) {
    const struct profile *first = choice->profiles;
    const struct table_hints *hints = choice->hints;
    if (first->naturals < first->cells || first->by_radix[DECIMAL] == 0)
        return true;
    if (hints->use != AS_VECTORS && (!hints->has_encoding || choice->columns->hashes != NO_COLUMN))
        return refuse_digits(choice, 0);
    bool has_fellows = choice->layout->width == 1;
    for (size_t column = 1; column < choice->profiled; column++)
        has_fellows |= first[column].fractions == 0 && first[column].by_radix[DECIMAL] > 0;
    if (has_fellows && !(counts_rows(first) && first->cells > 2 && choice->layout->width > 1))
        return true;
    return input_fail(choice->input,
                      "column 1, '%s', has decimal digits alone, so it could be ids; pass "
                      "--id-column 1 if it is, or --id-column none",
                      sample_of(choice, 0).text);
}

void take_lone_column(struct choice *choice) {
    size_t lone = NO_COLUMN, count = 0;
    for (size_t column = 0; column < choice->profiled; column++) {
        if (choice->columns->roles[column] == VALUES) {
            lone = column;
            count++;
        }
    }
    if (count == 1 && choice->profiles[lone].by_radix[BINARY] < choice->profiles[lone].cells)
        choice->columns->hashes = lone;
}
