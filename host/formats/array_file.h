/* The array in a file of any format that `holds_array`. */
#ifndef ARRAY_FILE_H
#define ARRAY_FILE_H

#include "array_reader.h"
#include "format.h"

/* What the user and the command say about it. */
struct array_request {
    const char *name;   /* in an archive; NULL for its only array */
    size_t bits;        /* in a row of raw bytes; 0 if that was not said */
    size_t longest_row; /* a matrix with more columns is refused before its data is read */
};

/* To read it in pieces. The format is .npy, an archive's, or one like .fbin. */
bool array_file_open(struct array_reader *reader, struct input *input, enum file_format format,
                     const char *name);

/* Free the array even if this fails. */
bool array_file_load(struct input *input, enum file_format format, struct array_request request,
                     struct array *array);

#endif
