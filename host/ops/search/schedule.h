/* The schedule of a pass: in which order it visits a shard's segments, which of their tiles each
 * round scans, and when the thresholds are updated. plan.h has the arithmetic. */
#ifndef SEARCH_SCHEDULE_H
#define SEARCH_SCHEDULE_H

#include "methods/method.h"

/* Enqueues the whole pass. Its states on the host are up to date after the job's next wait. */
void enqueue_pass(struct job *job, const struct request *request, const struct method *method,
                  struct pass *pass);

#endif
