/* What an index remembers of the file that it was made of, so that queries and new rows are read as
 * against that file. This is the index's metadata; docs/index-files.md has its form. */
#ifndef ORIGIN_H
#define ORIGIN_H

#include "collection.h"

/* The metadata for a resolved database, for the caller to free. NULL on failure. */
char *origin_of(const struct collection *database, struct feedback *feedback);

/* Resolves a collection that has only its name and its index, or that index's file. */
bool recall_origin(struct collection *index, const bitmill_index_info *info,
                   struct feedback *feedback);

/* An index file as a resolved database. `call` may be NULL. */
bool read_index_file(const char *path, bool skip_checksum, const bitmill_call *call,
                     struct collection *index, struct feedback *feedback);

#endif
