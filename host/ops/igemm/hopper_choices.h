/* Which of Hopper's variants is fastest for a problem. They differ in the width of their tiles,
 * and in the forms in which they read the factors. Each function is a variant's `suits`. */
#ifndef IGEMM_HOPPER_CHOICES_H
#define IGEMM_HOPPER_CHOICES_H

#include "choices.h"

enum {
    FEW_WIDENED_PLANES = 4 /* this many fit in a nibble, which halves the work of widening */
};

bool suits_thin_mma(const struct device *device, const void *problem);
bool suits_flat_wgmma(const struct device *device, const void *problem);
bool suits_widening_64(const struct device *device, const void *problem);
bool suits_widening_128(const struct device *device, const void *problem);
bool suits_widening_256(const struct device *device, const void *problem);
bool suits_wgmma_64(const struct device *device, const void *problem);
bool suits_wgmma_128(const struct device *device, const void *problem);

#endif
