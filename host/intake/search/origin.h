/* An index's origin is the form of the input that it was made from. It is stored as the index's
 * metadata, so that queries and new rows are read as they would be against that input.
 * docs/index-files.md has the format. */
#ifndef ORIGIN_H
#define ORIGIN_H

#include "collection.h"

/* The metadata for a resolved database, for the caller to free. NULL on failure. */
char *origin_of(const struct collection *database, struct feedback *feedback);

/* Fills a collection from an index's description. The collection must already have its name, and
 * its index or index file. */
bool recall_origin(struct collection *index, const bitmill_index_info *info,
                   struct feedback *feedback);

/* An index file as a resolved database. `call` may be NULL. */
bool read_index_file(const char *path, bool skip_checksum, const bitmill_call *call,
                     struct collection *index, struct feedback *feedback);

#endif
