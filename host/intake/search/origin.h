/* What an index file remembers of the file that it was made of, so that queries and new rows are
 * read as against that file. It is the index's metadata; docs/index-files.md has its form. */
#ifndef ORIGIN_H
#define ORIGIN_H

#include "collection.h"

struct origin {
    char text[512];
};

struct origin origin_of(const struct collection *database);

/* Settles a collection that has only its name and its index, or that index's file. */
void recall_origin(struct collection *index, const bitmill_index_info *info);

/* An index file as a settled database. As in read_collection, free it even after giving up. */
void read_index_file(const char *path, bool skip_checksum, struct collection *index);

#endif
