/* Writes an array piece by piece. Errors stay in the stream or in `fault`, for its owner to find.
 */
#ifndef WRITER_H
#define WRITER_H

#include "array.h"

#include <stdio.h>

/* Why an array does not fit its format, as 0.5 does not fit .ivecs; or empty. */
struct writer_fault {
    char text[192];
};

struct writer {
    FILE *file;
    enum writer_format {
        AS_TEXT,
        AS_NPY,
        AS_RAW,
        AS_VECS, /* .fvecs and the like */
        AS_BIN   /* .fbin and the like */
    } format;
    char separator;
    bool hexadecimal;
    struct element_type type;
    struct shape shape;
    size_t written;
    struct element_type stored; /* AS_VECS and AS_BIN have a type of their own */
    struct writer_fault *fault;
};

/* The format for this path, which may be NULL. */
enum writer_format writer_format_for(const char *path);

/* The path's extension picks the format: .npy, .bin or .raw, one of vector_files.h, .csv, .tsv,
 * else text with spaces. The path may be NULL. The final length of a 1-D array may differ from
 * `shape`. */
struct writer writer_start(FILE *file, const char *path, struct element_type type,
                           const struct shape *shape, struct writer_fault *fault);
void writer_append(struct writer *writer, const void *elements, size_t count);
void writer_finish(struct writer *writer);

#endif
