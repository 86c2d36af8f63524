/* Prepares arrays that are searched as vectors, not as bits. */
#ifndef VECTORS_H
#define VECTORS_H

#include "collection.h"

struct element_type type_of_element(bitmill_element element);

/* Sets the `data` of `side`: in place if the library takes its type, and otherwise converted to
 * float32. `side` is the database itself, its queries, or new rows (`is_stored`). New rows must
 * have the database's element type, unless that type is float32.
 *
 * Under l2, the first rows of a database may get an offset (offset.h). The offset is then
 * subtracted from every side, whatever its type. */
bool take_as_vectors(const struct collection *database, struct collection *side, bool is_stored,
                     struct feedback *feedback);

/* The library refuses values that are not finite or too large, but cannot name their file. After
 * such a refusal, this finds the value again and fails. */
bool check_values(const struct collection *side, bitmill_metric metric, struct feedback *feedback);

#endif
