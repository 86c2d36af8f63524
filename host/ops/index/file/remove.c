/* Removing rows from a file. They are looked up under the lock, so an id means the rows that have
 * it at that moment. */
#include "update.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int against_extent(const void *key, const void *item) {
    uint64_t row = *(const uint64_t *)key;
    const struct extent *extent = item;
    return (row >= end_of_run(extent->run)) - (row < extent->run.first);
}

static bool has_live_row(const bitmill_index_file *file, uint64_t row) {
    const struct extents *live = &file->live;
    return live->count > 0 &&
           bsearch(&row, live->items, live->count, sizeof *live->items, against_extent);
}

static bool collect_numbers(struct file_job *work, const bitmill_index_file *file,
                            const bitmill_index_file_remove_args *args, struct runs *doomed) {
    for (size_t i = 0; i < args->row_count; i++) {
        uint64_t row = args->rows[i];
        if (!has_live_row(file, row))
            return file_fail(work, BITMILL_INVALID_ARGUMENT, "has no row %" PRIu64 "%s", row,
                             row < file->facts.next_row ? "; it was removed" : "");
        if (!runs_append(doomed, (struct run){row, 1}, &work->job.error) ||
            (i % ROWS_BETWEEN_POLLS == 0 && !job_poll(&work->job)))
            return false;
    }
    return true;
}

/* The wanted ids, in a hash table with linear probing that is at most half full. */
struct id_set {
    struct id_slot {
        const char *id;
        bool is_found;
    } * slots;
    size_t size;
};

/* The id's slot, or the empty one where it would go. The hash is FNV-1a. */
static struct id_slot *slot_of(const struct id_set *set, const char *id) {
    uint64_t hash = 0xCBF29CE484222325U;
    for (const char *at = id; *at; at++)
        hash = (hash ^ (uint8_t)*at) * 0x100000001B3U;
    size_t place = hash % set->size;
    while (set->slots[place].id && strcmp(set->slots[place].id, id) != 0)
        place = (place + 1) % set->size;
    return &set->slots[place];
}

static bool match_ids(struct file_job *work, const bitmill_index_file *file, struct id_set *set,
                      struct runs *doomed) {
    size_t done = 0;
    for (size_t i = 0; i < file->live.count; i++) {
        struct row_block block = rows_of_extent(file, &file->live.items[i]);
        for (size_t row = 0; row < block.count; row++) {
            struct id_slot *slot = slot_of(set, id_at(&block, row));
            if (slot->id) {
                slot->is_found = true;
                runs_append(doomed, (struct run){block.first_row + row, 1}, &work->job.error);
            }
            if (++done % ROWS_BETWEEN_POLLS == 0 &&
                !job_progress(&work->job, done, file->live.rows))
                return false;
        }
    }
    return file_job_ok(work);
}

static bool collect_ids(struct file_job *work, const bitmill_index_file *file,
                        const bitmill_index_file_remove_args *args, struct runs *doomed) {
    if (args->id_count == 0)
        return true;
    if (!file->facts.has_ids)
        return file_fail(work, BITMILL_INVALID_ARGUMENT, "has no ids; name its rows by number");
    if (!file->is_verified && !check_ids(work, file))
        return false;
    struct id_set set = {.size = size_sum(size_product(args->id_count, 2), 1)};
    set.slots = allocate(&work->job.error, set.size, sizeof *set.slots);
    if (!set.slots)
        return false;
    for (size_t i = 0; i < args->id_count; i++)
        slot_of(&set, args->ids[i])->id = args->ids[i];
    match_ids(work, file, &set, doomed);
    for (size_t i = 0; i < args->id_count && file_job_ok(work); i++)
        if (!slot_of(&set, args->ids[i])->is_found)
            file_fail(work, BITMILL_INVALID_ARGUMENT, "no row has the id '%.200s'", args->ids[i]);
    free(set.slots);
    return file_job_ok(work);
}

/* Sorts the runs and joins those that touch or overlap. Returns how many rows they hold. */
static uint64_t tidy(struct runs *runs) {
    runs_sort(runs);
    size_t kept = 0;
    for (size_t i = 0; i < runs->count; i++) {
        struct run run = runs->items[i];
        struct run *last = kept > 0 ? &runs->items[kept - 1] : NULL;
        if (last && run.first <= end_of_run(*last))
            last->count = larger(last->count, end_of_run(run) - last->first);
        else
            runs->items[kept++] = run;
    }
    runs->count = kept;
    uint64_t rows = 0;
    for (size_t i = 0; i < kept; i++)
        rows += runs->items[i].count;
    return rows;
}

static bool check_names(const bitmill_index_file_remove_args *args, bitmill_error *error) {
    if (args->row_count > 0 && !args->rows)
        return REJECT(error, "args->row_count is %zu, but args->rows is NULL", args->row_count);
    if (args->id_count > 0 && !args->ids)
        return REJECT(error, "args->id_count is %zu, but args->ids is NULL", args->id_count);
    for (size_t i = 0; i < args->id_count; i++)
        if (!args->ids[i])
            return REJECT(error, "args->ids[%zu] is NULL", i);
    return true;
}

static void remove_rows(struct file_job *work, const bitmill_index_file_remove_args *args) {
    struct update update;
    struct runs doomed = {0};
    uint64_t rows = 0;
    if (update_begin(&update, work, args->skip_checksum) &&
        collect_numbers(work, update.file, args, &doomed) &&
        collect_ids(work, update.file, args, &doomed))
        rows = tidy(&doomed);
    if (rows > 0)
        append_removal(update_appender(&update), &doomed);
    update_end(&update);
    free(doomed.items);
    if (file_job_ok(work) && args->removed)
        *args->removed = rows;
}

bitmill_status bitmill_index_file_remove(const bitmill_index_file_remove_args *callers_args,
                                         const bitmill_call *call, bitmill_error *error) {
    struct file_job work;
    bitmill_index_file_remove_args args;
    if (file_job_begin(&work, call) &&
        import_struct(&args, sizeof args, callers_args, "args", &work.job.error) &&
        file_job_set_path(&work, args.path, "args->path") && check_names(&args, &work.job.error))
        remove_rows(&work, &args);
    return file_job_end(&work, error);
}
