/* A new file that takes the place of the job's file all at once, or else leaves no trace. */
#ifndef FILE_REPLACEMENT_H
#define FILE_REPLACEMENT_H

#include "file_job.h"

#include <limits.h>

struct replacement {
    int descriptor;
    int folder;                   /* where the path leads, after any symbolic links */
    char name[NAME_MAX + 1];      /* of the file there */
    char temporary[NAME_MAX + 1]; /* the new file's own name, while it has one */
};

/* Always pair it with replacement_end. */
bool replacement_begin(struct file_job *work, struct replacement *replacement);

/* Puts the new file in place, unless the job has failed. Its contents must be on the disk. A caller
 * who does not hold the old file's lock waits for it here. */
void replacement_end(struct file_job *work, struct replacement *replacement, bool holds_lock);

#endif
