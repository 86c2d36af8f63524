/* Helpers for the files of this folder, which serve both Linux and macOS. */
#ifndef POSIX_SHARED_H
#define POSIX_SHARED_H

#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>

/* A flag that opens a folder without needing read permission, where the system has such a flag. */
#ifdef O_PATH
#define OPEN_PATH_ONLY O_PATH
#elif defined(O_SEARCH)
#define OPEN_PATH_ONLY O_SEARCH
#else
#define OPEN_PATH_ONLY O_RDONLY
#endif

/* If a standard stream is closed, the next file to be opened takes its descriptor, and messages
 * would be written to that file. This function moves such a file to a descriptor above 2. It
 * returns -1 if given -1. */
int above_standard_streams(int descriptor);

/* Reserves disk space for the first `bytes` of a file, without changing the file's size. Also
 * succeeds on a file system that cannot reserve space. */
bool reserve_blocks(int descriptor, size_t bytes);

/* If set, is called with each temporary path before a file gets that path. The supervisor uses this
 * to remove the file if the working process is killed. */
extern void (*on_temporary_name)(const char *path);

#endif
