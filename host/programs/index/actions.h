/* The actions of `bitmill index`. None needs a device. The first operand is the action's name. */
#ifndef INDEX_ACTIONS_H
#define INDEX_ACTIONS_H

#include "options.h"

void create_index(const struct options *options);
void add_to_index(const struct options *options);
void upsert_into_index(const struct options *options);
void describe_index(const struct options *options);

/* Prints how many rows were "removed" or "replaced", and that their bytes remain in the file. */
void note_removal(const char *path, const char *verb, uint64_t rows);

#endif
