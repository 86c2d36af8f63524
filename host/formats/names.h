/* Reads a list of ids or row numbers, which this code calls names. The list has one on each line,
 * or is a column of a table. */
#ifndef NAMES_H
#define NAMES_H

#include "table.h"

/* How to read the list. A field that is zero is unspecified. */
struct names_request {
    const char *column; /* a header's name, or a number from 1 */
    enum header_hint header;
    bool are_ids; /* the names are assigned to rows in order, so their count must match */
    size_t rows;  /* the number of rows, if `are_ids` */
};

struct names {
    const char *source; /* the file's name, for messages */
    size_t count;
    const char **items;
    size_t *lines; /* the line number of each name, from 1 */
    char *text;    /* the storage that `items` points into */
};

/* Free the names even if this fails. */
bool names_load(struct input *input, struct names_request request, struct names *names);
void names_free(struct names *names);

/* Decimal digits, or a whole number as numpy.savetxt and spreadsheets write it: 7.0, 7.000e+00. */
bool parse_row_number(const char *text, uint64_t *row);

#endif
