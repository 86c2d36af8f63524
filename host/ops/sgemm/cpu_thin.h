/* SGEMM on CPUs where one side is short: which kernel suits it, and how cl/sgemm/cpu_thin.cl is
 * launched. */
#ifndef SGEMM_CPU_THIN_H
#define SGEMM_CPU_THIN_H

#include "problem.h"

bool is_few_dot_products(const struct device *device, const void *problem);
bool is_too_thin_to_pack(const struct device *device, const void *problem);
void enqueue_cpu_thin(struct job *job, const struct program *program, const void *problem);

#endif
