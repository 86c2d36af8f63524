/* What an open file is, and whether reading it went well. */
#ifndef FILE_KINDS_H
#define FILE_KINDS_H

#include "input.h"

/* Gives up if reading failed, and passes on the reader's note. */
void check_input(struct input *input);

/* By its first bytes, or by a name that claims so. */
bool is_npy(const struct input *input);
bool is_fps(const struct input *input);

#endif
