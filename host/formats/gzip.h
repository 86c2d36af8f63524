/* Gzip files, unpacked as they are read. */
#ifndef GZIP_H
#define GZIP_H

#include "input.h"

#define GZIP_MAGIC "\x1F\x8B\x08"

/* From now on the input gives the unpacked bytes of all members. Nothing may have been read. */
bool gzip_unpack(struct input *input);

#endif
