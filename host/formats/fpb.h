/* chemfp's FPB format: FPS's header, fingerprints and ids, as binary chunks. */
#ifndef FPB_H
#define FPB_H

#include "array.h"
#include "fps.h"

#define FPB_MAGIC "FPB1\r\n" /* and two NUL bytes */
#define FPB_LONGEST_METADATA MIB

/* The rows go to `rows`, which may be mapped, and all else to `fingerprints`. They keep the file's
 * order. Free both even if this fails. */
bool fpb_load(struct input *input, struct fingerprints *fingerprints, struct array *rows);

#endif
