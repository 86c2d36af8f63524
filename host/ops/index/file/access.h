/* Access to an index file through the operating system: a job whose errors name the file, the lock
 * that serialises writers, and the atomic replacement of a whole file. */
#ifndef FILE_ACCESS_H
#define FILE_ACCESS_H

#include "job.h"
#include "os_destination.h"

#include <bitmill/index_file.h>

/* How often a loop that spends a few nanoseconds on each row checks for cancellation. */
#define ROWS_BETWEEN_POLLS 65536

/* A call that works on one index file. As in any job, the first error is the one that is kept. */
struct file_job {
    struct job job;     /* has a context only if the call uses a device */
    const char *path;   /* as the caller gave it */
    int system_error;   /* the errno behind BITMILL_IO_FAILED */
    bool holds_threads; /* keeps parallel_for's pool alive, as a context would */
};

static inline bool file_job_ok(const struct file_job *work) {
    return job_ok(&work->job);
}

/* Starts a job that needs no device. */
bool file_job_begin(struct file_job *work, const bitmill_call *call);

/* Sets the job's file. `name` is what error messages call the argument. */
bool file_job_set_path(struct file_job *work, const char *path, const char *name);

/* Returns the job's path as an absolute path, which the caller frees. Symbolic links are not
 * resolved, so a link that is later pointed at another file leads to that file. */
char *absolute_path_of(struct file_job *work);

bitmill_status file_job_end(struct file_job *work, bitmill_error *error);

/* Records "PATH: ...", and returns false. */
bool file_fail(struct file_job *work, bitmill_status status, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Records a failed system call as "PATH: cannot be `done`: ", followed by the text for errno. */
bool file_cannot_be(struct file_job *work, const char *done);

#define DAMAGED(work, ...) file_fail(work, BITMILL_BAD_FILE, "is damaged: " __VA_ARGS__)

/* Writes all the bytes at a position in the file, without buffering. */
bool write_at(struct file_job *work, int descriptor, const void *data, size_t bytes,
              size_t position);

/* ---- Opening and locking ----
 *
 * The lock is os_lock on the index file itself. The system releases it if its holder is killed, so
 * no stale lock is ever left behind. */

/* Opens the job's file, which must be a regular file. Returns -1 on failure. */
int open_regular_file(struct file_job *work, enum os_access access);

/* Waits for the lock. The job's progress callback can cancel the wait. */
bool wait_for_lock(struct file_job *work, int descriptor, enum os_lock_kind kind);

/* Whether `path` still refers to the open file. */
bool leads_to(struct file_job *work, const char *path, int descriptor);

/* Opens the job's file for writing, and waits for its exclusive lock. Returns -1 on failure. */
int open_locked(struct file_job *work);

/* Unlocks and closes. A descriptor of -1 is ignored. */
void close_locked(int descriptor);

/* ---- Atomic replacement ----
 *
 * A new file is written beside the job's file and then renamed over it. A failure leaves no trace.
 */

struct replacement {
    int descriptor; /* the caller writes here: the new file, or a temporary spool */
    struct new_file file;
    int stream;      /* where the spool goes, if the path is a pipe, a device or a descriptor */
    bool holds_lock; /* the caller holds the old file's lock */

    /* Optional callbacks, to be set after replacement_begin. `check_old_file` runs under the old
     * file's lock, and fails the job if that file must not be replaced. `on_replaced` runs after
     * the rename, before any other writer can lock the new file. */
    void (*check_old_file)(struct file_job *work, int descriptor, void *user);
    void (*on_replaced)(void *user);
    void *user;
};

/* Call replacement_end even after a failure. With `holds_lock`, the path is always treated as a
 * regular file, even if it has the form of a descriptor. */
bool replacement_begin(struct file_job *work, struct replacement *replacement, bool holds_lock);

/* Puts the new file in place, unless the job has failed. Its contents must be on the disk. A caller
 * who does not hold the old file's lock waits for it here. */
void replacement_end(struct file_job *work, struct replacement *replacement);

#endif
