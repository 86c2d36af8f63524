/* Text tables of numbers, as programs, spreadsheets and people write them. docs/files.md has the
 * rules. */
#ifndef TABLE_H
#define TABLE_H

#include "array.h"
#include "input.h"

/* What the user said about a table. Zero leaves it to be worked out from the cells. */
struct table_hints {
    char decimal_mark; /* '.' or ',' */
    enum header_hint {
        HEADER_UNSAID,
        HEADER_PRESENT,
        HEADER_ABSENT
    } header;
};

/* Gives a 2-D array: int64 or uint64 if every cell is an integer that fits, otherwise float64. */
bool table_load(struct input *input, struct table_hints hints, struct array *array);

#endif
