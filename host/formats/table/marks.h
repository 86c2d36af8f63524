/* Working out from a table's cells whether its decimal mark is the point or the comma. */
#ifndef TABLE_MARKS_H
#define TABLE_MARKS_H

#include "cells.h"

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

/* A cell that has this mark. The input fails if an earlier one had the other. */
bool observe_mark(struct marks *marks, struct text cell, char mark, size_t line,
                  struct input *input);

/* The input fails if the cells leave it open what their marks mean. */
bool check_marks(const struct marks *marks, char separator, struct input *input);

#endif
