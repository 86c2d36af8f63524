/* What the files of this folder share. macOS's differences from Linux are marked where they occur.
 */
#ifndef POSIX_SHARED_H
#define POSIX_SHARED_H

#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>

/* Opens a folder without the right to list it, where the system can. */
#ifdef O_PATH
#define ONLY_AS_PATH O_PATH
#elif defined(O_SEARCH)
#define ONLY_AS_PATH O_SEARCH
#else
#define ONLY_AS_PATH O_RDONLY
#endif

/* If a standard stream is closed, the next file takes its number, and messages would land in it.
 * This gives the file another. It passes -1 on. */
int above_standard_streams(int descriptor);

/* Sets blocks aside for the first `bytes` of a file, and leaves its size. It also succeeds on a
 * file system that cannot do that. */
bool reserve_blocks(int descriptor, size_t bytes);

/* If set, hears each temporary name before a file gets it. The supervisor sets it, so that it can
 * remove the file if the working process is killed. */
extern void (*on_temporary_name)(const char *path);

#endif
