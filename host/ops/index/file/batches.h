/* A caller's rows in host memory, on their way into a file. */
#ifndef FILE_BATCHES_H
#define FILE_BATCHES_H

#include "appender.h"

/* The batches that have rows, checked, with no offsets and no defaults. */
struct batches {
    bitmill_rows *items;
    size_t count, rows;
    bool has_ids;
};

/* `first`, and then those that are `given`. Free the items even if this fails. */
bool admit_batches(struct batches *batches, bitmill_rows first, const bitmill_rows *const *given,
                   size_t count, const struct row_format *format, struct job *job);

/* As one record, with the next numbers. One-bit codes take their centre from these rows if the file
 * lacks one. */
void append_batches(struct appender *appender, const struct batches *batches, bool lacks_centre);

#endif
