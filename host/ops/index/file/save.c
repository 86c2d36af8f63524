#include "appender.h"
#include "replacement.h"

static void take_block(void *appender, const struct row_block *block) {
    put_rows(appender, block, NULL);
}

static void save(struct file_job *work, const bitmill_index *index) {
    struct replacement replacement;
    if (replacement_begin(work, &replacement, false)) {
        struct appender appender;
        appender_start_file(&appender, work, replacement.descriptor, &index->facts);
        appender.reports_progress = false;
        begin_rows(&appender, index_live_rows(index));
        index_export(&work->job, index, take_block, &appender);
        end_rows(&appender);
        appender_finish(&appender);
    }
    replacement_end(work, &replacement);
}

bitmill_status bitmill_index_save(bitmill_context *context, const bitmill_index *index,
                                  const char *path, const bitmill_call *call,
                                  bitmill_error *error) {
    struct file_job work = {0};
    if (index_job_begin(&work.job, context, call) && job_admit_index(&work.job, index) &&
        file_job_set_path(&work, path, "path"))
        save(&work, index);
    return file_job_end(&work, error);
}
