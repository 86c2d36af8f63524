/* Helpers for the files of this folder. Those files call only the wide (UTF-16) functions of
 * Windows, since the others depend on a code page. A descriptor is the C runtime's number for a
 * handle. */
#ifndef WINDOWS_SHARED_H
#define WINDOWS_SHARED_H

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include "basics.h"
#include "os_files.h"

/* Sets errno to the nearest match of Windows' last error, and returns false. */
bool windows_failed(void);

/* ---- text.c. `room` counts the final zero too ---- */

bool to_wide(const char *text, wchar_t *wide, size_t room);
bool to_utf8(const wchar_t *wide, char *text, size_t room);

/* A UTF-8 copy that lasts as long as the process, or NULL. Equal texts share one copy. */
const char *interned_utf8(const wchar_t *wide);

/* ---- paths.c ---- */

/* An absolute path with the prefix \\?\, which lifts the limit of 260 characters, or a device's
 * path, which has the prefix \\.\ . There is room to append to it. */
struct wide_path {
    wchar_t text[OS_PATH_BYTES + 64];
};

bool widen_path(const char *path, struct wide_path *wide);
bool is_device_path(const struct wide_path *path);

/* The number in a path such as /dev/fd/3 or /dev/stdout, or -1. Windows has no such files, but
 * bitmill takes these names on every system. */
int descriptor_in_path(const char *path);

/* A name for a temporary file. */
void choose_random_name(char name[32]);

/* Lets others read, write, rename and delete the file meanwhile, as on POSIX. NULL on failure. */
HANDLE open_handle(const struct wide_path *path, DWORD access, DWORD flags);

/* Like open_handle, but also succeeds while replace_file is replacing the file. */
HANDLE open_current(const struct wide_path *path, DWORD access);

/* Renames an open file to `path`, even if the file now at `path` is open or mapped. */
bool replace_file(HANDLE file, const struct wide_path *path);

/* ---- files.c ---- */

#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

HANDLE handle_of(int descriptor);

/* Returns a descriptor that owns the handle, or -1 if the handle is NULL. */
int descriptor_for(HANDLE handle);

/* Writes at the handle's own position. */
bool write_all(HANDLE file, const void *data, size_t bytes);

#endif
