/* NumPy's .npz archives: zip files of .npy files. */
#ifndef NPZ_H
#define NPZ_H

#include "input.h"

/* Makes the input return the .npy file of the array `name`, or of the only array if `name` is NULL.
 * The checksum is verified when the member has been read to its end. */
bool npz_enter(struct input *input, const char *name);

#endif
