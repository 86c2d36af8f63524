/* Compaction: rewriting an index file with only its live rows, and deciding when that is due. */
#ifndef FILE_COMPACTION_H
#define FILE_COMPACTION_H

#include "reader.h"
#include "writer.h"

/* The facts about a file that a writer needs to append to it, and to decide when to compact it. */
struct file_summary {
    struct file_header header;
    size_t record_count;
    uint64_t stored_rows, live_rows;
};

static inline struct file_summary summary_of(const bitmill_index_file *file) {
    return (struct file_summary){.header = file->header,
                                 .record_count = file->record_count,
                                 .stored_rows = file->stored.rows,
                                 .live_rows = file->live.rows};
}

/* Brings the summary up to date with what the writer has committed. */
void summarise_commit(struct file_summary *summary, const struct index_writer *writer,
                      uint64_t added_rows, uint64_t removed_rows);

/* The caller holds the file's lock. The snapshot must have been verified, or damaged rows would get
 * a new, valid checksum. On success, `summary` describes the new file. */
void compact(struct file_job *work, const bitmill_index_file *file, struct file_summary *summary);

/* Compacts the file if it has enough waste, and then updates the summary. Call it after a commit,
 * with the lock still held. A failure is ignored: the commit stands, and a later change tries
 * again. */
void compact_if_due(const struct file_job *work, int descriptor, struct file_summary *summary);

#endif
