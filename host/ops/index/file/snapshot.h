/* An index file as it was at one commit: mapped, with a table of where its rows lie. */
#ifndef FILE_SNAPSHOT_H
#define FILE_SNAPSHOT_H

#include "file_job.h"
#include "index/index.h"
#include "layout.h"
#include "runs.h"

/* Rows with consecutive numbers that lie side by side, from `place` on in one block. */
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
    struct row_block *blocks; /* one for each record of rows; the extents have their numbers */
    size_t block_count;
    struct extents stored, live;
    struct runs removed;

    char path[];
};

enum snapshot_flag {
    SKIP_CHECKSUM = 1,
    HOLDS_LOCK = 2,
};

/* NULL on failure. It does not need the descriptor afterwards. */
bitmill_index_file *snapshot_take(struct file_job *work, int descriptor, unsigned flags);

/* The same for the job's path, as a reader. */
bitmill_index_file *snapshot_open(struct file_job *work, unsigned flags);

/* Makes up for SKIP_CHECKSUM. */
bool snapshot_verify(struct file_job *work, const bitmill_index_file *file);

/* The parts of that, and of taking a snapshot. Nothing may read ids that have not been checked. */
bool check_checksum(struct file_job *work, const bitmill_index_file *file);
bool check_ids(struct file_job *work, const bitmill_index_file *file);
bool read_records(struct file_job *work, bitmill_index_file *file);

struct row_block rows_of_extent(const bitmill_index_file *file, const struct extent *extent);

#define DAMAGED(work, ...) file_fail(work, BITMILL_BAD_FILE, "is damaged: " __VA_ARGS__)

#endif
