/* Compares a benchmark run with the JSON of an earlier run. A bad baseline ends the program. */
#ifndef BASELINE_H
#define BASELINE_H

#include "json.h"

json_t *baseline_load(const char *path);

void baseline_require_device(const json_t *baseline, const char *path,
                             const bitmill_device_info *device);

/* The current run, which is compared with the baseline. */
struct rerun {
    double tolerance; /* the slowdown that passes, as a fraction */
    bool (*is_in_scope)(void *user, const char *operation);
    struct outcome (*run_again)(void *user, const struct result *result);
    void *user;
};

/* Marks each result that the baseline timed, and adds a missing result for each baseline entry that
 * is in scope but did not run. Those point into the baseline, which must outlive the report. A
 * result that looks slower is timed again until that is certain, and keeps its best timing. */
void baseline_compare(const json_t *baseline, const struct rerun *rerun, struct report *report);

#endif
