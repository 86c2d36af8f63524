/* Where a path leads a writer, by the rules of the shell's >. Index files and the command's outputs
 * share these. Failures leave their cause in errno. Not installed. */
#ifndef DESTINATION_H
#define DESTINATION_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* A file that is written out of sight, and then takes a path's place all at once. */
struct new_file {
    int descriptor;
    int folder;                   /* where the path leads, after any symbolic links */
    char path[PATH_MAX];          /* the same in words, and then the file's name */
    char temporary[NAME_MAX + 1]; /* its own name in that folder, while it has one */
    bool keeps_group;             /* false if it could not be given the old file's */
};

#define NO_NEW_FILE ((struct new_file){.descriptor = -1, .folder = -1})

/* Notes on a file that was replaced, to follow its name. */
#define HARD_LINKS_KEEP_THE_OLD "was replaced, and its other hard links keep the old contents"
#define GROUP_IS_LOST "was replaced, and could not keep its group, of which you are no member"

/* It gets the permissions of any file that is there. Close it even if this fails. */
bool new_file_create(struct new_file *file, const char *path);
bool new_file_rename(struct new_file *file);

/* Leaves no trace of a file that was not renamed. */
void new_file_close(struct new_file *file);

/* If set, hears each temporary name before a file gets it. The command sets it, so that another
 * process can remove the file if this one is killed. */
extern void (*on_temporary_name)(const char *path);

/* The part of a path after its last slash. */
const char *last_name(const char *path);

/* Whether the path leads to something that cannot be replaced, only written to: a pipe, a device,
 * or an open descriptor such as /dev/stdout or /dev/fd/3. */
bool is_stream(const char *path);

/* The number of this process's descriptor that the path leads to, or -1. */
int own_descriptor(const char *path);

/* What a descriptor already holds stays, and writing goes on from there. */
int open_stream(const char *path);

/* A file without a name under TMPDIR, for contents that must be complete before they are sent. */
int open_spool(void);

/* A larger copy of rows that may not fit in RAM goes into a private file. */
#define MOST_ROW_BYTES_IN_RAM ((size_t)32 << 20)

/* Zeroed memory that is backed by a file without a name, so it need not fit in RAM and no other
 * program can change it. Release it with munmap. Returns NULL on failure. */
void *map_private_file(size_t bytes);

/* Where those files lie: TMPDIR, or else /var/tmp, because many systems keep /tmp in RAM. */
const char *private_file_folder(void);

/* Writes the whole spool at the other descriptor's position. */
bool send_spool(int spool, int to);

/* If a standard stream is closed, the next file takes its number, and messages would land in it.
 * This gives the file another. It passes -1 on. */
int above_standard_streams(int descriptor);

#endif
