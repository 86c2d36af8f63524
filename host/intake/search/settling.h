/* Settles how the rows of a search are read, from the options and the rows themselves. */
#ifndef SETTLING_H
#define SETTLING_H

#include "collection.h"

/* Decides whether the rows are bits or vectors, and their usual metric, and encodes both sides
 * alike. Without queries, `queries` is `database`. */
void settle_database(const struct options *options, struct collection *database,
                     struct collection *queries);

/* Encodes rows that are to join a settled database. */
void settle_new_rows(const struct options *options, const struct collection *database,
                     struct collection *rows);

#endif
