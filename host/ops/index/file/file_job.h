/* A call that works on one index file. As with any job, the first failure stays. */
#ifndef FILE_JOB_H
#define FILE_JOB_H

#include "job.h"

#include <bitmill/index_file.h>

/* In loops that spend some nanoseconds on a row. */
#define ROWS_BETWEEN_POLLS 65536

struct file_job {
    struct job job;     /* without a context, unless it saves or loads */
    const char *path;   /* as the caller gave it */
    int system_error;   /* the errno behind BITMILL_IO_FAILED */
    bool holds_threads; /* for parallel_for, as a context would */
};

static inline bool file_job_ok(const struct file_job *work) {
    return job_ok(&work->job);
}

/* Starts a job that needs no device. */
bool file_job_begin(struct file_job *work, const bitmill_call *call);

/* Says which file the job is about. `name` is the argument's. */
bool file_job_set_path(struct file_job *work, const char *path, const char *name);

bitmill_status file_job_end(struct file_job *work, bitmill_error *error);

/* Records "PATH: ...", and returns false. */
bool file_fail(struct file_job *work, bitmill_status status, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* The same for a system call that failed: "PATH: cannot be `done`: " and what errno says. */
bool file_cannot_be(struct file_job *work, const char *done);

#endif
