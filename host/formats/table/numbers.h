/* Parses a table's numbers, and keeps them in the narrowest of three types that holds them. */
#ifndef TABLE_NUMBERS_H
#define TABLE_NUMBERS_H

#include "array.h"
#include "lines.h"
#include "store.h"

enum {
    LONGEST_NUMBER = 400 /* characters */
};

struct number {
    bool is_integer, is_negative;
    bool is_bare;  /* written in decimal digits alone */
    char mark;     /* its point or comma, or 0 */
    uint64_t bits; /* of an integer, in two's complement */
    double real;
};

/* Parses a cell as a number, with either decimal mark. */
bool parse_number(struct text cell, struct number *number);

/* Takes the next of a list's elements, which commas or white space separate. */
bool next_element(struct text *elements, struct text *element);

/* A cell that shows a decimal mark. It is certain unless it is like 1.234, which may be thousands.
 */
struct marked_cell {
    size_t line; /* 0 if there is none */
    struct excerpt text;
    bool is_certain;
};

/* Set the first four fields, and zero the others. */
struct numbers {
    struct lines *lines;
    enum number_type {
        ALL_BITS, /* a byte each */
        ALL_INTEGERS,
        REALS
    } type;
    char decimal_mark;     /* 0 if either mark is allowed */
    bool accepts_booleans; /* True and False */
    struct store values;
    size_t count;
    bool any_negative, any_above_int64, any_unmarked;
    struct marked_cell point, comma;
};

/* Returns false if the input failed, or if the cell is not a number, which the caller reports. */
bool numbers_add(struct numbers *numbers, struct text cell);

/* The fast path: takes up to `most` plainly written numbers, between single separators, from the
 * start of `rest`. Returns how many. At the end of the line, rest->at becomes NULL. */
size_t numbers_add_plain(struct numbers *numbers, struct text *rest, char separator, size_t most);

/* Moves the values to `array`, even after a failure. The input fails if the mark in the cells could
 * be a thousands separator. */
bool numbers_finish(struct numbers *numbers, char separator, size_t rows, struct array *array);

#endif
