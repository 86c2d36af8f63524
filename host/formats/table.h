/* Text tables of numbers, as programs, spreadsheets and people write them. docs/files.md has the
 * rules. */
#ifndef TABLE_H
#define TABLE_H

#include "array.h"
#include "input.h"

/* Gives a 2-D array: int64 or uint64 if every cell is an integer that fits, otherwise float64.
 * `decimal_mark` is '.', ',', or 0 to work it out from the cells. */
bool table_load(struct input *input, char decimal_mark, struct array *array);

#endif
