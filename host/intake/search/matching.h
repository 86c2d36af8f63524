/* Compares a database with its queries or new rows, and converts both to the form that the library
 * takes. Anything ambiguous is refused, with the option that decides it. */
#ifndef MATCHING_H
#define MATCHING_H

#include "collection.h"

/* Whether the search is among vectors. `database` need not be resolved, and may be NULL. */
bool holds_vectors(const struct row_settings *settings, const struct collection *database);

/* Decides whether the rows are bits or vectors, chooses their default metric, and encodes both
 * sides alike. `queries` may be NULL. */
bool resolve_search(const struct row_settings *settings, struct collection *database,
                    struct collection *queries, struct feedback *feedback);

/* Encodes rows that are to be added to a resolved database, which does not change. */
bool resolve_new_rows(const struct row_settings *settings, struct collection *database,
                      struct collection *rows, struct feedback *feedback);

/* Refuses to make an index of an input that has no rows and no length. */
bool check_has_length(const struct row_settings *settings, const struct collection *database,
                      struct feedback *feedback);

#endif
