/* How fast each of a context's devices scans rows. */
#ifndef INDEX_SPEEDS_H
#define INDEX_SPEEDS_H

#include "format.h"

/* Fills in a speed for each device, of which only the ratios count: the caller's weights, or else
 * as measured once for the context. A device with 0 is to get no rows. */
void find_speeds(struct job *job, const struct row_format *format, size_t rows,
                 size_t first_allowance, double speeds[MOST_DEVICES]);

#endif
