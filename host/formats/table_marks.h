/* Working out from a table's cells whether its decimal mark is the point or the comma. */
#ifndef TABLE_MARKS_H
#define TABLE_MARKS_H

#include "input.h"
#include "table_cells.h"

/* Text that shows which mark is in use, or that might. */
struct witness {
    size_t line; /* 0 if there is none */
    struct excerpt text;
    bool certain;
};

/* Starts out zero. */
struct marks {
    struct witness point, comma;
    struct witness lone_fraction; /* a line such as 1,5 */
    bool any_other_line;          /* some line is not of that form */
    bool any_unmarked;            /* some cell has neither point nor comma */
};

void observe_line(struct marks *marks, struct text line, size_t number);
void observe_cell(struct marks *marks, const struct cell *cell, size_t line);

/* '.' or ',', or 0 after failing the input because the cells leave it open. */
char settle_decimal_mark(struct input *input, const struct marks *marks, char separator);

#endif
