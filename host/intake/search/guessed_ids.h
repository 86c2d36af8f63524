/* Checks the ids of a table whose id column was guessed, before an index stores them.
 *
 * An upsert or a removal deletes every row that has an id. If the guess was a column such as
 * tenant_id, it would delete other documents. So an index takes guessed ids only when it is
 * created, and only if they are unique. _frames.py applies the same rule to data frames. */
#ifndef GUESSED_IDS_H
#define GUESSED_IDS_H

#include "collection.h"

/* For all the files of a new index. */
bool check_first_ids(const struct collection *files, size_t count, struct feedback *feedback);

/* For the rows of an add or an upsert. */
bool check_added_ids(const struct collection *file, struct feedback *feedback);

#endif
