/* A loaded index owns copies of its rows' numbers and ids, and of any rows that do not fit on the
 * device. So nothing that later happens to the file can change the index, or crash its searches. */
#include "load.h"

#include "os_files.h"
#include "saved_files.h"

#include <stdlib.h>
#include <string.h>

/* ---- From a snapshot's records to rows of an index ---- */

static bool is_in_block_with_gaps(const bitmill_index_file *file, const struct extent *extent) {
    return extent->run.count < file->blocks[extent->block].count;
}

/* Writes each row number of the run, and returns the position after the last one. */
static uint64_t *expand_run(struct run run, uint64_t *numbers) {
    for (uint64_t row = run.first; row < end_of_run(run); row++)
        *numbers++ = row;
    return numbers;
}

/* Allocates a block's own memory, and copies its ids there. Returns the space for its row
 * numbers. */
static uint64_t *copy_labels(struct job *job, struct row_block *block, bool has_gaps) {
    const struct record_head *head = head_of_block(block);
    size_t number_count = has_gaps ? block->count : 0;
    size_t id_bytes = head->id_start_bytes + head->id_text_bytes; /* adjacent in the file */
    uint64_t *memory =
        share_memory(&job->error, number_count * sizeof *memory + id_bytes, &block->owner);
    if (memory && block->id_starts) {
        block->id_starts = memcpy(memory + number_count, block->id_starts, id_bytes);
        block->id_text = (const char *)(block->id_starts + block->count);
    }
    block->numbers = has_gaps ? memory : NULL;
    return memory;
}

/* Gives each block its row numbers: a first row if they are consecutive, and otherwise a list. */
static void label_blocks(struct job *job, const bitmill_index_file *file,
                         struct row_block *blocks) {
    uint64_t *numbers = NULL;
    for (size_t i = 0; i < file->stored.count; i++) {
        const struct extent *extent = &file->stored.items[i];
        bool has_gaps = is_in_block_with_gaps(file, extent);
        if (extent->place == 0) {
            struct row_block *block = &blocks[extent->block];
            *block = file->blocks[extent->block];
            block->first_row = extent->run.first;
            numbers = copy_labels(job, block, has_gaps);
        }
        if (!numbers || (i % ROWS_BETWEEN_POLLS == 0 && !job_poll(job)))
            return;
        if (has_gaps)
            numbers = expand_run(extent->run, numbers);
    }
}

static size_t count_removed_rows(const bitmill_index_file *file) {
    size_t count = 0;
    for (size_t i = 0; i < file->removed.count; i++)
        count = size_sum(count, file->removed.items[i].count);
    return count;
}

/* Applies the snapshot's rows and removals to `base`, whose file they continue. */
static bitmill_index *apply_records(struct file_job *work, const bitmill_index *base,
                                    const bitmill_index_file *file, bool may_stream) {
    struct job *job = &work->job;
    size_t removed_count = count_removed_rows(file);
    if (removed_count > index_live_rows(base) + file->stored.rows) {
        DAMAGED(work, "it removes a row that it does not have");
        return NULL;
    }
    uint64_t *removed = allocate(&job->error, removed_count, sizeof *removed);
    struct row_block *blocks = allocate(&job->error, file->block_count, sizeof *blocks);
    if (removed && blocks) {
        uint64_t *next = removed;
        for (size_t i = 0; i < file->removed.count; i++)
            next = expand_run(file->removed.items[i], next);
        label_blocks(job, file, blocks);
    }
    struct stored_changes changes = {.blocks = blocks,
                                     .block_count = file->block_count,
                                     .rows_owner = (struct shared *)&file->shared,
                                     .may_stream = may_stream,
                                     .removed = removed,
                                     .removed_count = removed_count,
                                     .next_row = file->facts.next_row};
    bitmill_index *index = job_ok(job) ? index_with_changes(job, base, &changes) : NULL;
    if (index && job_wait(job))
        snapshot_confirm(work, file);
    for (size_t i = 0; blocks && i < file->block_count; i++)
        shared_release(blocks[i].owner);
    free(blocks);
    free(removed);
    return index;
}

/* ---- The state of the file ---- */

static void destroy_file_state(struct shared *shared) {
    free(shared);
}

struct file_state *renew_file_state(struct job *job, bitmill_index *index,
                                    const struct file_state *like, const char *path) {
    size_t path_bytes = strlen(path) + 1;
    struct file_state *state = allocate(&job->error, 1, sizeof *state + path_bytes);
    if (!state)
        return NULL;
    state->summary = like->summary;
    state->has_centre = like->has_centre;
    state->may_stream = like->may_stream;
    state->applies_offset = like->applies_offset;
    memcpy(state->path, path, path_bytes);
    shared_init(&state->shared, destroy_file_state);
    shared_release(index->file_state);
    index->file_state = &state->shared;
    return state;
}

bool use_file_of(struct file_job *work, const bitmill_index *index) {
    const struct file_state *state = file_state_of(index);
    if (!state)
        return REJECT(&work->job.error,
                      "the index was not loaded from a file; load or open the file to follow it");
    /* Every add raises the next row number, and every removal without an add lowers the count. */
    if (index->facts.next_row != state->summary.header.next_row ||
        index_live_rows(index) != state->summary.live_rows)
        return REJECT(&work->job.error,
                      "the index has changes that are not in its file, which would be lost");
    return file_job_set_path(work, state->path, "the index's path");
}

bitmill_status file_job_end_with(struct file_job *work, bitmill_index *made, bitmill_index **handle,
                                 bitmill_error *error) {
    bitmill_status status = file_job_end(work, error);
    if (status != BITMILL_OK)
        bitmill_index_destroy(made);
    if (handle)
        *handle = status == BITMILL_OK ? made : NULL;
    return status;
}

/* ---- Loading ---- */

static unsigned flags_for(bool may_stream, bool applies_offset) {
    return (may_stream ? 0 : PREFER_COPY) | (applies_offset ? APPLIES_OFFSET : 0);
}

/* Here and below, a function that fails may still return an index, for the caller to destroy. */
static bitmill_index *load_snapshot(struct file_job *work, const bitmill_index_file *file,
                                    size_t max_device_bytes, bool may_stream) {
    struct job *job = &work->job;
    struct phase whole = job_enter_phase(job, 1, 3, 4);
    struct index_facts facts = file->facts;
    if (file->header.version == 1) /* keep its centre, so that its hits do not change */
        facts.centre_row = 0;
    bitmill_index *empty = index_begin(job, &facts, max_device_bytes);
    bitmill_index *index = empty ? apply_records(work, empty, file, may_stream) : NULL;
    bitmill_index_destroy(empty);
    job_leave_phase(job, whole);

    struct file_state state = {.summary = summary_of(file),
                               .has_centre = file->facts.centre != NULL,
                               .may_stream = may_stream,
                               .applies_offset = file->flags & APPLIES_OFFSET};
    if (index && saved_files_of(job, index))
        renew_file_state(job, index, &state, file->absolute_path);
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
    struct phase whole = job_enter_phase(job, 0, 1, 4);
    bitmill_index_file *opened =
        args->file ? NULL : snapshot_open(work, flags_for(args->may_stream, args->applies_offset));
    const bitmill_index_file *file = args->file ? args->file : opened;
    bool is_valid = file && (opened || snapshot_confirm(work, file)) && snapshot_verify(work, file);
    job_leave_phase(job, whole);

    bitmill_index *index =
        is_valid ? load_snapshot(work, file, args->max_device_bytes, args->may_stream) : NULL;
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
    return file_job_end_with(&work, loaded, index, error);
}

/* ---- Refreshing ---- */

static bitmill_index *load_new_records(struct file_job *work, const bitmill_index *index,
                                       const bitmill_index_file *records) {
    const struct file_state *old = file_state_of(index);
    bitmill_index *refreshed = apply_records(work, index, records, old->may_stream);
    struct file_state *state =
        refreshed ? renew_file_state(&work->job, refreshed, old, old->path) : NULL;
    if (state) {
        state->summary.header = records->header;
        state->summary.record_count += records->record_count;
        state->summary.stored_rows += records->stored.rows;
        state->summary.live_rows = index_live_rows(refreshed);
    }
    return refreshed;
}

/* Compares an index's live rows with a file's, in order of row number. */
struct comparison {
    const bitmill_index_file *file;
    size_t extent;
    uint64_t equal_rows;
};

static void compare_block(void *user, const struct row_block *block) {
    struct comparison *walk = user;
    const struct extents *live = &walk->file->live;
    for (size_t i = 0; i < block->count; i++) {
        uint64_t row = number_at(block, i);
        while (walk->extent < live->count && end_of_run(live->items[walk->extent].run) <= row)
            walk->extent++;
        if (walk->extent == live->count || row < live->items[walk->extent].run.first)
            continue;
        struct row_block stored = rows_of_extent(walk->file, &live->items[walk->extent]);
        size_t at = row - stored.first_row;
        walk->equal_rows += !memcmp(block->rows + i * block->pitch, stored.rows + at * stored.pitch,
                                    stored.pitch) &&
                            (!block->id_text || !strcmp(id_at(block, i), id_at(&stored, at)));
    }
}

/* Whether each of the index's row numbers means the same row in the file, or no row. That holds
 * after a compaction, and not after another index has replaced the file. */
static bool has_same_numbering(struct job *job, const bitmill_index *index,
                               const bitmill_index_file *file) {
    const struct index_facts *facts = &index->facts;
    if (file->facts.next_row < facts->next_row || file->facts.has_ids != facts->has_ids ||
        row_bytes_of(&file->facts.format) != row_bytes_of(&facts->format))
        return facts->next_row == 0;
    uint64_t old_rows = 0;
    for (size_t i = 0; i < file->live.count; i++) {
        struct run run = file->live.items[i].run;
        old_rows += smaller(end_of_run(run), facts->next_row) - smaller(run.first, facts->next_row);
    }
    struct comparison walk = {.file = file};
    struct phase whole = job_enter_phase(job, 1, 0, 4);
    index_export(job, index, 0, compare_block, &walk);
    job_leave_phase(job, whole);
    return walk.equal_rows == old_rows;
}

/* Filters are sets of row numbers, so they stay valid only if the numbering does. */
static bitmill_index *load_again(struct file_job *work, int descriptor, unsigned flags,
                                 const bitmill_index *index) {
    struct phase whole = job_enter_phase(&work->job, 0, 1, 4);
    bitmill_index_file *file = snapshot_take(work, descriptor, flags);
    job_leave_phase(&work->job, whole);
    bool keeps_filters = file && has_same_numbering(&work->job, index, file);
    bool may_stream = file_state_of(index)->may_stream;
    bitmill_index *loaded =
        file ? load_snapshot(work, file, index->max_device_bytes, may_stream) : NULL;
    if (loaded && keeps_filters)
        loaded->lineage = index->lineage;
    bitmill_index_file_close(file);
    return loaded;
}

bitmill_index *refresh(struct file_job *work, int descriptor, unsigned flags,
                       const bitmill_index *index) {
    const struct file_state *state = file_state_of(index);
    const struct file_header *earlier = &state->summary.header;
    struct file_header header;
    flags |= flags_for(state->may_stream, state->applies_offset);
    if (!read_header(work, descriptor, flags, &header) || same_header(&header, earlier))
        return NULL;

    /* If the new bytes do not continue the index, the file was compacted, replaced or damaged. A
     * whole load deals with all three, so that first failure is not reported. */
    struct file_job attempt = {.job.progress.phase.width = 1, .path = work->path};
    bitmill_index_file *records =
        snapshot_take_since(&attempt, descriptor, flags, earlier, &header);
    bitmill_index *refreshed = records ? load_new_records(work, index, records)
                                       : load_again(work, descriptor, flags, index);
    bitmill_index_file_close(records);
    return refreshed;
}

bitmill_status bitmill_index_refresh(bitmill_context *context, const bitmill_index *index,
                                     bitmill_index **refreshed, const bitmill_call *call,
                                     bitmill_error *error) {
    struct file_job work = {0};
    bitmill_index *made = NULL;
    int descriptor = -1;
    if (index_job_begin(&work.job, context, call) &&
        validate_handle(&work.job, refreshed, "refreshed") && validate_index(&work.job, index) &&
        use_file_of(&work, index))
        descriptor = open_regular_file(&work, OS_READ);
    if (descriptor >= 0) {
        made = refresh(&work, descriptor, 0, index);
        os_close(descriptor);
    }
    return file_job_end_with(&work, made, refreshed, error);
}
