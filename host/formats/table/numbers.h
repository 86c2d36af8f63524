/* Parsing a table's numbers, and keeping them in the narrowest of three types that holds them. */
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

/* With either decimal mark. */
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

/* Starts out zero, but for the first four fields. */
struct numbers {
    struct lines *lines;
    enum number_type {
        ALL_BITS, /* a byte each */
        ALL_INTEGERS,
        REALS
    } type;
    char decimal_mark; /* 0 while either will do */
    bool takes_truths; /* True and False */
    struct store values;
    size_t count;
    bool any_negative, any_above_int64, any_unmarked;
    struct marked_cell point, comma;
};

/* False if the cell is no number, which is for the caller to report, or if the input failed. */
bool numbers_add(struct numbers *numbers, struct text cell);

/* The fast path: takes up to `most` numbers from the start of `rest` while they are as programs
 * print them, between single separators. Returns how many. At the end, `rest` starts at NULL. */
size_t numbers_add_plain(struct numbers *numbers, struct text *rest, char separator, size_t most);

/* Gives the values to `array`, even after a failure. The input fails if the cells leave it open
 * whether their mark is a decimal one. */
bool numbers_finish(struct numbers *numbers, char separator, size_t rows, struct array *array);

#endif
