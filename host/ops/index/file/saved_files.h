/* The files that an index has been saved to, with the header that was written to each. Indexes that
 * are derived from one another share the list, so any of them may replace a file that another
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

/* Returns the index's list, and creates it on the first call. Returns NULL on failure. */
struct saved_files *saved_files_of(struct job *job, const bitmill_index *index);

/* Takes ownership of the entry. Drops any older entry for its path, and the entries of deleted
 * files. */
void saved_files_add(struct saved_files *files, struct saved_file *entry);

void saved_file_free(struct saved_file *entry);

#endif
