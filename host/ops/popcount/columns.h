#ifndef POPCOUNT_COLUMNS_H
#define POPCOUNT_COLUMNS_H

#include "source.h"

/* Counts the set bits in each column. `args` must be validated, and have `column_bits`. */
void count_columns(struct job *job, const struct program *program,
                   const bitmill_popcount_args *args);

#endif
