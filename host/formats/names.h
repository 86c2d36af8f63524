/* A list of names, one to a line: ids, or row numbers. docs/index-files.md has the rules. */
#ifndef NAMES_H
#define NAMES_H

#include "input.h"

struct names {
    const char *source; /* the file's name, for messages */
    size_t count;
    const char **items;
    size_t *lines; /* where each stands, from 1 */
    char *text;    /* which holds them */
};

/* Free them even if this fails. */
bool names_load(struct input *input, struct names *names);
void names_free(struct names *names);

/* Decimal digits, or a whole number as numpy.savetxt and spreadsheets write it: 7.0, 7.000e+00. */
bool parse_row_number(const char *text, uint64_t *row);

#endif
