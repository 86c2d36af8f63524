/* What kinds of cell each column has, in a table's first rows. */
#ifndef TABLE_PROFILE_H
#define TABLE_PROFILE_H

#include "layout.h"

/* Counts of cells. A kind is a column's if most have it, so that one bad cell is refused as such
 * when it is read, and does not change what its column is taken for. */
struct profile {
    size_t cells, words, quoted, naturals;
    size_t fractions;                   /* numbers that are not whole digits */
    size_t by_radix[UNKNOWN_RADIX + 1]; /* the least that has their digits */
    size_t longest;                     /* in characters, among those of any radix */
    size_t counting_from[2];            /* cells that hold their row's number, from 0 or from 1 */
};

/* One for each of the first `count` columns, for the caller to free. NULL without memory. */
struct profile *profile_columns(const struct layout *layout, size_t count);

static inline bool is_most(const struct profile *column, size_t cells) {
    return 2 * cells > column->cells;
}

/* Whether it is 0, 1, 2 or 1, 2, 3. */
static inline bool counts_rows(const struct profile *column) {
    return larger(column->counting_from[0], column->counting_from[1]) == column->cells;
}

/* The cells that are numbers in this radix. */
size_t cells_in_radix(const struct profile *column, enum radix radix);

#endif
