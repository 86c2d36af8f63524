/* What `bitmill index` can do. None of it needs a device. The first operand is the action's name.
 */
#ifndef INDEX_ACTIONS_H
#define INDEX_ACTIONS_H

#include "options.h"

void create_index(const struct options *options);
void add_to_index(const struct options *options);
void upsert_into_index(const struct options *options);
void describe_index(const struct options *options);

/* Says how many rows were "removed" or "replaced", and that this does not erase them. */
void note_removal(const char *path, const char *verb, uint64_t rows);

#endif
