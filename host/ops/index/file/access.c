#include "access.h"

#include "parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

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
    /* Rows and ids are used directly from the mapping, with no conversion. */
    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || sizeof(size_t) != sizeof(uint64_t))
        return file_fail(work, BITMILL_UNSUPPORTED, "index files need a 64-bit little-endian host");
    return file_job_ok(work);
}

char *absolute_path_of(struct file_job *work) {
    char folder[PATH_MAX] = "";
    if (*work->path != '/' && !getcwd(folder, sizeof folder))
        *folder = '\0'; /* the directory was deleted, or its name is too long */
    size_t bytes = strlen(folder) + strlen(work->path) + sizeof "/";
    char *path = allocate(&work->job.error, bytes, 1);
    if (path)
        snprintf(path, bytes, "%s%s%s", folder, *folder ? "/" : "", work->path);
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

    /* A path that is too long for the message loses its start, which says the least. */
    const size_t room = sizeof work->job.error.message - sizeof reason - sizeof "...: ";
    size_t cut = larger(strlen(work->path), room) - room;
    return fail(&work->job.error, status, "%s%s: %s", cut ? "..." : "", work->path + cut, reason);
}

bool file_cannot_be(struct file_job *work, const char *done) {
    if (file_job_ok(work))
        work->system_error = errno;
    return file_fail(work, BITMILL_IO_FAILED, "cannot be %s: %s", done, strerror(errno));
}

ssize_t read_at(int descriptor, void *data, size_t bytes, size_t position) {
    size_t done = 0;
    while (done < bytes) {
        ssize_t got =
            pread(descriptor, (char *)data + done, bytes - done, (off_t)(position + done));
        if (got == 0)
            break;
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            return -1;
    }
    return (ssize_t)done;
}

bool write_at(struct file_job *work, int descriptor, const void *data, size_t bytes,
              size_t position) {
    for (size_t done = 0; done < bytes && file_job_ok(work);) {
        ssize_t wrote =
            pwrite(descriptor, (const char *)data + done, bytes - done, (off_t)(position + done));
        if (wrote >= 0)
            done += (size_t)wrote;
        else if (errno != EINTR)
            file_cannot_be(work, "written");
    }
    return file_job_ok(work);
}

/* ---- Opening and locking ---- */

int open_regular_file(struct file_job *work, int access) {
    /* Without O_NONBLOCK, opening a named pipe would block until it has a writer. */
    int descriptor = above_standard_streams(open(work->path, access | O_CLOEXEC | O_NONBLOCK));
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        file_cannot_be(work, access == O_RDONLY ? "opened" : "opened for writing");
    else if (!S_ISREG(status.st_mode))
        file_fail(work, BITMILL_INVALID_ARGUMENT, "is %s; an index must be a regular file",
                  S_ISDIR(status.st_mode) ? "a directory" : "a pipe or a device");
    else if (file_job_ok(work))
        return descriptor;
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

bool wait_for_lock(struct file_job *work, int descriptor, int kind) {
    const struct timespec pause = {.tv_nsec = 2000000};
    int flags = work->job.call.on_progress ? kind | LOCK_NB : kind;
    while (flock(descriptor, flags) != 0) {
        if (errno != EWOULDBLOCK && errno != EINTR)
            return file_cannot_be(work, "locked");
        if (!job_poll(&work->job))
            return false;
        nanosleep(&pause, NULL);
    }
    return true;
}

/* On NFS, stat() may answer from the client's cache, and miss that another machine has replaced the
 * file. open() always asks the server. */
bool leads_to(struct file_job *work, const char *path, int descriptor) {
    int other = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (other < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ESTALE))
        return false;
    struct stat held, named;
    bool is_same = false;
    if (other >= 0 && fstat(other, &named) == 0 && fstat(descriptor, &held) == 0)
        is_same = held.st_dev == named.st_dev && held.st_ino == named.st_ino;
    else if (errno != ESTALE) /* which says that another machine deleted the open file */
        file_cannot_be(work, "opened");
    if (other >= 0)
        close(other);
    return is_same;
}

/* The previous holder of the lock may have replaced the file, for example by compacting it. The
 * lock that this writer waited for is then on a file without a name, so it opens the path again. */
int open_locked(struct file_job *work) {
    while (file_job_ok(work)) {
        int descriptor = open_regular_file(work, O_RDWR);
        if (descriptor >= 0 && wait_for_lock(work, descriptor, LOCK_EX) &&
            leads_to(work, work->path, descriptor))
            return descriptor;
        close_locked(descriptor);
    }
    return -1;
}

/* close() alone would not release the lock while a mapping or a child process refers to the file.
 */
void close_locked(int descriptor) {
    if (descriptor < 0)
        return;
    flock(descriptor, LOCK_UN);
    close(descriptor);
}

/* ---- Atomic replacement ---- */

/* A pipe cannot seek back to the header, which is written last. So the index is written to a
 * temporary file, the spool, and copied to the stream when it is complete. */
static bool begin_spool(struct file_job *work, struct replacement *replacement) {
    replacement->stream = open_stream(work->path);
    if (replacement->stream < 0)
        return file_cannot_be(work, "written");
    if (isatty(replacement->stream))
        return file_fail(work, BITMILL_INVALID_ARGUMENT, "is a terminal, and an index is no text");
    replacement->descriptor = open_spool();
    return replacement->descriptor >= 0 || file_cannot_be(work, "prepared under TMPDIR");
}

static void end_spool(struct file_job *work, struct replacement *replacement) {
    if (file_job_ok(work) && !send_spool(replacement->descriptor, replacement->stream))
        file_cannot_be(work, "written");
    if (close(replacement->stream) != 0)
        file_cannot_be(work, "written");
    if (replacement->descriptor >= 0)
        close(replacement->descriptor);
}

bool replacement_begin(struct file_job *work, struct replacement *replacement, bool holds_lock) {
    *replacement = (struct replacement){
        .descriptor = -1, .file = NO_NEW_FILE, .stream = -1, .holds_lock = holds_lock};
    if (!holds_lock && is_stream(work->path))
        return begin_spool(work, replacement);
    bool exists = access(work->path, F_OK) == 0;
    if (exists) { /* only what could be written may be replaced */
        int descriptor = open_regular_file(work, O_RDWR);
        if (descriptor < 0)
            return false;
        close(descriptor);
    }
    if (!new_file_create(&replacement->file, work->path))
        return file_cannot_be(work, exists ? "replaced by a new file in its folder" : "written");
    replacement->descriptor = replacement->file.descriptor;
    return file_job_ok(work);
}

/* The new file is locked too, so that nobody adds to it before its name is on the disk. Nobody else
 * has it open yet, so that fails only on a file system without locks, where nobody can add. */
static void rename_into_place(struct file_job *work, struct replacement *replacement) {
    struct new_file *file = &replacement->file;
    flock(file->descriptor, LOCK_EX | LOCK_NB);
    bool is_renamed = new_file_rename(file);
    if (is_renamed && replacement->on_replaced)
        replacement->on_replaced(replacement->user);
    if (!is_renamed)
        file_cannot_be(work, "replaced");
    else if (fsync(file->folder) != 0 && errno != EINVAL && errno != EBADF)
        file_cannot_be(work, "flushed to the disk, though it was replaced");
    flock(file->descriptor, LOCK_UN);
}

void replacement_end(struct file_job *work, struct replacement *replacement) {
    if (replacement->stream >= 0) {
        end_spool(work, replacement);
        return;
    }
    /* Take the old file's lock first. Otherwise a compaction in progress could finish later, and
     * rename the old rows over the new file. */
    bool must_wait = !replacement->holds_lock && file_job_ok(work) && access(work->path, F_OK) == 0;
    int old = must_wait ? open_locked(work) : -1;
    if (old >= 0 && replacement->check_old_file)
        replacement->check_old_file(work, old, replacement->user);
    struct stat status;
    bool has_other_names = old >= 0 && fstat(old, &status) == 0 && status.st_nlink > 1;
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
