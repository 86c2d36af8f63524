/* Holding a benchmark run against an earlier one's JSON. A bad baseline ends the program. */
#ifndef BASELINE_H
#define BASELINE_H

#include "json.h"

json_t *baseline_load(const char *path);

void baseline_require_device(const json_t *baseline, const char *path,
                             const bitmill_device_info *device);

/* The run that is held against a baseline. */
struct rerun {
    double tolerance; /* the slowdown that passes, as a fraction */
    bool (*is_in_scope)(void *user, const char *operation);
    struct outcome (*run_again)(void *user, const struct result *result);
    void *user;
};

/* Marks each result that the baseline timed, and adds those of its results that are in scope but
 * absent. These refer to the baseline, which must outlive the report. A result that looks slower is
 * timed again until it can be judged, and keeps its best timing. */
void baseline_compare(const json_t *baseline, const struct rerun *rerun, struct report *report);

#endif
