/* Looks up rows by id, and ids by row number. */
#ifndef INDEX_LOOKUP_H
#define INDEX_LOOKUP_H

#include "index.h"

struct row_list {
    uint64_t *rows; /* for the caller to free */
    size_t count, room;
};

/* The live rows that have any of the block's ids, each once. */
struct row_list rows_with_ids_of(const bitmill_index *index, const struct row_block *block,
                                 bitmill_error *error);

#endif
