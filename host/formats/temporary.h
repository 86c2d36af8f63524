/* Nameless files in TMPDIR, for what a reader must keep and memory may not hold. They vanish when
 * they are closed. A failure is the failure of the input that they serve. */
#ifndef TEMPORARY_H
#define TEMPORARY_H

#include "input.h"

/* A descriptor, or -1. `bytes` are what it is known to need, and must be free in the folder. */
int temporary_open(struct input *input, size_t bytes);

bool temporary_write(struct input *input, int descriptor, const void *from, size_t bytes,
                     size_t position);

/* Gives a pipe a size and lets it be read at any position, by way of a temporary file. */
bool input_make_seekable(struct input *input);

/* The same, but it stops one byte past the `expected` that are left. */
bool input_make_seekable_up_to(struct input *input, size_t expected);

#endif
