/* Writing to a path, which may name a file or a stream. Paths are resolved as by the shell's >.
 * Index files and the command's outputs both use these functions. Failures set errno. */
#ifndef OS_DESTINATION_H
#define OS_DESTINATION_H

#include "os_files.h"

/* ---- Files ---- */

/* A file that is written without a name, or under a temporary one, and is then renamed atomically
 * to its path. */
struct new_file {
    int descriptor;
    int folder;               /* the folder of `path` */
    char path[OS_PATH_BYTES]; /* the destination, with symbolic links resolved */
    char temporary[32];       /* the file's temporary name in `folder`, if it has one */
    bool keeps_group;         /* false if the old file's group could not be copied */
};

#define NO_NEW_FILE ((struct new_file){.descriptor = -1, .folder = -1})

/* Notes for the user. Each is printed after the name of the replaced file. */
#define HARD_LINKS_KEEP_THE_OLD "was replaced, and its other hard links keep the old contents"
#define GROUP_IS_LOST "was replaced, and could not keep its group, of which you are not a member"

/* The new file gets the permissions of any existing file at `path`. Call new_file_close even if
 * this fails. */
bool new_file_create(struct new_file *file, const char *path);
bool new_file_rename(struct new_file *file);

/* Returns once the renaming would survive a power failure. */
bool new_file_flush_name(const struct new_file *file);

/* Whether two files that are not yet renamed would take the same name in their folders. */
bool new_files_share_a_name(const struct new_file *a, const struct new_file *b);

/* Closes the file, and deletes it unless it was renamed. */
void new_file_close(struct new_file *file);

/* Overwrites the file at `path` in place with the contents of `complete`, for cases where renaming
 * is not possible. Space is reserved first if the system can do that, so that a full disk leaves
 * the old contents. */
bool rewrite_file(int complete, const char *path);

/* ---- Streams ---- */

/* Whether the path leads to something that cannot be replaced, only written to: a pipe, a device,
 * or an open descriptor such as /dev/stdout or /dev/fd/3. */
bool is_stream(const char *path);

/* Whether the path is like /dev/fd/3, and the process did not inherit that descriptor. */
bool names_missing_descriptor(const char *path);

/* Opens a stream for writing, without truncating it. A path that names a descriptor is written at
 * that descriptor's position. */
int open_stream(const char *path);

/* Copies the whole temporary file `spool` to the descriptor `to`, at that descriptor's position. */
bool send_spool(int spool, int to);

#endif
