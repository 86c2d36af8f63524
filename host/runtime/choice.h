/* Choosing a variant: pure functions of a device's capabilities and a problem. */
#ifndef CHOICE_H
#define CHOICE_H

#include "device.h"
#include "variants.h"

/* Whether the device has what the variant needs. Records the reason if not. */
bool device_supports(const struct device *device, const struct variant *variant,
                     bitmill_error *error);

unsigned group_on(const struct device *device, const struct variant *variant);

/* The first variant below `after` (NULL for the top of the table) that suits the problem, or
 * NULL. */
const struct variant *choose_variant(const struct operation *operation, const struct device *device,
                                     const void *problem, const struct variant *after);

/* The variant of this name if it can run the problem; otherwise NULL, with the reason. */
const struct variant *named_variant(const struct operation *operation, const struct device *device,
                                    const void *problem, const char *name, bitmill_error *error);

#endif
