/* Files, by descriptor. Paths are UTF-8 on Windows, and all bytes pass unchanged. A failure returns
 * false or -1, and leaves its cause in errno. No new descriptor is one of the standard three, or is
 * passed on to other programs. */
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
const char *os_last_name(const char *path);

/* A form of the path that survives a change of directory. Symbolic links stay in it. Where there is
 * no such form, as after the directory was deleted, it is the path as given. `room` must be the
 * path's length plus OS_PATH_BYTES + 2. */
void os_absolute_path(const char *path, char *absolute, size_t room);

/* ---- What a file is ---- */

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
    OS_READ,        /* does not wait, so it is for what should be a regular file */
    OS_UPDATE       /* the same, for reading and writing */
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

/* Starts to send part of a file to the disk, and may wait until that is done. It only shortens a
 * later os_flush, and does nothing on some systems. But an error that it meets is reported once. */
bool os_write_back(int descriptor, size_t position, size_t bytes, bool waits);

enum os_lock_kind {
    OS_SHARED_LOCK,
    OS_EXCLUSIVE_LOCK
};

/* A lock on the whole file, which holds up only those who ask for one. The system releases it if
 * its holder is killed. Fails with EAGAIN if it is taken, and with EINTR if a signal ends the wait.
 */
bool os_lock(int descriptor, enum os_lock_kind kind, bool waits);
void os_unlock(int descriptor);

/* ---- Folders and temporary files ---- */

/* Makes any of the folder and its parents that are missing. */
bool os_make_folder(const char *path);

/* The same for a folder that only this user may enter. False if it exists, and is another user's or
 * is open to others. On Windows it has the access of its parent, which must be the user's alone. */
bool os_make_private_folder(const char *path);

/* Whether this user owns the file. Always true on Windows. */
bool os_is_own_file(int descriptor);

bool os_remove(const char *path);

/* Calls `visit` with the path of each file in the folder whose name ends in `ending`. */
void os_visit_files(const char *folder, const char *ending,
                    void (*visit)(void *user, const char *path), void *user);

/* SIZE_MAX if the file system states no size. */
bool os_free_bytes(const char *folder, size_t *bytes);

/* The errno that would stand in the way of making the folder and a file of this size in it, or 0.
 * Windows cannot tell beforehand, and always gives 0. */
int os_obstacle_to_writing(const char *folder, size_t bytes);

enum os_temporary_use {
    OS_BRIEF,
    OS_LASTING /* avoids /tmp, which many systems keep in RAM */
};

/* TMPDIR, or else the system's folder. */
const char *os_temporary_folder(enum os_temporary_use use);

/* A new file in that folder, which vanishes when it is closed or the process is killed. */
int os_open_temporary(enum os_temporary_use use);

/* Collects what `print` writes to a stream, cut to fit in `room`. */
void os_print_to_text(char *text, size_t room, void (*print)(FILE *stream, const void *user),
                      const void *user);

#endif
