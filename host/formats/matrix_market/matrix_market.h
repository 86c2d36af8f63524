/* NIST's Matrix Market format, dense ("array") and sparse ("coordinate"). */
#ifndef MATRIX_MARKET_H
#define MATRIX_MARKET_H

#include "array.h"
#include "input.h"

/* A few lines can describe a matrix of any size, so its dense form has a limit. */
#define MATRIX_MARKET_MOST_BYTES (2 * GIB)

/* Gives a dense matrix: float64, int64, uint64, or bool for a pattern. Free it even if this fails.
 */
bool matrix_market_load(struct input *input, size_t longest_row, struct array *array);

#endif
