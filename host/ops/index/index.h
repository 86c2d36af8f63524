/* The inside of an index: a list of segments by rising row number, which never changes once the
 * call that made it has ended. */
#ifndef INDEX_INDEX_H
#define INDEX_INDEX_H

#include "segment.h"

/* The work that small changes have left for later; see deferred.h. */
struct deferred {
    bool is_pending;          /* a device cannot scan the segments as they are */
    size_t tail_segments;     /* so many of the last segments have not been placed */
    struct row_block removed; /* the numbers of removed rows that their masks still call live */
    size_t changed_rows;      /* added or removed since the last full reorganisation */
};

struct bitmill_index {
    cl_context opencl; /* of the first device */
    size_t device_count;
    uint64_t
        lineage; /* the same in all versions of an index, in which a number means the same row */
    struct index_facts facts;
    size_t max_device_bytes; /* 0 for the default; see device_allowance */
    size_t segment_count, segment_room;
    struct segment *segments;

    /* For file/, which defines both. An index hands them on to those that are made from it. */
    struct shared *file_state;            /* the commit that it was loaded from, or NULL */
    _Atomic(struct shared *) saved_files; /* what it has been saved to, or NULL */

    struct deferred deferred;
    _Atomic(bitmill_index *) twin; /* the same rows with nothing pending, once it was searched */
};

/* The twin if there is one, and else the index. */
static inline const bitmill_index *latest_form(const bitmill_index *index) {
    const bitmill_index *twin = index->twin;
    return twin ? twin : index;
}

/* Begins a job that blocks and takes no variant, with a struct of arguments or without. */
bool index_job_begin_with(struct job *job, bitmill_context *context, const bitmill_call *call,
                          void *args, size_t args_bytes, const void *callers_args);
bool index_job_begin(struct job *job, bitmill_context *context, const bitmill_call *call);

/* Ends such a job, and hands `made` to the caller, or destroys it if the job failed. */
bitmill_status index_job_end(struct job *job, bitmill_index *made, bitmill_index **handle,
                             bitmill_error *error);

/* Checks that an index is given, and is of the job's context. */
bool validate_index(struct job *job, const bitmill_index *index);

/* Checks that the caller gave a place for a new handle. */
bool validate_handle(struct job *job, const void *handle, const char *name);

/* An index with a copy of the facts and no segments. NULL on failure, as for the next. */
bitmill_index *index_begin(struct job *job, const struct index_facts *facts,
                           size_t max_device_bytes);

/* Gives a copy of the offset, which may be NULL, to a new index that owns none yet. */
void index_set_offset(struct job *job, bitmill_index *index, const double *offset);

/* A new index that shares all the segments of another, or of its twin if it has one. */
bitmill_index *index_copy(struct job *job, const bitmill_index *index);

/* Takes over the segment's references, even if it fails. */
void index_append(struct job *job, bitmill_index *index, struct segment segment);

/* Empties the index, and returns its segments for the caller to release and free. */
struct segment *index_take_segments(bitmill_index *index, size_t *count);

/* Unlike `live_rows`, these two allow for deferred removals. */
uint64_t index_live_rows(const bitmill_index *index);
size_t live_rows_of(const bitmill_index *index, const struct segment *segment);

/* Where a row is stored. */
struct row_place {
    size_t segment, ordinal;
};

bool is_live_at(const bitmill_index *index, struct row_place place);

/* The only segment that could hold the row, in an index that has any. */
size_t segment_of_row(const bitmill_index *index, uint64_t row);

/* False if the index has no such live row. */
bool locate_row(const bitmill_index *index, uint64_t row, struct row_place *place);

/* The same for `rows[at]`, of a caller's list. It records why not. */
bool locate_listed_row(const bitmill_index *index, const uint64_t *rows, size_t at,
                       struct row_place *place, bitmill_error *error);

/* Gives a segment a mask that no other has, and that is not on the device yet, to be edited. */
void own_mask(struct job *job, struct segment *segment);

/* Marks a row deleted in an index that is being made. */
void mask_row(struct job *job, bitmill_index *index, struct row_place place);

/* The same for all rows of `deferred.removed`, which it empties. */
void mask_listed_removals(struct job *job, bitmill_index *index);

/* Marks rows deleted in `changed`, which is a fresh copy of `index`. */
void mask_rows(struct job *job, const bitmill_index *index, const uint64_t *rows, size_t count,
               bitmill_index *changed);

/* Rows that were read from a file, and the removals that came with them. */
struct stored_changes {
    const struct row_block *blocks; /* of any size and number; their owners hold numbers and ids */
    size_t block_count;
    struct shared *rows_owner;
    bool may_stream;         /* from the blocks; otherwise rows that stay on the host are copied */
    const uint64_t *removed; /* each is a live row of the index or of a block */
    size_t removed_count;
    uint64_t next_row;
};

/* A new index with the changes, whose rows follow those of `base`. It renews a stale centre, unless
 * the `centre_row` of `base` is 0. NULL on failure. */
bitmill_index *index_with_changes(struct job *job, const bitmill_index *base,
                                  const struct stored_changes *changes);

/* Hands over the live rows from the number `first_row` on, by rising number, side by side, in
 * blocks that last until `take` returns. `take` records its own failure in the job. */
void index_export(struct job *job, const bitmill_index *source, uint64_t first_row,
                  void (*take)(void *user, const struct row_block *block), void *user);

#endif
