#include "profile.h"

#include "numbers.h"

#include <ctype.h>
#include <stdlib.h>

/* `1.jpg` is a word, and `$5` and `1 000` are bad numbers. */
static bool is_word(struct text cell) {
    if (is_number(cell) || is_truth(cell) || marks_missing_value(cell))
        return false;
    for (const char *at = cell.at; at < cell.end; at++)
        if (isalpha((unsigned char)*at) || *at == '_')
            return true;
    return cell.at < cell.end && !looks_numeric(cell);
}

static void observe(struct profile *column, struct text cell, bool was_quoted) {
    enum radix radix = radix_shown_by(cell);
    column->by_radix[radix]++;
    if (radix != UNKNOWN_RADIX)
        column->longest = larger(column->longest, length_of(cell));
    else if (is_number(cell))
        column->fractions++;
    column->words += is_word(cell);
    column->quoted += was_quoted;
    column->naturals += is_natural(cell);
    column->counting_from[0] += cell_equals(cell, column->cells);
    column->counting_from[1] += cell_equals(cell, column->cells + 1);
    column->cells++;
}

struct profile *profile_columns(const struct layout *layout, size_t count) {
    struct profile *columns = calloc(count + 1, sizeof *columns);
    for (const struct previewed_line *row = layout->rows; columns && row < layout->end; row++) {
        struct cursor cursor = cells_of(row->text, layout->dialect);
        struct text cell;
        for (size_t column = 0; column < count && next_cell(&cursor, &cell); column++)
            observe(&columns[column], cell, cursor.was_quoted);
    }
    return columns;
}

size_t cells_in_radix(const struct profile *column, enum radix radix) {
    size_t count = 0;
    for (; radix < UNKNOWN_RADIX; radix++)
        count += column->by_radix[radix];
    return count;
}
