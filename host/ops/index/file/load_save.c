/* Between an index file and an index on a device. A loaded index copies no rows on the host: its
 * blocks point into the file's mapping, and keep that mapping alive. */
#include "reader.h"
#include "writer.h"

#include <stdlib.h>

/* ---- Loading ---- */

/* The memory that a loaded index's blocks point into. It lives as long as any segment that uses it.
 */
struct backing {
    struct shared shared;
    struct shared *file;
    uint64_t numbers[]; /* of the rows in those blocks whose numbers have gaps */
};

static void destroy_backing(struct shared *shared) {
    struct backing *backing = (struct backing *)shared;
    shared_release(backing->file);
    free(backing);
}

static bool is_in_block_with_gaps(const bitmill_index_file *file, const struct extent *extent) {
    return extent->run.count < file->blocks[extent->block].count;
}

static struct backing *make_backing(const bitmill_index_file *file, bitmill_error *error) {
    size_t numbers = 0;
    for (size_t i = 0; i < file->stored.count; i++)
        if (is_in_block_with_gaps(file, &file->stored.items[i]))
            numbers += file->stored.items[i].run.count;
    struct backing *backing = allocate(error, 1, sizeof *backing + numbers * sizeof(uint64_t));
    if (!backing)
        return NULL;
    shared_init(&backing->shared, destroy_backing);
    backing->file = (struct shared *)&file->shared;
    shared_retain(backing->file);
    return backing;
}

/* Writes each row number of the run, and returns the position after the last one. */
static uint64_t *expand_run(struct run run, uint64_t *numbers) {
    for (uint64_t row = run.first; row < end_of_run(run); row++)
        *numbers++ = row;
    return numbers;
}

/* Gives each block its row numbers: a first row if they are consecutive, and otherwise a list. */
static void number_blocks(struct job *job, const bitmill_index_file *file, struct backing *backing,
                          struct row_block *blocks) {
    uint64_t *numbers = backing->numbers;
    for (size_t i = 0; i < file->stored.count; i++) {
        const struct extent *extent = &file->stored.items[i];
        bool has_gaps = is_in_block_with_gaps(file, extent);
        if (extent->place == 0) {
            struct row_block *block = &blocks[extent->block];
            *block = file->blocks[extent->block];
            block->first_row = extent->run.first;
            block->numbers = has_gaps ? numbers : NULL;
            block->owner = &backing->shared;
        }
        if (has_gaps)
            numbers = expand_run(extent->run, numbers);
        if (i % ROWS_BETWEEN_POLLS == 0 && !job_poll(job))
            return;
    }
}

static bitmill_index *index_of_file(struct job *job, const bitmill_index_file *file,
                                    size_t max_device_bytes) {
    size_t removed_count = file->stored.rows - file->live.rows;
    uint64_t *removed = allocate(&job->error, removed_count, sizeof *removed);
    struct row_block *blocks = allocate(&job->error, file->block_count, sizeof *blocks);
    struct backing *backing = make_backing(file, &job->error);
    bitmill_index *index = NULL;
    if (removed && blocks && backing) {
        uint64_t *next = removed;
        for (size_t i = 0; i < file->removed.count; i++)
            next = expand_run(file->removed.items[i], next);
        number_blocks(job, file, backing, blocks);
    }
    if (job_ok(job))
        index = index_from_blocks(job, &file->facts, blocks, file->block_count, removed,
                                  removed_count, max_device_bytes);
    if (backing)
        shared_release(&backing->shared);
    free(blocks);
    free(removed);
    return index;
}

/* Verifying the file counts as the first quarter of the progress. */
static bitmill_index *load(struct file_job *work, const bitmill_index_load_args *args) {
    struct job *job = &work->job;
    if (args->path && args->file) {
        REJECT(&job->error, "args->path and args->file are both set; set one");
        return NULL;
    }
    if (!file_job_set_path(work, args->file ? args->file->path : args->path, "args->path"))
        return NULL;
    struct share whole = job_enter_share(job, 0, 1, 4);
    bitmill_index_file *opened =
        args->file ? NULL : snapshot_open(work, args->applies_offset ? APPLIES_OFFSET : 0);
    const bitmill_index_file *file = args->file ? args->file : opened;
    bool is_valid = file && snapshot_verify(work, file);
    job_leave_share(job, whole);

    job_enter_share(job, 1, 3, 4);
    bitmill_index *index = is_valid ? index_of_file(job, file, args->max_device_bytes) : NULL;
    job_leave_share(job, whole);
    bitmill_index_file_close(opened);
    return index;
}

bitmill_status bitmill_index_load(bitmill_context *context,
                                  const bitmill_index_load_args *callers_args,
                                  bitmill_index **index, const bitmill_call *call,
                                  bitmill_error *error) {
    struct file_job work = {0};
    bitmill_index_load_args args;
    bitmill_index *loaded = NULL;
    if (index_job_begin_with(&work.job, context, call, &args, sizeof args, callers_args) &&
        validate_handle(&work.job, index, "index"))
        loaded = load(&work, &args);
    bitmill_status status = file_job_end(&work, error);
    if (status != BITMILL_OK)
        bitmill_index_destroy(loaded);
    if (index)
        *index = status == BITMILL_OK ? loaded : NULL;
    return status;
}

/* ---- Saving ---- */

static void write_block(void *writer, const struct row_block *block) {
    put_rows(writer, block, NULL);
}

static void save(struct file_job *work, const bitmill_index *index) {
    struct replacement replacement;
    if (replacement_begin(work, &replacement, false)) {
        struct index_writer writer;
        index_writer_start_file(&writer, work, replacement.descriptor, &index->facts);
        writer.reports_progress = false;
        begin_rows(&writer, index_live_rows(index));
        index_export(&work->job, index, write_block, &writer);
        end_rows(&writer);
        index_writer_finish(&writer);
    }
    replacement_end(work, &replacement);
}

bitmill_status bitmill_index_save(bitmill_context *context, const bitmill_index *index,
                                  const char *path, const bitmill_call *call,
                                  bitmill_error *error) {
    struct file_job work = {0};
    if (index_job_begin(&work.job, context, call) && validate_index(&work.job, index) &&
        file_job_set_path(&work, path, "path"))
        save(&work, index);
    return file_job_end(&work, error);
}
