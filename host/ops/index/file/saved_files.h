/* The files that an index has been saved to, each with the header that it got. All indexes that
 * were made from one another share the list, so that any of them may replace what another one
 * saved. */
#ifndef FILE_SAVED_FILES_H
#define FILE_SAVED_FILES_H

#include "access.h"
#include "index/index.h"
#include "layout.h"
#include "os_threads.h"

struct saved_file {
    struct saved_file *next;
    struct file_header header;
    char *path; /* absolute */
};

struct saved_files {
    struct shared shared;
    os_mutex mutex; /* guards the list */
    struct saved_file *first;
};

/* Gives the index an empty list if it has none. NULL on failure. */
struct saved_files *saved_files_of(struct job *job, const bitmill_index *index);

/* Takes over the entry. Drops any older one for its path, and those of files that are gone. */
void saved_files_add(struct saved_files *files, struct saved_file *entry);

void saved_file_free(struct saved_file *entry);

#endif
