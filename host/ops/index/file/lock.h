/* Opening an index file, and the lock by which its writers take turns. It is flock(2) on the file
 * itself, which the system lets go of if its holder is killed. */
#ifndef FILE_LOCK_H
#define FILE_LOCK_H

#include "file_job.h"

/* The job's file, which must be a regular one. -1 on failure. */
int open_regular_file(struct file_job *work, int access);

/* `kind` is LOCK_SH or LOCK_EX. The caller of the job can cancel the wait. */
bool wait_for_lock(struct file_job *work, int descriptor, int kind);

/* Opens for writing the file that the job's path names once it is this writer's turn. -1 on
 * failure. */
int open_locked(struct file_job *work);

/* -1 is ignored. */
void close_locked(int descriptor);

#endif
