/* Arrays whose numbers are searched as numbers. */
#ifndef VECTORS_H
#define VECTORS_H

#include "collection.h"

struct element_type type_of_element(bitmill_element element);

/* Gives `side` its `data`: where it lies if the library takes its type, and else as float32. The
 * side is the database itself, its queries, or rows that are to be stored in it. Stored rows must
 * have the database's element type, or become float32 if that is the type.
 *
 * Under l2, the first rows of a database may get an offset (offset.h). It is then subtracted from
 * every side, whatever its type. */
bool take_as_vectors(const struct collection *database, struct collection *side, bool is_stored,
                     struct feedback *feedback);

/* The library refuses values that are not finite or too large, but cannot name their file. After
 * such a refusal, this finds the value again and fails. */
bool check_values(const struct collection *side, bitmill_metric metric, struct feedback *feedback);

#endif
