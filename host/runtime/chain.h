/* A job's chain is its OpenCL commands, each of which waits for the one before. These functions are
 * for the runtime's own files. Operations use job.h. */
#ifndef CHAIN_H
#define CHAIN_H

#include "job.h"

/* Like job_follow, but for a copy, whose time does not count as kernel time. */
void job_extend(struct job *job, cl_event event);

/* If the chain is empty, starts it with a marker that waits for the caller's wait list. */
void job_mark_start(struct job *job);

/* Makes `job->last` an event that completes after all commands so far. That takes a marker if the
 * latest command made no event. */
void job_mark_end(struct job *job);

/* Waits for one command of this queue, even after a failure. */
bool job_wait_for(struct job *job, cl_command_queue queue, cl_event event);

/* If the caller wants a report, waits for the launches so far and adds their time to the report. */
void job_time_passes(struct job *job);

/* Flushes the launches so far, and waits for those from before the previous call of this function.
 * So the host works at most one step ahead of the device. */
bool job_run_ahead(struct job *job);

/* Waits for the caller's own commands, which may still write an operand. Call it before the host
 * reads an operand. */
bool job_reach_host(struct job *job);

/* Whether job_upload copies this many bytes on a separate queue, while the job's kernels run. */
bool job_uploads_beside(const struct job *job, size_t bytes);

/* Waits for the ring's oldest copy. For a read, it then copies the bytes to their destination. */
void job_retire_copy(struct job *job, struct ring *ring);

/* The same for all of the ring's copies. The ring may be NULL. */
void job_retire_copies(struct job *job, struct ring *ring);

void job_return_rings(struct job *job);

/* The fraction of the whole call that is done when the current phase has done `done` of `total`. */
double job_fraction(const struct job *job, size_t done, size_t total);

/* Calls the caller's progress callback, which must be set. False if that cancels the job. */
bool job_tell_progress(struct job *job, double fraction);

#endif
