/* The .safetensors format: the length of a header, that header in JSON, and then the tensors. */
#ifndef SAFETENSORS_H
#define SAFETENSORS_H

#include "layout.h"

/* Enough for about 60,000 tensors. In the worst case, the parsed header takes 80 times as much. */
#define SAFETENSORS_LONGEST_HEADER (8 * MIB)

/* Leaves the input at the data of the tensor `name`, or of the only tensor if `name` is NULL. */
bool safetensors_find(struct input *input, const char *name, struct layout *layout);

#endif
