#include "update.h"

#include "lock.h"
#include "replacement.h"

#include <sys/stat.h>

/* A file is compacted once its waste passes half of its live bytes, plus an allowance that spares
 * small files. Waste is the removed rows, and a charge for each record that stands for the time
 * it adds to a load. So compacting writes at most twice the bytes that were charged for it, and a
 * small file is rewritten once in 128 updates. */
#define RECORD_CHARGE_BYTES (64 * KIB)
#define WASTE_ALLOWANCE_BYTES (8 * MIB)

/* The shares of progress. A file is checked some ten times as fast as it is written. */
enum {
    CHECKING = 2,
    APPENDING = 6,
    COMPACTING = 2,
    WHOLE = CHECKING + APPENDING + COMPACTING
};

static void set_stage(struct job *job, size_t before, size_t stage) {
    job_leave_share(job, (struct share){.width = 1});
    job_enter_share(job, before, stage, WHOLE);
}

static bool is_worth_compacting(const bitmill_index_file *file) {
    double bytes = (double)file->header.file_bytes;
    double live_bytes = bytes * (double)file->live.rows / (double)larger(file->stored.rows, 1);
    double waste = bytes - live_bytes + (double)(file->record_count * RECORD_CHARGE_BYTES);
    return waste > live_bytes / 2 + (double)WASTE_ALLOWANCE_BYTES;
}

/* The file has been verified, or the new checksum would vouch for damaged rows. */
static void compact(struct file_job *work, const bitmill_index_file *file) {
    struct replacement replacement;
    if (replacement_begin(work, &replacement, true)) {
        struct appender appender;
        appender_start_file(&appender, work, replacement.descriptor, &file->facts);
        begin_rows(&appender, file->live.rows);
        for (size_t i = 0; i < file->live.count && file_job_ok(work); i++) {
            struct row_block block = rows_of_extent(file, &file->live.items[i]);
            put_rows(&appender, &block, NULL);
        }
        end_rows(&appender);
        appender_finish(&appender);
    }
    replacement_end(work, &replacement);
}

/* The update is committed, and stands whatever happens here: a later one will try again. A file
 * with a second name is left alone, because that name would keep the old file. */
static void compact_if_due(const struct update *update) {
    struct file_job attempt = *update->work;
    struct stat status;
    if (fstat(update->descriptor, &status) != 0 || status.st_nlink != 1)
        return;
    set_stage(&attempt.job, CHECKING + APPENDING, 0);
    bitmill_index_file *file =
        snapshot_take(&attempt, update->descriptor, HOLDS_LOCK | SKIP_CHECKSUM);
    if (file && is_worth_compacting(file) && snapshot_verify(&attempt, file)) {
        set_stage(&attempt.job, CHECKING + APPENDING, COMPACTING);
        compact(&attempt, file);
    }
    bitmill_index_file_close(file);
}

bool update_begin(struct update *update, struct file_job *work, bool skip_checksum) {
    *update = (struct update){.work = work, .descriptor = open_locked(work)};
    set_stage(&work->job, 0, CHECKING);
    update->file =
        snapshot_take(work, update->descriptor, HOLDS_LOCK | (skip_checksum ? SKIP_CHECKSUM : 0));
    set_stage(&work->job, CHECKING, APPENDING);
    return update->file != NULL;
}

struct appender *update_appender(struct update *update) {
    const bitmill_index_file *file = update->file;
    update->is_appending = true;
    appender_resume(&update->appender, update->work, update->descriptor, &file->header,
                    &file->facts.format);
    return &update->appender;
}

void update_end(struct update *update) {
    if (update->is_appending)
        appender_finish(&update->appender);
    if (update->is_appending && file_job_ok(update->work))
        compact_if_due(update);
    close_locked(update->descriptor);
    bitmill_index_file_close(update->file);
}

bitmill_status bitmill_index_file_compact(const char *path, const bitmill_call *call,
                                          bitmill_error *error) {
    struct file_job work;
    if (file_job_begin(&work, call) && file_job_set_path(&work, path, "path")) {
        struct update update;
        if (update_begin(&update, &work, false)) {
            set_stage(&work.job, CHECKING, WHOLE - CHECKING);
            compact(&work, update.file);
        }
        update_end(&update);
    }
    return file_job_end(&work, error);
}
