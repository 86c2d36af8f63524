/* A table's numbers as they are read, in the narrowest of three types that holds them all. */
#ifndef TABLE_NUMBERS_H
#define TABLE_NUMBERS_H

#include "array.h"
#include "marks.h"
#include "store.h"

enum {
    LONGEST_NUMBER = 400 /* characters */
};

/* Starts out zero, but for the first three fields. */
struct numbers {
    enum number_type {
        ALL_BITS, /* a byte each */
        ALL_INTEGERS,
        REALS
    } type;
    char decimal_mark; /* 0 while either will do */
    bool takes_truths; /* True and False */
    struct store values;
    size_t count;
    size_t bare_integers; /* cells without a point, a comma or an exponent */
    bool any_negative, any_above_int64;
    struct marks marks;
};

/* False if the cell is no number, which is for the caller to report, or if the input failed. */
bool numbers_add(struct numbers *numbers, struct text cell, size_t line, struct input *input);

/* A short cut for a line of `width` integers as programs print them, between single separators.
 * False, with nothing added, for any other line. */
bool numbers_add_integers(struct numbers *numbers, const struct text *line, char separator,
                          size_t width, struct input *input);

struct element_type numbers_type(const struct numbers *numbers);

/* With either decimal mark. */
bool is_number(struct text cell);

bool is_truth(struct text cell);

#endif
