/* Appends records to an index file, in bounded memory, and commits them. After the job's first
 * failure every function here does nothing, so callers need no error paths. */
#ifndef FILE_WRITER_H
#define FILE_WRITER_H

#include "access.h"
#include "index/index.h"
#include "layout.h"

/* A stretch of the file that is written sequentially, through a buffer, with a running checksum. */
struct section {
    struct file_job *work;
    int descriptor;
    char *buffer;
    size_t start;             /* in the file */
    size_t written, buffered; /* bytes */
    uint32_t checksum;        /* of the written bytes */
};

struct index_writer {
    struct file_job *work;
    int descriptor;
    struct row_format format;
    struct file_header header; /* as it will be committed */
    size_t committed_bytes;
    size_t record_count; /* of those that this writer appended */

    /* The record being written. The sizes of its rows and of its id offsets are known in advance,
     * so these two sections and the tail (id text, then runs) fill concurrently, in one pass over
     * the rows. */
    struct record_head head;
    struct section data, id_starts, tail;
    struct runs runs;
    bool reports_progress; /* false if the source of the rows reports it instead */
};

/* Starts an empty file, and appends the records that describe the index, such as its metadata. */
void index_writer_start_file(struct index_writer *writer, struct file_job *work, int descriptor,
                             const struct index_facts *facts);

/* Continues after a file's last commit. The caller must hold the file's lock. */
void index_writer_resume(struct index_writer *writer, struct file_job *work, int descriptor,
                         const struct file_header *header, const struct row_format *format);

/* Call this before appending rows. It sets the header's flags for ids, and appends the offset and
 * the centre if the file lacks them. `stored` describes the file without the new rows, and `facts`
 * with them. */
void prepare_for_rows(struct index_writer *writer, const struct index_facts *stored,
                      const struct index_facts *facts);

void append_removal(struct index_writer *writer, const struct runs *removed);

/* Appends one record of `count` rows. Pass them to put_rows in any number of blocks, in order of
 * row number. */
void begin_rows(struct index_writer *writer, size_t count);
void put_rows(struct index_writer *writer, const struct row_block *block);
void end_rows(struct index_writer *writer);

/* Appends an index's `count` live rows from the number `first_row` on, as one record. */
void append_rows_of(struct index_writer *writer, const bitmill_index *index, uint64_t first_row,
                    size_t count);

/* Commits the records, or rolls them back if the job has failed, and frees the writer's buffers. */
void index_writer_finish(struct index_writer *writer);

/* Truncates the file to its last commit. No reader looks beyond that, so it is safe at any time.
 * Windows may refuse while the file is mapped. The next records are then written over the rest. */
void drop_uncommitted(const struct index_writer *writer);

#endif
