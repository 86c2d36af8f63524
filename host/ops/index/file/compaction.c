#include "compaction.h"

#include "os_files.h"

/* A file is compacted once its waste exceeds half of its live bytes plus an allowance for small
 * files. The waste is the bytes of removed rows, plus a fixed charge per record for the time that
 * it adds to a load. A compaction therefore writes at most twice the waste, and a small file is
 * rewritten once per 128 updates. */
#define RECORD_CHARGE_BYTES (64 * KIB)
#define WASTE_ALLOWANCE_BYTES (8 * MIB)

static bool is_worth_compacting(const struct file_summary *file) {
    double bytes = (double)file->header.file_bytes;
    double live_bytes = bytes * (double)file->live_rows / (double)larger(file->stored_rows, 1);
    double waste = bytes - live_bytes + (double)(file->record_count * RECORD_CHARGE_BYTES);
    return waste > live_bytes / 2 + (double)WASTE_ALLOWANCE_BYTES;
}

void summarise_commit(struct file_summary *summary, const struct index_writer *writer,
                      uint64_t added_rows, uint64_t removed_rows) {
    summary->header = writer->header;
    summary->record_count += writer->record_count;
    summary->stored_rows += added_rows;
    summary->live_rows += added_rows - removed_rows;
}

void compact(struct file_job *work, const bitmill_index_file *file, struct file_summary *summary) {
    struct replacement replacement;
    struct index_writer writer = {0};
    if (replacement_begin(work, &replacement, true)) {
        index_writer_start_file(&writer, work, replacement.descriptor, &file->facts);
        begin_rows(&writer, file->live.rows);
        for (size_t i = 0; i < file->live.count && file_job_ok(work); i++) {
            struct row_block block = rows_of_extent(file, &file->live.items[i]);
            put_rows(&writer, &block);
        }
        end_rows(&writer);
        index_writer_finish(&writer);
    }
    replacement_end(work, &replacement);
    if (file_job_ok(work)) {
        *summary = (struct file_summary){0};
        summarise_commit(summary, &writer, file->live.rows, 0);
    }
}

/* A file with several hard links is skipped, because its other names would keep the old contents.
 */
void compact_if_due(const struct file_job *work, int descriptor, struct file_summary *summary) {
    struct os_status status;
    if (!is_worth_compacting(summary) || !os_status_of(descriptor, &status) || status.links != 1)
        return;
    struct file_job attempt = {.job = {.call = work->job.call, .progress = work->job.progress},
                               .path = work->path};
    struct phase whole = job_enter_phase(&attempt.job, 0, 0, 1); /* checking is the shorter part */
    bitmill_index_file *file = snapshot_take(&attempt, descriptor, HOLDS_LOCK | APPLIES_OFFSET);
    job_leave_phase(&attempt.job, whole);
    if (file)
        compact(&attempt, file, summary);
    bitmill_index_file_close(file);
}
