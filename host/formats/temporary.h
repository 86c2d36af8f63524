/* Unnamed files in TMPDIR, for data that may not fit in memory. Closing one deletes it. Errors are
 * recorded on the input that the file is for. */
#ifndef TEMPORARY_H
#define TEMPORARY_H

#include "input.h"

/* Returns a descriptor, or -1. The folder must have at least `bytes` free. */
int temporary_open(struct input *input, size_t bytes);

bool temporary_write(struct input *input, int descriptor, const void *from, size_t bytes,
                     size_t position);

/* Gives a pipe a size and lets it be read at any position, by way of a temporary file. */
bool input_make_seekable(struct input *input);

/* As input_make_seekable, but it copies at most `expected` + 1 bytes, enough to detect extra
 * data. */
bool input_make_seekable_up_to(struct input *input, size_t expected);

#endif
