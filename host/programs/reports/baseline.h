/* Holding a benchmark run against an earlier one's JSON. A bad baseline ends the program. */
#ifndef BASELINE_H
#define BASELINE_H

#include "json.h"

json_t *baseline_load(const char *path);

void baseline_require_device(const json_t *baseline, const char *path,
                             const bitmill_device_info *device);

/* Marks each result that the baseline timed, and adds those of its results that are in scope but
 * absent. These refer to the baseline, which must outlive the report. */
void baseline_compare(const json_t *baseline, double tolerance,
                      bool (*is_in_scope)(const void *user, const char *operation),
                      const void *user, struct report *report);

#endif
