/* Gzip files, unpacked as they are read. */
#ifndef GZIP_H
#define GZIP_H

#include "input.h"

#define GZIP_MAGIC "\x1F\x8B\x08"

/* Makes the input return the unpacked bytes of all members. Call it before any read. */
bool gzip_unpack(struct input *input);

#endif
