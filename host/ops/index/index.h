/* An index's internal structure: a list of segments in order of row number. An index is immutable
 * once the call that made it has returned. */
#ifndef INDEX_INDEX_H
#define INDEX_INDEX_H

#include "segment.h"

/* The work that small changes have deferred; see deferred.h. */
struct deferred {
    bool is_pending;          /* a device cannot scan the segments as they are */
    size_t tail_segments;     /* how many of the last segments are not placed yet */
    struct row_block removed; /* removed rows that are not yet marked in their masks */
    size_t changed_rows;      /* added or removed since the last full reorganisation */
};

struct bitmill_index {
    cl_context opencl; /* of the first device */
    size_t device_count;
    uint64_t lineage; /* see bitmill_index_info */
    struct index_facts facts;
    size_t max_device_bytes; /* 0 for the default; see device_allowance */
    size_t segment_count, segment_room;
    struct segment *segments;

    /* file/ defines both types. An index that is derived from this one inherits them. */
    struct shared *file_state;            /* the commit that it was loaded from, or NULL */
    _Atomic(struct shared *) saved_files; /* the files that it was saved to, or NULL */

    struct deferred deferred;
    _Atomic(bitmill_index *) twin; /* made by the first search; see deferred.h */
};

/* The twin if there is one, and else the index. */
static inline const bitmill_index *latest_form(const bitmill_index *index) {
    const bitmill_index *twin = index->twin;
    return twin ? twin : index;
}

/* Begin a blocking job that accepts no variant. The first form also imports an argument struct. */
bool index_job_begin_with(struct job *job, bitmill_context *context, const bitmill_call *call,
                          void *args, size_t args_bytes, const void *callers_args);
bool index_job_begin(struct job *job, bitmill_context *context, const bitmill_call *call);

/* Ends such a job. Stores `made` in `*handle` on success, and destroys it on failure. */
bitmill_status index_job_end(struct job *job, bitmill_index *made, bitmill_index **handle,
                             bitmill_error *error);

/* Checks that the index is not NULL, and belongs to the job's context. */
bool validate_index(struct job *job, const bitmill_index *index);

/* Checks that the output pointer for a new handle is not NULL. */
bool validate_handle(struct job *job, const void *handle, const char *name);

/* Returns a new index with a copy of the facts and no segments, or NULL on failure. */
bitmill_index *index_begin(struct job *job, const struct index_facts *facts,
                           size_t max_device_bytes);

/* Copies the offset, which may be NULL, into a new index that has no offset yet. */
void index_set_offset(struct job *job, bitmill_index *index, const double *offset);

/* Returns a new index that shares all segments of `index`, or of its twin if it has one. Returns
 * NULL on failure. */
bitmill_index *index_copy(struct job *job, const bitmill_index *index);

/* Takes over the segment's references, even if it fails. */
void index_append(struct job *job, bitmill_index *index, struct segment segment);

/* Empties the index, and returns its segments for the caller to release and free. */
struct segment *index_take_segments(bitmill_index *index, size_t *count);

/* Unlike `live_rows`, these two counts exclude rows whose removal is deferred. */
uint64_t index_live_rows(const bitmill_index *index);
size_t live_rows_of(const bitmill_index *index, const struct segment *segment);

/* Where a row is stored. */
struct row_place {
    size_t segment, ordinal;
};

bool is_live_at(const bitmill_index *index, struct row_place place);

/* Returns the only segment that could hold the row. The index must have a segment. */
size_t segment_of_row(const bitmill_index *index, uint64_t row);

/* Returns false if the index has no live row with this number. */
bool locate_row(const bitmill_index *index, uint64_t row, struct row_place *place);

/* Locates `rows[at]`, from a caller's list. If that is not a live row, `error` says why. */
bool locate_listed_row(const bitmill_index *index, const uint64_t *rows, size_t at,
                       struct row_place *place, bitmill_error *error);

/* Makes the segment's mask safe to edit, by copying it if it is shared or already on the device. */
void own_mask(struct job *job, struct segment *segment);

/* Marks a row deleted in an index that is being made. */
void mask_row(struct job *job, bitmill_index *index, struct row_place place);

/* Marks all rows of `deferred.removed` as deleted, and empties that list. */
void mask_listed_removals(struct job *job, bitmill_index *index);

/* Marks rows deleted in `changed`, which is a fresh copy of `index`. */
void mask_rows(struct job *job, const bitmill_index *index, const uint64_t *rows, size_t count,
               bitmill_index *changed);

/* Rows that were read from a file, and the removals that came with them. */
struct stored_changes {
    const struct row_block *blocks; /* of any size and number; their owners hold numbers and ids */
    size_t block_count;
    struct shared *rows_owner;
    bool may_stream;         /* if false, rows that stay on the host are copied */
    const uint64_t *removed; /* each is a live row of the index or of a block */
    size_t removed_count;
    uint64_t next_row;
};

/* Returns a new index: `base` with the changes applied, and the new rows after its own. Recomputes
 * a stale centre, unless the `centre_row` of `base` is 0. Returns NULL on failure. */
bitmill_index *index_with_changes(struct job *job, const bitmill_index *base,
                                  const struct stored_changes *changes);

/* Passes the live rows from the number `first_row` on to `take`, in order. Each block's rows are
 * contiguous, and are valid until `take` returns. `take` must record any failure in the job. */
void index_export(struct job *job, const bitmill_index *source, uint64_t first_row,
                  void (*take)(void *user, const struct row_block *block), void *user);

#endif
