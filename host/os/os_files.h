/* Files, by descriptor. Paths are UTF-8 on Windows, and all files are binary. A failure returns
 * false or -1, and sets errno. New descriptors are never 0, 1 or 2, and child programs do not
 * inherit them. */
#ifndef OS_FILES_H
#define OS_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum {
    OS_STANDARD_INPUT,
    OS_STANDARD_OUTPUT,
    OS_STANDARD_ERROR
};

/* ---- Paths ---- */

enum {
    OS_PATH_BYTES = 4096
};

/* The part of a path after its last folder. */
const char *os_base_name(const char *path);

/* Makes the path absolute, without resolving symbolic links. If that fails, as when the current
 * folder has been deleted, the path is copied unchanged. `room` must be the path's length plus
 * OS_PATH_BYTES + 2. */
void os_absolute_path(const char *path, char *absolute, size_t room);

/* ---- File status ---- */

struct os_status {
    enum {
        OS_OTHER_KIND, /* such as a pipe */
        OS_REGULAR,
        OS_FOLDER,
        OS_CHARACTER_DEVICE /* such as a terminal or /dev/null */
    } kind;
    uint64_t volume, number; /* which together identify the file */
    uint64_t bytes;
    uint64_t modified; /* in nanoseconds from 1970 */
    uint64_t links, group;
};

bool os_status_of(int descriptor, struct os_status *status);
bool os_status_at(const char *path, struct os_status *status);

/* By identity, not by name: links and redirections lead to the same file too. */
static inline bool os_is_same_file(const struct os_status *a, const struct os_status *b) {
    return a->volume == b->volume && a->number == b->number;
}

bool os_exists(const char *path);
bool os_may_write(const char *path);
bool os_is_terminal(int descriptor);

/* ---- Reading and writing ---- */

enum os_access {
    OS_READ_STREAM, /* waits until a named pipe has a writer */
    OS_READ,        /* does not wait; for paths that should be regular files */
    OS_UPDATE       /* like OS_READ, but for reading and writing */
};

/* Opens a file that exists. Others may still write, rename and delete it. */
int os_open(const char *path, enum os_access access);
int os_duplicate(int descriptor);
bool os_close(int descriptor);

/* A stream for writing, with a duplicate of the descriptor. NULL on failure. */
FILE *os_writing_stream(int descriptor);

/* These read until they have all the bytes or the file ends, and return their number. */
ptrdiff_t os_read(int descriptor, void *data, size_t bytes);
ptrdiff_t os_read_at(int descriptor, void *data, size_t bytes, size_t position);

/* Writes all the bytes. Like os_read_at, it leaves the descriptor's own position alone. */
bool os_write_at(int descriptor, const void *data, size_t bytes, size_t position);

int64_t os_position(int descriptor);
bool os_seek(int descriptor, size_t position);

/* On Windows, shortening a file that is mapped may fail with EBUSY. */
bool os_truncate(int descriptor, size_t bytes);

/* ---- Durable writes and locks ---- */

/* Returns once all that was written is on the disk, and would survive a power failure. */
bool os_flush(int descriptor);

/* Starts writing part of a file to the disk, and waits for that if `waits` is set. This only
 * shortens a later os_flush, and does nothing on some systems. Check the result, because os_flush
 * will not report the same error again. */
bool os_write_back(int descriptor, size_t position, size_t bytes, bool waits);

enum os_lock_kind {
    OS_SHARED_LOCK,
    OS_EXCLUSIVE_LOCK
};

/* Takes an advisory lock on the whole file. The system releases the lock if its holder is killed.
 * Fails with EAGAIN if another holder has the lock and `waits` is false, and with EINTR if a signal
 * ends the wait. */
bool os_lock(int descriptor, enum os_lock_kind kind, bool waits);
void os_unlock(int descriptor);

/* ---- Folders and temporary files ---- */

/* Makes any of the folder and its parents that are missing. */
bool os_make_folder(const char *path);

/* Like os_make_folder, but only this user may enter the folder. Fails if the folder exists and is
 * another user's or is open to others. On Windows the folder inherits its parent's access list, so
 * the parent must be private. */
bool os_make_private_folder(const char *path);

/* Whether this user owns the file. Always true on Windows. */
bool os_is_own_file(int descriptor);

bool os_remove(const char *path);

/* Calls `visit` with the path of each file in the folder whose name ends in `ending`. */
void os_visit_files(const char *folder, const char *ending,
                    void (*visit)(void *user, const char *path), void *user);

/* The free space for files in the folder, or SIZE_MAX if the file system reports no size. */
bool os_free_bytes(const char *folder, size_t *bytes);

/* Predicts the errno of making the folder and writing a file of this size in it. Returns 0 if no
 * error is expected, and always on Windows, which cannot predict one. */
int os_predict_write_error(const char *folder, size_t bytes);

enum os_temporary_use {
    OS_BRIEF,
    OS_LASTING /* avoids /tmp, which many systems keep in RAM */
};

/* TMPDIR, or else the system's folder. */
const char *os_temporary_folder(enum os_temporary_use use);

/* A new file in that folder, which vanishes when it is closed or the process is killed. */
int os_open_temporary(enum os_temporary_use use);

/* Stores what `print` writes to its stream in `text`, truncated to `room` bytes. */
void os_print_to_text(char *text, size_t room, void (*print)(FILE *stream, const void *user),
                      const void *user);

#endif
