/* Reports as aligned text. */
#ifndef TABLES_H
#define TABLES_H

#include "report.h"

/* A line for each variant, and one for each of its first few failures. */
void print_check_table(FILE *file, const struct report *report);

/* A line for each result, with a bar for its share of the ceiling. */
void print_rate_table(FILE *file, const struct report *report);

#endif
