/* Cutting a table's text into lines and cells. */
#ifndef TABLE_CELLS_H
#define TABLE_CELLS_H

#include "input.h"

/* What is left of a text, or of a line. */
struct text {
    const char *at, *end;
};

static inline struct excerpt excerpt_of_text(struct text text) {
    return excerpt_of(text.at, (size_t)(text.end - text.at));
}

struct lines {
    struct text rest;
    size_t number;    /* of the line last taken, from 1 */
    size_t empty_row; /* a line of separators alone that was passed on the way there, or 0 */
};

/* Takes the next line that has cells, less any separators and comment at its end. */
bool next_line(struct lines *lines, struct text *line);

/* ',', ';', '\t', or ' ' for any run of blanks. */
char find_separator(struct lines lines, char decimal_mark);

enum {
    LONGEST_CELL = 400
};

struct cell {
    char text[LONGEST_CELL + 2]; /* without quotes or surrounding blanks; a longer one is cut */
    size_t length;
};

bool next_cell(struct text *line, char separator, struct cell *cell);

/* Whether a cell was meant as a number, though it may be a bad one. */
bool looks_numeric(const char *text);

/* Whether a cell stands in for a number, as NA and #DIV/0! do. */
bool marks_missing_value(const char *text);

#endif
