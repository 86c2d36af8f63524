#include "lock.h"

#include "destination.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

int open_regular_file(struct file_job *work, int access) {
    /* Without O_NONBLOCK, a named pipe would be waited for. */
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

static bool is_at_path(struct file_job *work, int descriptor) {
    struct stat held, named;
    if (fstat(descriptor, &held) != 0 || stat(work->path, &named) != 0)
        return file_cannot_be(work, "opened");
    return held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

/* The writer before may have put a new file in the place of the one that this one waited for. */
int open_locked(struct file_job *work) {
    while (file_job_ok(work)) {
        int descriptor = open_regular_file(work, O_RDWR);
        if (descriptor >= 0 && wait_for_lock(work, descriptor, LOCK_EX) &&
            is_at_path(work, descriptor))
            return descriptor;
        close_locked(descriptor);
    }
    return -1;
}

/* Closing alone would leave the lock to a mapping of the file, or to a child process. */
void close_locked(int descriptor) {
    if (descriptor < 0)
        return;
    flock(descriptor, LOCK_UN);
    close(descriptor);
}
