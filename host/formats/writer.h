/* Writes an array piece by piece. Errors stay in the stream, for its owner to find. */
#ifndef WRITER_H
#define WRITER_H

#include "array.h"

#include <stdio.h>

struct writer {
    FILE *file;
    enum writer_format {
        AS_TEXT,
        AS_NPY,
        AS_RAW
    } format;
    char separator;
    bool hexadecimal;
    struct element_type type;
    struct shape shape;
    size_t written;
};

/* The path's extension picks the format: .npy, .bin or .raw, .csv, .tsv, else text with spaces.
 * It may be NULL. A 1-D array may end up at another length than `shape` says. */
struct writer writer_start(FILE *file, const char *path, struct element_type type,
                           const struct shape *shape);
void writer_append(struct writer *writer, const void *elements, size_t count);
void writer_finish(struct writer *writer);

#endif
