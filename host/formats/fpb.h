/* chemfp's FPB format: FPS's header, fingerprints and ids, as binary chunks. */
#ifndef FPB_H
#define FPB_H

#include "array.h"
#include "fps.h"

#define FPB_MAGIC "FPB1\r\n" /* and two NUL bytes */
#define FPB_LONGEST_METADATA MIB

/* The rows go to `rows`, in the file's order, and may be mapped. The header and the ids go to
 * `fingerprints`. Free both even if this fails. */
bool fpb_load(struct input *input, struct fingerprints *fingerprints, struct array *rows);

#endif
