/* A list of names: ids, or row numbers. It has one to a line, or is a column of a table.
 * docs/index-files.md has the rules. */
#ifndef NAMES_H
#define NAMES_H

#include "table.h"

/* Zero says nothing. */
struct names_request {
    const char *column; /* a header's name, or a number from 1 */
    enum header_hint header;
    bool are_ids; /* the names go to rows by their order, so none may be added or lost */
    size_t rows;  /* how many there are of those */
};

struct names {
    const char *source; /* the file's name, for messages */
    size_t count;
    const char **items;
    size_t *lines; /* where each stands, from 1 */
    char *text;    /* which holds them */
};

/* Free them even if this fails. */
bool names_load(struct input *input, struct names_request request, struct names *names);
void names_free(struct names *names);

/* Decimal digits, or a whole number as numpy.savetxt and spreadsheets write it: 7.0, 7.000e+00. */
bool parse_row_number(const char *text, uint64_t *row);

#endif
