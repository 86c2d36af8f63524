/* Reads the array in a file of any format for which `holds_array` is true. */
#ifndef ARRAY_FILE_H
#define ARRAY_FILE_H

#include "array_reader.h"
#include "format.h"

/* Which array to read, and its limits. */
struct array_request {
    const char *name;   /* in an archive; NULL for its only array */
    size_t bits;        /* in a row of raw bytes; 0 if the user did not give it */
    size_t longest_row; /* a matrix with more columns is refused before its data is read */
};

/* Opens an array to be read in pieces. The format must be .npy, an archive, or one like .fbin. */
bool array_file_open(struct array_reader *reader, struct input *input, enum file_format format,
                     const char *name);

/* Free the array even if this fails. */
bool array_file_load(struct input *input, enum file_format format, struct array_request request,
                     struct array *array);

#endif
