/* NumPy's .npz archives: zip files of .npy files. */
#ifndef NPZ_H
#define NPZ_H

#include "input.h"

/* From now on the input gives the .npy file of the array `name`, or of the only one if that is
 * NULL. Its checksum is checked once it is read to the end. */
bool npz_enter(struct input *input, const char *name);

#endif
