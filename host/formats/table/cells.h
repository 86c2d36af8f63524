/* Cutting a table's lines into cells, and telling what a cell was meant to be. */
#ifndef TABLE_CELLS_H
#define TABLE_CELLS_H

#include "lines.h"

struct dialect {
    char separator;     /* ',', ';', '\t', or ' ' for any run of blanks */
    bool ends_in_name;  /* so that a # or a comma there is part of it */
    bool has_two_cells; /* the second is the rest of the line, blanks and all */
};

/* What is left of a line's cells. */
struct cursor {
    struct text rest;
    char separator;
    bool has_two_cells;
    bool was_quoted; /* the last cell taken */
};

/* Leaves out any separators and comment at the line's end. */
struct cursor cells_of(struct text line, struct dialect dialect);

/* Takes a cell, without its quotes or the blanks around it. */
bool next_cell(struct cursor *cursor, struct text *cell);

size_t count_cells(struct text line, struct dialect dialect);

/* Counted from 0. Empty if the line has no such cell. */
struct text cell_at(struct text line, struct dialect dialect, size_t column);

bool cell_is(struct text cell, const char *word); /* in any case */

/* Whether it has decimal digits alone. */
bool is_natural(struct text cell);

/* Whether it is `value`, written plainly. */
bool cell_equals(struct text cell, size_t value);

/* Whether a cell was meant as a number, though it may be a bad one. */
bool looks_numeric(struct text cell);

/* Whether a cell stands in for a number, as NA and #DIV/0! do. */
bool marks_missing_value(struct text cell);

/* Whether it has so many hex digits at its front that no word would. */
bool looks_like_hash(struct text cell);

#endif
