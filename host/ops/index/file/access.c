#include "access.h"

#include "os_files.h"
#include "os_threads.h"
#include "parallel.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool file_job_begin(struct file_job *work, const bitmill_call *call) {
    *work = (struct file_job){.job.progress.phase.width = 1, .holds_threads = !in_forked_child()};
    if (work->holds_threads)
        parallel_retain();
    return !call || import_struct(&work->job.call, sizeof *call, call, "call", &work->job.error);
}

bool file_job_set_path(struct file_job *work, const char *path, const char *name) {
    if (!path || !*path)
        return REJECT(&work->job.error, "%s is %s", name, path ? "empty" : "NULL");
    work->path = path;
    /* Rows and ids are used directly from the mapping, with no conversion. */
    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || sizeof(size_t) != sizeof(uint64_t))
        return file_fail(work, BITMILL_UNSUPPORTED, "index files need a 64-bit little-endian host");
    return file_job_ok(work);
}

char *absolute_path_of(struct file_job *work) {
    size_t room = strlen(work->path) + OS_PATH_BYTES + 2;
    char *path = allocate(&work->job.error, room, 1);
    if (path)
        os_absolute_path(work->path, path, room);
    return path;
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

    /* If the path is too long for the message, keep its end, which identifies the file. */
    const size_t room = sizeof work->job.error.message - sizeof reason - sizeof "...: ";
    size_t cut = larger(strlen(work->path), room) - room;
    return fail(&work->job.error, status, "%s%s: %s", cut ? "..." : "", work->path + cut, reason);
}

bool file_cannot_be(struct file_job *work, const char *done) {
    if (file_job_ok(work))
        work->system_error = errno;
    return file_fail(work, BITMILL_IO_FAILED, "cannot be %s: %s", done, strerror(errno));
}

bool write_at(struct file_job *work, int descriptor, const void *data, size_t bytes,
              size_t position) {
    return file_job_ok(work) &&
           (os_write_at(descriptor, data, bytes, position) || file_cannot_be(work, "written"));
}

/* ---- Opening and locking ---- */

int open_regular_file(struct file_job *work, enum os_access access) {
    int descriptor = os_open(work->path, access);
    struct os_status status;
    if (descriptor < 0 || !os_status_of(descriptor, &status))
        file_cannot_be(work, access == OS_READ ? "opened" : "opened for writing");
    else if (status.kind != OS_REGULAR)
        file_fail(work, BITMILL_INVALID_ARGUMENT, "is %s; an index must be a regular file",
                  status.kind == OS_FOLDER ? "a directory" : "a pipe or a device");
    else if (file_job_ok(work))
        return descriptor;
    if (descriptor >= 0)
        os_close(descriptor);
    return -1;
}

bool wait_for_lock(struct file_job *work, int descriptor, enum os_lock_kind kind) {
    while (!os_lock(descriptor, kind, !work->job.call.on_progress)) {
        if (errno != EAGAIN && errno != EINTR)
            return file_cannot_be(work, "locked");
        if (!job_poll(&work->job))
            return false;
        os_sleep(2);
    }
    return true;
}

/* On NFS, stat() may answer from the client's cache, and miss that another machine has replaced the
 * file. open() always asks the server. */
bool leads_to(struct file_job *work, const char *path, int descriptor) {
    int other = os_open(path, OS_READ);
    if (other < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ESTALE))
        return false;
    struct os_status held, named;
    bool is_same = false;
    if (other >= 0 && os_status_of(other, &named) && os_status_of(descriptor, &held))
        is_same = os_is_same_file(&held, &named);
    else if (errno != ESTALE) /* ESTALE: another machine deleted the open file */
        file_cannot_be(work, "opened");
    if (other >= 0)
        os_close(other);
    return is_same;
}

/* The previous holder of the lock may have replaced the file, for example by compacting it. The
 * lock that this writer waited for is then on a file without a name, so it opens the path again. */
int open_locked(struct file_job *work) {
    while (file_job_ok(work)) {
        int descriptor = open_regular_file(work, OS_UPDATE);
        if (descriptor >= 0 && wait_for_lock(work, descriptor, OS_EXCLUSIVE_LOCK) &&
            leads_to(work, work->path, descriptor))
            return descriptor;
        close_locked(descriptor);
    }
    return -1;
}

/* Closing alone would not release the lock while a mapping or a child process refers to the file.
 */
void close_locked(int descriptor) {
    if (descriptor < 0)
        return;
    os_unlock(descriptor);
    os_close(descriptor);
}

/* ---- Atomic replacement ---- */

/* A pipe cannot seek back to the header, which is written last. So the index is written to a
 * temporary file, the spool, and copied to the stream when it is complete. */
static bool begin_spool(struct file_job *work, struct replacement *replacement) {
    replacement->stream = open_stream(work->path);
    if (replacement->stream < 0)
        return file_cannot_be(work, "written");
    if (os_is_terminal(replacement->stream))
        return file_fail(work, BITMILL_INVALID_ARGUMENT, "is a terminal, and an index is not text");
    replacement->descriptor = os_open_temporary(OS_BRIEF);
    return replacement->descriptor >= 0 || file_cannot_be(work, "prepared under TMPDIR");
}

static void end_spool(struct file_job *work, struct replacement *replacement) {
    if (file_job_ok(work) && !send_spool(replacement->descriptor, replacement->stream))
        file_cannot_be(work, "written");
    if (!os_close(replacement->stream))
        file_cannot_be(work, "written");
    if (replacement->descriptor >= 0)
        os_close(replacement->descriptor);
}

bool replacement_begin(struct file_job *work, struct replacement *replacement, bool holds_lock) {
    *replacement = (struct replacement){
        .descriptor = -1, .file = NO_NEW_FILE, .stream = -1, .holds_lock = holds_lock};
    if (!holds_lock && is_stream(work->path))
        return begin_spool(work, replacement);
    bool exists = os_exists(work->path);
    if (exists) { /* a read-only file must not be replaced */
        int descriptor = open_regular_file(work, OS_UPDATE);
        if (descriptor < 0)
            return false;
        os_close(descriptor);
    }
    if (!new_file_create(&replacement->file, work->path))
        return file_cannot_be(work, exists ? "replaced by a new file in its folder" : "written");
    replacement->descriptor = replacement->file.descriptor;
    return file_job_ok(work);
}

/* Locks the new file, so that no writer appends to it before its name is on the disk. No other
 * process has it open yet, so locking fails only on a file system without locks. Appending is
 * refused there anyway. */
static void rename_into_place(struct file_job *work, struct replacement *replacement) {
    struct new_file *file = &replacement->file;
    os_lock(file->descriptor, OS_EXCLUSIVE_LOCK, false);
    bool is_renamed = new_file_rename(file);
    if (is_renamed && replacement->on_replaced)
        replacement->on_replaced(replacement->user);
    if (!is_renamed)
        file_cannot_be(work, "replaced");
    else if (!new_file_flush_name(file))
        file_cannot_be(work, "flushed to the disk, though it was replaced");
    os_unlock(file->descriptor);
}

void replacement_end(struct file_job *work, struct replacement *replacement) {
    if (replacement->stream >= 0) {
        end_spool(work, replacement);
        return;
    }
    /* Take the old file's lock first. Otherwise a compaction in progress could finish later, and
     * rename the old rows over the new file. */
    bool must_wait = !replacement->holds_lock && file_job_ok(work) && os_exists(work->path);
    int old = must_wait ? open_locked(work) : -1;
    if (old >= 0 && replacement->check_old_file)
        replacement->check_old_file(work, old, replacement->user);
    struct os_status status;
    bool has_other_names = old >= 0 && os_status_of(old, &status) && status.links > 1;
    if (file_job_ok(work))
        rename_into_place(work, replacement);
    close_locked(old);

    const bitmill_context *context = file_job_ok(work) ? work->job.context : NULL;
    if (context && has_other_names)
        context_note(context, "%s: " HARD_LINKS_KEEP_THE_OLD, work->path);
    if (context && !replacement->file.keeps_group)
        context_note(context, "%s: " GROUP_IS_LOST, work->path);
    new_file_close(&replacement->file);
}
