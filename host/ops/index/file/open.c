/* What a reader can do with a file and no device. */
#include "snapshot.h"

bitmill_status bitmill_index_file_open(const bitmill_index_file_open_args *callers_args,
                                       bitmill_index_file **file, const bitmill_call *call,
                                       bitmill_error *error) {
    struct file_job work;
    bitmill_index_file_open_args args;
    file_job_begin(&work, call);
    if (file)
        *file = NULL;
    if (!file)
        REJECT(&work.job.error, "file is NULL");
    else if (import_struct(&args, sizeof args, callers_args, "args", &work.job.error) &&
             file_job_set_path(&work, args.path, "args->path"))
        *file = snapshot_open(&work, args.skip_checksum ? SKIP_CHECKSUM : 0);
    return file_job_end(&work, error);
}

void bitmill_index_file_close(bitmill_index_file *file) {
    if (file)
        shared_release(&file->shared);
}

bitmill_status bitmill_index_file_describe(const bitmill_index_file *file,
                                           bitmill_index_info *index, bitmill_index_file_info *info,
                                           bitmill_error *error) {
    bitmill_error outcome = {0};
    if (!file) {
        REJECT(&outcome, "file is NULL");
        return conclude(&outcome, error);
    }
    bitmill_index_info of_index = {.rows = file->live.rows,
                                   .next_row = file->facts.next_row,
                                   .has_ids = file->facts.has_ids,
                                   .metadata = file->facts.metadata};
    describe_format(&file->facts.format, &of_index);
    bitmill_index_file_info of_file = {.version = file->header.version,
                                       .bytes = file->header.file_bytes,
                                       .removed_rows = file->stored.rows - file->live.rows};
    if (index)
        export_struct(&of_index, sizeof of_index, index, "index", &outcome);
    if (info)
        export_struct(&of_file, sizeof of_file, info, "info", &outcome);
    return conclude(&outcome, error);
}

void bitmill_index_file_visit(const bitmill_index_file *file,
                              bool (*on_rows)(void *user, uint64_t first_row, const void *rows,
                                              size_t count),
                              void *user) {
    for (size_t i = 0; file && on_rows && i < file->live.count; i++) {
        struct row_block block = rows_of_extent(file, &file->live.items[i]);
        if (!on_rows(user, block.first_row, block.rows, block.count))
            return;
    }
}
