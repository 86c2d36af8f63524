/* Reads an index file into a snapshot: the file as it was at one commit, mapped into memory, with a
 * table of where its rows lie. Readers take no lock, because committed records never change. */
#ifndef FILE_READER_H
#define FILE_READER_H

#include "access.h"
#include "index/index.h"
#include "layout.h"

/* Rows with consecutive numbers that are contiguous in one block, starting at its row `place`. */
struct extent {
    struct run run;
    size_t block, place;
};

struct extents {
    struct extent *items; /* by rising number */
    size_t count;
    uint64_t rows;
};

struct bitmill_index_file {
    struct shared shared;
    struct file_header header;
    unsigned flags; /* enum snapshot_flag */
    bool is_verified;

    /* The snapshot covers the file's bytes from `start` to header.file_bytes. They are mapped, or
     * are a private copy. `start` is 0, except in a snapshot of what follows an earlier commit. */
    const char *bytes;
    size_t start;
    uint32_t checksum_before; /* of the records before `start` */
    uint64_t first_row;       /* the lowest number that a row after `start` can have */
    bool is_copy;

    struct index_facts facts;
    size_t record_count;
    struct row_block *blocks; /* one for each record of rows; row numbers are in the extents */
    size_t block_count;
    struct extents stored, live; /* all rows in the file, and those that were not removed */
    struct runs removed;

    char *absolute_path;
    char path[]; /* as the caller gave it, for messages */
};

enum snapshot_flag {
    SKIP_CHECKSUM = 1,
    HOLDS_LOCK = 2,
    APPLIES_OFFSET = 4, /* without it, a file that has an offset is refused */

    /* Copy the bytes into private memory, unless the file is large. Another program may then
     * truncate or overwrite the file while the snapshot is in use. */
    PREFER_COPY = 8,
};

bool read_header(struct file_job *work, int descriptor, unsigned flags, struct file_header *header);

/* Returns NULL on failure. The snapshot does not keep the descriptor. */
bitmill_index_file *snapshot_take(struct file_job *work, int descriptor, unsigned flags);

/* A snapshot of only the records that follow the commit `earlier`, in a file whose header is now
 * `header`. It has no list of live rows, and its removals may name earlier rows. The job fails with
 * BITMILL_BAD_FILE unless the file is that commit followed by rows and removals. */
bitmill_index_file *snapshot_take_since(struct file_job *work, int descriptor, unsigned flags,
                                        const struct file_header *earlier,
                                        const struct file_header *header);

/* Opens the job's path read-only, and takes a snapshot of it. */
bitmill_index_file *snapshot_open(struct file_job *work, unsigned flags);

/* Runs the checks that SKIP_CHECKSUM left out, if the snapshot was taken with that flag. */
bool snapshot_verify(struct file_job *work, const bitmill_index_file *file);

/* The part of snapshot_verify that checks the ids' offsets. Read no id before this has passed. */
bool verify_ids(struct file_job *work, const bitmill_index_file *file);

/* Checks that no other program has overwritten a mapped snapshot. Call it after using the rows. */
bool snapshot_confirm(struct file_job *work, const bitmill_index_file *file);

/* The record head that precedes a whole block of the snapshot. */
static inline const struct record_head *head_of_block(const struct row_block *block) {
    return (const struct record_head *)block->rows - 1;
}

/* The rows of one extent, where they lie in the mapping. */
struct row_block rows_of_extent(const bitmill_index_file *file, const struct extent *extent);

#endif
