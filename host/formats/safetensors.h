/* The .safetensors format: the length of a header, that header in JSON, and then the tensors. */
#ifndef SAFETENSORS_H
#define SAFETENSORS_H

#include "layout.h"

/* Room for some 60,000 tensors. Parsed, the worst header takes 80 times as much. */
#define SAFETENSORS_LONGEST_HEADER (8 * MIB)

/* Reads up to the data of the tensor `name`, or of the only one if that is NULL. */
bool safetensors_find(struct input *input, const char *name, struct layout *layout);

#endif
