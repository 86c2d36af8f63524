/* What a table's first lines show: its separator and width, its header, where its rows start, and
 * what kinds of cell each column holds. */
#ifndef TABLE_LAYOUT_H
#define TABLE_LAYOUT_H

#include "cells.h"
#include "table.h"

/* Statistics of a column's cells in the first rows. The column's kind is that of most cells. So one
 * bad cell does not change the kind, and is refused when it is read. */
struct profile {
    struct text name; /* from the header, or empty */
    struct text first;
    size_t cells, kinds[CELL_KINDS];
    size_t whole, bits;                 /* numbers without a fraction, and those that are 0 or 1 */
    size_t quoted, zero_padded;         /* numbers that are written as text would be */
    size_t repeats;                     /* cells that equal the first */
    size_t counting;                    /* numbers that are the first plus their row's number */
    size_t joined[CELL_KINDS];          /* words, by kind_of_joined_number */
    double start;                       /* the first number */
    size_t by_radix[UNKNOWN_RADIX + 1]; /* by the least radix that has their digits */
    size_t shortest, longest;           /* in characters, among those of any radix */
};

static inline bool is_most(const struct profile *column, size_t cells) {
    return 2 * cells > column->cells - column->kinds[EMPTY_CELL];
}

static inline bool is_text(const struct profile *column) {
    return is_most(column, column->kinds[WORD_CELL] + column->kinds[HASH_CELL]);
}

/* Whether most cells are numbers in this radix. */
static inline bool has_digits(const struct profile *column, enum radix radix) {
    size_t count = 0;
    for (; radix < UNKNOWN_RADIX; radix++)
        count += column->by_radix[radix];
    return is_most(column, count);
}

struct layout {
    char separator;
    size_t width;
    struct text header;                        /* `at` is NULL if there is no header */
    size_t header_line, last_title, first_row; /* numbers of lines; a header counts as a title */

    /* A matrix may be too wide to have a profile for each column. The caller frees them. */
    struct profile *columns;
    size_t profiled;
};

/* Zero `layout` before the call. On success, the table has at least one row. Pass 0 as `separator`
 * to have it inferred. */
bool find_layout(struct lines *lines, struct preview *preview, const struct table_hints *hints,
                 char separator, struct layout *layout);

#endif
