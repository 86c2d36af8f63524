/* A new file that takes the place of the job's file all at once, or else leaves no trace. */
#ifndef FILE_REPLACEMENT_H
#define FILE_REPLACEMENT_H

#include "destination.h"
#include "file_job.h"

struct replacement {
    int descriptor; /* to write to: the new file's, or a spool's */
    struct new_file file;
    int stream;      /* where the spool goes, if the path is a pipe, a device or a descriptor */
    bool holds_lock; /* the old file's */
};

/* Always pair it with replacement_end. A caller who holds the old file's lock is rewriting that
 * file, whatever kind of path led to it. */
bool replacement_begin(struct file_job *work, struct replacement *replacement, bool holds_lock);

/* Puts the new file in place, unless the job has failed. Its contents must be on the disk. A caller
 * who does not hold the old file's lock waits for it here. */
void replacement_end(struct file_job *work, struct replacement *replacement);

#endif
