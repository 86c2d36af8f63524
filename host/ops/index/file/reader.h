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
    const char *mapping; /* of header.file_bytes */
    bool is_verified;

    struct index_facts facts;
    size_t record_count;
    struct row_block *blocks; /* one for each record of rows; row numbers are in the extents */
    size_t block_count;
    struct extents stored, live; /* all rows in the file, and those that were not removed */
    struct runs removed;

    char path[];
};

enum snapshot_flag {
    SKIP_CHECKSUM = 1,
    HOLDS_LOCK = 2,
    APPLIES_OFFSET = 4, /* without it, snapshot_open refuses a file that has an offset */
};

/* Returns NULL on failure. The snapshot does not keep the descriptor. */
bitmill_index_file *snapshot_take(struct file_job *work, int descriptor, unsigned flags);

/* Opens the job's path read-only, and takes a snapshot of it. */
bitmill_index_file *snapshot_open(struct file_job *work, unsigned flags);

/* Runs the checks that SKIP_CHECKSUM left out, if the snapshot was taken with that flag. */
bool snapshot_verify(struct file_job *work, const bitmill_index_file *file);

/* The part of that which checks the offsets of the ids. No id may be read before this has passed.
 */
bool verify_ids(struct file_job *work, const bitmill_index_file *file);

/* The rows of one extent, where they lie in the mapping. */
struct row_block rows_of_extent(const bitmill_index_file *file, const struct extent *extent);

#endif
