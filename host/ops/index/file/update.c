/* The public calls that write an index file without a device: create, add, remove and compact.
 *
 * Adding and removing append one record under the file's lock. Creating and compacting write a new
 * file and rename it over the old one. */
#include "compaction.h"
#include "index/vectors.h"
#include "writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- An update under the lock ---- */

struct update {
    struct file_job *work;
    int descriptor;
    bitmill_index_file *file; /* the snapshot before the change */
    bool is_appending;
    struct index_writer writer;
    uint64_t added, removed; /* rows */
};

/* Each stage's part of the progress bar. A file is checked about ten times as fast as it is
 * written. */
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

/* Waits for the lock, and reads the file. Always pair it with update_end. */
static bool update_begin(struct update *update, struct file_job *work, bool skip_checksum) {
    *update = (struct update){.work = work, .descriptor = open_locked(work)};
    set_stage(&work->job, 0, CHECKING);
    unsigned flags = HOLDS_LOCK | APPLIES_OFFSET | (skip_checksum ? SKIP_CHECKSUM : 0);
    update->file = snapshot_take(work, update->descriptor, flags);
    set_stage(&work->job, CHECKING, APPENDING);
    return update->file != NULL;
}

/* Starts appending. Call it only for a change that has been validated and is not empty. */
static struct index_writer *update_writer(struct update *update) {
    const bitmill_index_file *file = update->file;
    update->is_appending = true;
    index_writer_resume(&update->writer, update->work, update->descriptor, &file->header,
                        &file->facts.format);
    return &update->writer;
}

/* Commits what was appended, unless the job has failed, and compacts the file if that is due. */
static void update_end(struct update *update) {
    if (update->is_appending)
        index_writer_finish(&update->writer);
    if (update->is_appending && file_job_ok(update->work)) {
        set_stage(&update->work->job, CHECKING + APPENDING, COMPACTING);
        struct file_summary summary = summary_of(update->file);
        summarise_commit(&summary, &update->writer, update->added, update->removed);
        compact_if_due(update->work, update->descriptor, &summary);
    }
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
            compact(&work, update.file, &(struct file_summary){0});
        }
        update_end(&update);
    }
    return file_job_end(&work, error);
}

/* ---- Creating a file, and adding rows ---- */

/* The caller's batches that have rows, validated, with their input offsets and defaults resolved.
 */
struct batches {
    bitmill_rows *items;
    size_t count, rows;
    bool has_ids;
    struct index_facts facts; /* of the index, as it will be once these rows have joined it */
};

static struct host_vectors vectors_of(const bitmill_rows *batch, const struct row_format *format) {
    return (struct host_vectors){.format = *format,
                                 .at = batch->input.host,
                                 .count = batch->count,
                                 .pitch = batch->row_bytes};
}

static bool validate_batch_ids(const bitmill_rows *batch, const char *name, bitmill_error *error) {
    for (size_t row = 0; batch->ids && row < batch->count; row++)
        if (!batch->ids[row])
            return REJECT(error, "%s->ids[%zu] is NULL", name, row);
    return true;
}

static bool validate_batch(struct batches *batches, bitmill_rows batch, const char *name,
                           struct job *job) {
    const struct row_format *format = &batches->facts.format;
    bitmill_error *error = &job->error;
    size_t row_bytes = row_bytes_of(format);
    batch.row_bytes = batch.row_bytes ? batch.row_bytes : row_bytes;
    if (batch.count == 0)
        return true;
    if (!batch.input.host || batch.input.buffer)
        return REJECT(error, "%s->input must be host memory, since no device is used", name);
    if (batch.row_bytes < row_bytes)
        return REJECT(error, "%s->row_bytes is %zu, but a row takes %zu", name, batch.row_bytes,
                      row_bytes);
    if (size_sum(size_product(batch.count, batch.row_bytes), batch.input.offset) > PTRDIFF_MAX)
        return REJECT(error, "%s has %zu rows of %zu bytes, which no memory can hold", name,
                      batch.count, batch.row_bytes);
    if (batches->count > 0 && batches->has_ids != (batch.ids != NULL))
        return REJECT(error, "%s has %s, unlike the rows before it; all rows have an id, or none",
                      name, batch.ids ? "ids" : "no ids");
    batch.input = (bitmill_input){.host = (const char *)batch.input.host + batch.input.offset};
    if (!validate_batch_ids(&batch, name, error) ||
        !validate_offset_of_rows(&batches->facts, batch.offset, error) ||
        (holds_vectors(format) && !validate_vectors(job, vectors_of(&batch, format), name)))
        return false;
    batches->items[batches->count++] = batch;
    batches->rows += batch.count;
    batches->facts.next_row += batch.count;
    batches->facts.offset = batch.offset;
    batches->facts.has_ids = batches->has_ids = batch.ids != NULL;
    return true;
}

/* Collects `first`, and then the `given` batches. The caller frees the items even if this fails. */
static bool validate_batches(struct batches *batches, bitmill_rows first,
                             const bitmill_rows *const *given, size_t count,
                             const struct index_facts *facts, struct job *job) {
    bitmill_error *error = &job->error;
    if (count > 0 && !given)
        return REJECT(error, "args->batch_count is %zu, but args->batches is NULL", count);
    batches->has_ids = first.ids != NULL;
    batches->facts = *facts;
    batches->items = allocate(error, size_sum(count, 1), sizeof *batches->items);
    if (!batches->items || !validate_batch(batches, first, "args->index", job))
        return false;
    for (size_t i = 0; i < count; i++) {
        char name[48];
        snprintf(name, sizeof name, "args->batches[%zu]", i);
        bitmill_rows batch;
        if (!import_struct(&batch, sizeof batch, given[i], name, error) ||
            !validate_batch(batches, batch, name, job))
            return false;
    }
    return true;
}

static void append_centre_of(struct index_writer *writer, const struct batches *batches) {
    const bitmill_rows *largest = batches->items;
    for (size_t i = 1; i < batches->count; i++)
        if (batches->items[i].count > largest->count)
            largest = &batches->items[i];
    bitmill_error *error = &writer->work->job.error;
    struct host_vectors vectors = vectors_of(largest, &writer->format);
    float *centre = allocate(error, writer->format.length, sizeof *centre);
    if (centre && find_centre(&vectors, centre, error))
        append_centre(writer, centre);
    free(centre);
}

/* Appends all batches as one record, with the next row numbers. If one-bit codes still lack a
 * centre, it is computed from these rows. */
static void append_batches(struct index_writer *writer, const struct batches *batches,
                           bool lacks_centre) {
    if (lacks_centre && writer->format.code_bits == 1 && batches->count > 0)
        append_centre_of(writer, batches);
    begin_rows(writer, batches->rows);
    for (size_t i = 0; i < batches->count; i++) {
        const bitmill_rows *batch = &batches->items[i];
        struct row_block block = {.count = batch->count,
                                  .first_row = writer->header.next_row,
                                  .rows = batch->input.host,
                                  .pitch = batch->row_bytes};
        put_rows(writer, &block, batch->ids);
        writer->header.next_row += batch->count;
    }
    end_rows(writer);
}

static void write_new_file(struct file_job *work, const struct index_facts *facts,
                           const struct batches *batches) {
    struct replacement replacement;
    if (replacement_begin(work, &replacement, false)) {
        struct index_writer writer;
        index_writer_start_file(&writer, work, replacement.descriptor, facts);
        append_batches(&writer, batches, true);
        index_writer_finish(&writer);
    }
    replacement_end(work, &replacement);
}

static void create(struct file_job *work, const bitmill_index_file_create_args *args) {
    bitmill_error *error = &work->job.error;
    bitmill_index_args index;
    struct index_facts facts = {.rotation_seed = DEFAULT_ROTATION_SEED};
    if (!import_struct(&index, sizeof index, args->index, "args->index", error) ||
        !format_from_args(&index, &facts.format, error) ||
        !validate_offset(&facts.format, index.offset, error))
        return;
    facts.offset = index.offset;
    bitmill_rows first = {.count = index.rows,
                          .input = index.input,
                          .row_bytes = index.row_bytes,
                          .ids = index.ids,
                          .offset = index.offset};
    struct batches batches = {0};
    if (validate_batches(&batches, first, args->batches, args->batch_count, &facts, &work->job)) {
        facts.has_ids = batches.has_ids;
        facts.metadata = index.metadata;
        facts.offset = batches.facts.offset;
        write_new_file(work, &facts, &batches);
    }
    free(batches.items);
}

bitmill_status bitmill_index_file_create(const bitmill_index_file_create_args *callers_args,
                                         const bitmill_call *call, bitmill_error *error) {
    struct file_job work;
    bitmill_index_file_create_args args;
    if (file_job_begin(&work, call) &&
        import_struct(&args, sizeof args, callers_args, "args", &work.job.error) &&
        file_job_set_path(&work, args.path, "args->path"))
        create(&work, &args);
    return file_job_end(&work, error);
}

/* The caller read the file's format before taking the lock, and another process may have replaced
 * the file since. So the caller says what its rows are, and that is compared under the lock. */
static bool validate_format(struct file_job *work, const bitmill_index_file_add_args *args,
                            const struct row_format *format) {
    bool is_bits = format->element == BITMILL_ELEMENT_BIT;
    size_t length = is_bits ? args->bits : args->dimensions;
    const char *unit = is_bits ? "bits" : "dimensions";
    if (args->element != format->element)
        return file_fail(work, BITMILL_INVALID_ARGUMENT,
                         "its element is %d, but args->element is %d", (int)format->element,
                         (int)args->element);
    if (length != format->length)
        return file_fail(work, BITMILL_INVALID_ARGUMENT, "has %zu %s in a row, but args->%s is %zu",
                         format->length, unit, unit, length);
    if (is_bits && args->high_bit_first != format->high_bit_first)
        return file_fail(work, BITMILL_INVALID_ARGUMENT,
                         "has the %s bit of a byte first, but args->high_bit_first is %s",
                         format->high_bit_first ? "high" : "low",
                         args->high_bit_first ? "true" : "false");
    return true;
}

static void append_to(struct update *update, const struct batches *batches) {
    const struct index_facts *facts = &update->file->facts;
    /* In an index that has never had a row, the first rows decide whether there are ids. */
    if (batches->has_ids != facts->has_ids && facts->next_row > 0) {
        file_fail(update->work, BITMILL_INVALID_ARGUMENT, "its rows have %s, but the new ones %s",
                  facts->has_ids ? "ids" : "no ids", facts->has_ids ? "have none" : "do");
        return;
    }
    if (batches->rows > INT64_MAX - facts->next_row) {
        file_fail(update->work, BITMILL_INVALID_ARGUMENT, "has no row numbers left");
        return;
    }
    struct index_writer *writer = update_writer(update);
    prepare_for_rows(writer, facts, &batches->facts);
    update->added = batches->rows;
    append_batches(writer, batches, !facts->centre);
}

static void add(struct file_job *work, const bitmill_index_file_add_args *args) {
    struct update update;
    struct batches batches = {0};
    uint64_t first_row = 0;
    if (update_begin(&update, work, args->skip_checksum)) {
        const struct row_format *format = &update.file->facts.format;
        first_row = update.file->facts.next_row;
        if (validate_format(work, args, format) &&
            validate_batches(&batches, (bitmill_rows){0}, args->batches, args->batch_count,
                             &update.file->facts, &work->job) &&
            batches.rows > 0)
            append_to(&update, &batches);
    }
    update_end(&update);
    free(batches.items);
    if (file_job_ok(work) && args->first_row)
        *args->first_row = first_row;
}

bitmill_status bitmill_index_file_add(const bitmill_index_file_add_args *callers_args,
                                      const bitmill_call *call, bitmill_error *error) {
    struct file_job work;
    bitmill_index_file_add_args args;
    if (file_job_begin(&work, call) &&
        import_struct(&args, sizeof args, callers_args, "args", &work.job.error) &&
        file_job_set_path(&work, args.path, "args->path"))
        add(&work, &args);
    return file_job_end(&work, error);
}

/* ---- Removing rows ----
 *
 * Rows are looked up under the lock, so an id means the rows that have it at that moment. */

static int compare_row_to_extent(const void *key, const void *item) {
    uint64_t row = *(const uint64_t *)key;
    const struct extent *extent = item;
    return (row >= end_of_run(extent->run)) - (row < extent->run.first);
}

static bool has_live_row(const bitmill_index_file *file, uint64_t row) {
    const struct extents *live = &file->live;
    return live->count > 0 &&
           bsearch(&row, live->items, live->count, sizeof *live->items, compare_row_to_extent);
}

static bool collect_numbers(struct file_job *work, const bitmill_index_file *file,
                            const bitmill_index_file_remove_args *args, struct runs *removals) {
    for (size_t i = 0; i < args->row_count; i++) {
        uint64_t row = args->rows[i];
        if (!has_live_row(file, row))
            return file_fail(work, BITMILL_INVALID_ARGUMENT, "has no row %" PRIu64 "%s", row,
                             row < file->facts.next_row ? "; it was removed" : "");
        if (!runs_append(removals, (struct run){row, 1}, &work->job.error) ||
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

/* Returns the id's slot, or the empty slot where it would go. The hash is FNV-1a. */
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
                      struct runs *removals) {
    size_t done = 0;
    for (size_t i = 0; i < file->live.count; i++) {
        struct row_block block = rows_of_extent(file, &file->live.items[i]);
        for (size_t row = 0; row < block.count; row++) {
            struct id_slot *slot = slot_of(set, id_at(&block, row));
            if (slot->id) {
                slot->is_found = true;
                runs_append(removals, (struct run){block.first_row + row, 1}, &work->job.error);
            }
            if (++done % ROWS_BETWEEN_POLLS == 0 &&
                !job_progress(&work->job, done, file->live.rows))
                return false;
        }
    }
    return file_job_ok(work);
}

static bool collect_ids(struct file_job *work, const bitmill_index_file *file,
                        const bitmill_index_file_remove_args *args, struct runs *removals) {
    if (args->id_count == 0)
        return true;
    if (!file->facts.has_ids)
        return file_fail(work, BITMILL_INVALID_ARGUMENT, "has no ids; name its rows by number");
    if (!file->is_verified && !verify_ids(work, file))
        return false;
    struct id_set set = {.size = size_sum(size_product(args->id_count, 2), 1)};
    set.slots = allocate(&work->job.error, set.size, sizeof *set.slots);
    if (!set.slots)
        return false;
    for (size_t i = 0; i < args->id_count; i++)
        slot_of(&set, args->ids[i])->id = args->ids[i];
    match_ids(work, file, &set, removals);
    for (size_t i = 0; i < args->id_count && file_job_ok(work); i++)
        if (!slot_of(&set, args->ids[i])->is_found)
            file_fail(work, BITMILL_INVALID_ARGUMENT, "no row has the id '%.200s'", args->ids[i]);
    free(set.slots);
    return file_job_ok(work);
}

static bool validate_removal(const bitmill_index_file_remove_args *args, bitmill_error *error) {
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
    struct runs removals = {0};
    uint64_t rows = 0;
    if (update_begin(&update, work, args->skip_checksum) &&
        collect_numbers(work, update.file, args, &removals) &&
        collect_ids(work, update.file, args, &removals))
        rows = runs_merge(&removals);
    update.removed = rows;
    if (rows > 0)
        append_removal(update_writer(&update), &removals);
    update_end(&update);
    free(removals.items);
    if (file_job_ok(work) && args->removed)
        *args->removed = rows;
}

bitmill_status bitmill_index_file_remove(const bitmill_index_file_remove_args *callers_args,
                                         const bitmill_call *call, bitmill_error *error) {
    struct file_job work;
    bitmill_index_file_remove_args args;
    if (file_job_begin(&work, call) &&
        import_struct(&args, sizeof args, callers_args, "args", &work.job.error) &&
        file_job_set_path(&work, args.path, "args->path") &&
        validate_removal(&args, &work.job.error))
        remove_rows(&work, &args);
    return file_job_end(&work, error);
}
