/* What the runtime's own files share about a job's chain of commands. Plans need none of it. */
#ifndef CHAIN_H
#define CHAIN_H

#include "job.h"

/* job_follow for a copy, which is no pass and is not timed as one. */
void job_extend(struct job *job, cl_event event);

/* Starts an empty chain with a command that does nothing but follow the caller's. */
void job_mark_start(struct job *job);

/* Makes `job->last` stand for all commands so far, with a marker if the latest made no event. */
void job_mark_end(struct job *job);

/* Waits for one command of this queue, even after a failure. */
bool job_wait_for(struct job *job, cl_command_queue queue, cl_event event);

/* If the caller wants a report, waits for the passes so far and adds their time to it. */
void job_time_passes(struct job *job);

/* Starts the passes so far, and waits for those from before the last such call. So the host works
 * at most one step ahead of the device. */
bool job_run_ahead(struct job *job);

/* Comes before the host reads an operand itself: the caller's own commands may still write it. */
bool job_reach_host(struct job *job);

/* Whether job_upload copies so many bytes beside the chain, and not in it. */
bool job_uploads_beside(const struct job *job, size_t bytes);

/* Waits for the ring's oldest copy, and moves a read's bytes on to their destination. */
void job_retire_copy(struct job *job, struct ring *ring);

/* The same for all of its copies. The ring may be NULL. */
void job_retire_copies(struct job *job, struct ring *ring);

void job_return_rings(struct job *job);

/* The fraction of the whole call that is done, once `done` of `total` in the current share are. */
double job_fraction(const struct job *job, size_t done, size_t total);

/* Calls the caller's progress callback, which must be set. False if that cancels the job. */
bool job_tell_progress(struct job *job, double fraction);

#endif
