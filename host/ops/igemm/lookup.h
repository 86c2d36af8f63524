/* Integer products by table lookup on CPUs (cl/igemm/cpu_lookup.cl): when it is fastest, which
 * factor becomes the tables, and the launch plan. */
#ifndef IGEMM_LOOKUP_H
#define IGEMM_LOOKUP_H

#include "problem.h"

extern const char *const lookup_flavors[];
unsigned lookup_flavor(const struct device *device, const void *problem);
const char *refuse_without_planes(const struct device *device, const void *problem);
bool is_faster_by_lookup(const struct device *device, const void *problem);
void enqueue_lookup(struct job *job, const struct program *program, const void *problem);

#endif
