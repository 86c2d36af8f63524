/* Copies between the host and the device, for memory that is no operand. Each takes its place in
 * the job's chain of commands, and makes the job block at its end. */
#ifndef TRANSFER_H
#define TRANSFER_H

#include "job.h"

/* Writes after the commands so far, without waiting for them. `from` may be reused on return. */
void job_send(struct job *job, struct view to, const void *from, size_t bytes);

/* The same for a large array, into a buffer that no unfinished command of the job uses. The copy
 * overlaps the kernels that are already enqueued, and later commands wait for it. */
void job_upload(struct job *job, struct view to, const void *from, size_t bytes);

/* Reads after the commands so far. The bytes are there after the next job_wait, or a job_await of a
 * later fence, so several reads cost one wait. Even if the job fails, `to` must last until then. */
void job_receive_later(struct job *job, struct view from, void *to, size_t bytes);

/* job_receive_later and job_wait. */
void job_receive(struct job *job, struct view from, void *to, size_t bytes);

/* Copies within the device, after the commands so far. The job need not block for this one. */
void job_copy(struct job *job, struct view to, struct view from, size_t bytes);

/* job_upload and job_receive_later for rows that are `rows.pitch` apart on the host and side by
 * side on the device. */
void job_upload_rows(struct job *job, struct view to, const void *from, struct region rows);
void job_receive_rows(struct job *job, struct view from, void *to, struct region rows);

#endif
