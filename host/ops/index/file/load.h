/* Loads an index file onto a device: either the whole file, or only its new commits. */
#ifndef FILE_LOAD_H
#define FILE_LOAD_H

#include "compaction.h"

/* An index's `file_state`: the commit of a file that the index, or an index that it was derived
 * from, was equal to. It is immutable once the call that made it has returned. */
struct file_state {
    struct shared shared;
    struct file_summary summary;
    bool has_centre; /* the file has a record with the centre */
    bool may_stream, applies_offset;
    char path[]; /* absolute */
};

static inline const struct file_state *file_state_of(const bitmill_index *index) {
    return (const struct file_state *)index->file_state;
}

/* Gives a new index its own copy of `like`, which the caller may update. Returns NULL on
 * failure. */
struct file_state *renew_file_state(struct job *job, bitmill_index *index,
                                    const struct file_state *like, const char *path);

/* Checks that the index equals a commit of its file, and sets the job's path to that file. */
bool use_file_of(struct file_job *work, const bitmill_index *index);

/* Returns a new index that equals the open file's last commit. Returns NULL if `index` still does,
 * or on failure. `flags` is 0 or HOLDS_LOCK. */
bitmill_index *refresh(struct file_job *work, int descriptor, unsigned flags,
                       const bitmill_index *index);

/* Ends a job that has a context. Stores `made` in `*handle` on success, and destroys it on
 * failure. */
bitmill_status file_job_end_with(struct file_job *work, bitmill_index *made, bitmill_index **handle,
                                 bitmill_error *error);

#endif
