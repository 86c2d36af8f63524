#include "replacement.h"

#include "lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The header is written last, so a stream gets the file only once it is complete. */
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

/* The new file is locked too, so that nobody adds to it before its name is on the disk. */
static void put_in_place(struct file_job *work, struct new_file *file) {
    if (!wait_for_lock(work, file->descriptor, LOCK_EX))
        return;
    if (!new_file_rename(file))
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
    /* Otherwise a compaction under way would bring the old rows back. */
    bool must_wait = !replacement->holds_lock && file_job_ok(work) && access(work->path, F_OK) == 0;
    int old = must_wait ? open_locked(work) : -1;
    struct stat status;
    bool has_other_names = old >= 0 && fstat(old, &status) == 0 && status.st_nlink > 1;
    if (file_job_ok(work))
        put_in_place(work, &replacement->file);
    close_locked(old);

    const bitmill_context *context = file_job_ok(work) ? work->job.context : NULL;
    if (context && has_other_names)
        context_note(context, "%s: " HARD_LINKS_KEEP_THE_OLD, work->path);
    if (context && !replacement->file.keeps_group)
        context_note(context, "%s: " GROUP_IS_LOST, work->path);
    new_file_close(&replacement->file);
}
