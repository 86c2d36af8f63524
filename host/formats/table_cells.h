/* Cutting a table's text into lines and cells. */
#ifndef TABLE_CELLS_H
#define TABLE_CELLS_H

#include "basics.h"

/* What is left of a text, or of a line. */
struct text {
    const char *at, *end;
};

struct lines {
    struct text rest;
    size_t number; /* of the line last taken, from 1 */
};

/* Takes the next line that is not blank, a comment, or separators alone. */
bool next_line(struct lines *lines, struct text *line);

/* ',', ';', '\t', or ' ' for any run of blanks. */
char find_separator(struct lines lines);

enum {
    LONGEST_CELL = 400
};

struct cell {
    char text[LONGEST_CELL + 2]; /* without quotes or surrounding blanks; a longer one is cut */
    size_t length;
};

/* Takes the next cell. Separators and a comment at the end of the line make no cells. */
bool next_cell(struct text *line, char separator, struct cell *cell);

/* Whether a cell was meant as a number, though it may be a bad one. */
bool looks_numeric(const char *text);

#endif
