#include "file_job.h"

#include "parallel.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool file_job_begin(struct file_job *work, const bitmill_call *call) {
    *work = (struct file_job){.job.progress.share.width = 1, .holds_threads = !in_forked_child()};
    if (work->holds_threads)
        parallel_retain();
    return !call || import_struct(&work->job.call, sizeof *call, call, "call", &work->job.error);
}

bool file_job_set_path(struct file_job *work, const char *path, const char *name) {
    if (!path || !*path)
        return REJECT(&work->job.error, "%s is %s", name, path ? "empty" : "NULL");
    work->path = path;
    /* Rows and ids are used where they lie in the file. */
    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || sizeof(size_t) != sizeof(uint64_t))
        return file_fail(work, BITMILL_UNSUPPORTED, "index files need a 64-bit little-endian host");
    return file_job_ok(work);
}

bitmill_status file_job_end(struct file_job *work, bitmill_error *error) {
    struct job *job = &work->job;
    if (job->context)
        job_end(job, NULL);
    else if (job_ok(job) && job->call.on_progress)
        job->call.on_progress(job->call.user, 1);
    if (work->holds_threads)
        parallel_release();
    if (job->error.status == BITMILL_IO_FAILED)
        errno = work->system_error;
    return conclude(&job->error, error);
}

bool file_fail(struct file_job *work, bitmill_status status, const char *format, ...) {
    char reason[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);

    /* The end of a long path says the most. */
    const size_t room = sizeof work->job.error.message - sizeof reason - sizeof "...: ";
    size_t cut = larger(strlen(work->path), room) - room;
    return fail(&work->job.error, status, "%s%s: %s", cut ? "..." : "", work->path + cut, reason);
}

bool file_cannot_be(struct file_job *work, const char *done) {
    if (file_job_ok(work))
        work->system_error = errno;
    return file_fail(work, BITMILL_IO_FAILED, "cannot be %s: %s", done, strerror(errno));
}
