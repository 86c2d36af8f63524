/* Where a path leads a writer, by the rules of the shell's >. Index files and the command's outputs
 * share these. Failures leave their cause in errno. */
#ifndef OS_DESTINATION_H
#define OS_DESTINATION_H

#include "os_files.h"

/* ---- Files ---- */

/* A file that is written out of sight, and then takes a path's place all at once. */
struct new_file {
    int descriptor;
    int folder;               /* where the path leads, after any symbolic links */
    char path[OS_PATH_BYTES]; /* the same in words, and then the file's name */
    char temporary[32];       /* its own name in that folder, while it has one */
    bool keeps_group;         /* false if it could not be given the old file's */
};

#define NO_NEW_FILE ((struct new_file){.descriptor = -1, .folder = -1})

/* Notes on a file that was replaced, to follow its name. */
#define HARD_LINKS_KEEP_THE_OLD "was replaced, and its other hard links keep the old contents"
#define GROUP_IS_LOST "was replaced, and could not keep its group, of which you are no member"

/* It gets the permissions of any file that is there. Close it even if this fails. */
bool new_file_create(struct new_file *file, const char *path);
bool new_file_rename(struct new_file *file);

/* Returns once the renaming would survive a power failure. */
bool new_file_flush_name(const struct new_file *file);

/* Whether two files that are not yet renamed would take the same name in their folders. */
bool new_files_share_a_name(const struct new_file *a, const struct new_file *b);

/* Leaves no trace of a file that was not renamed. */
void new_file_close(struct new_file *file);

/* Copies a complete file into the old one at a path, where no new one can stand in. Room is set
 * aside first if the system can do that, so that a full disk leaves the old contents. */
bool rewrite_file(int complete, const char *path);

/* ---- Streams ---- */

/* Whether the path leads to something that cannot be replaced, only written to: a pipe, a device,
 * or an open descriptor such as /dev/stdout or /dev/fd/3. */
bool is_stream(const char *path);

/* Whether it is a path such as /dev/fd/3, whose descriptor the process was not started with. */
bool names_missing_descriptor(const char *path);

/* What a descriptor already holds stays, and writing goes on from there. */
int open_stream(const char *path);

/* Writes a whole file, the spool, at the other descriptor's position. */
bool send_spool(int spool, int to);

#endif
