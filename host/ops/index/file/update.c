/* The public calls that write an index file without a device: create, add, upsert, remove and
 * compact. The middle three append records, and commit them together, under the file's lock.
 * Creating and compacting write a new file and rename it over the old one. */
#include "compaction.h"
#include "index/ids.h"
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
    job_leave_phase(job, (struct phase){.width = 1});
    job_enter_phase(job, before, stage, WHOLE);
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
    bitmill_index_file_close(update->file);
    if (update->is_appending && !file_job_ok(update->work))
        drop_uncommitted(&update->writer); /* again, now that this process has unmapped the file */
    close_locked(update->descriptor);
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

/* ---- Finding rows by id ----
 *
 * Rows are looked up under the lock, so an id means the rows that have it at that moment. The few
 * wanted ids go into a hash table, and the file's many are scanned once. */

struct wanted_ids {
    struct row_block labels;
    struct id_table *table;
    bool *is_found; /* by the first ordinal that has the id */
};

static uint32_t first_wanted(const struct wanted_ids *wanted, const char *id) {
    return id_table_first(wanted->table, &wanted->labels, id, hash_of_id(id));
}

static void wanted_ids_free(struct wanted_ids *wanted) {
    shared_release(wanted->labels.owner);
    free(wanted->table);
    free(wanted->is_found);
}

/* Appends to `rows` the live rows that have any of the ids in `wanted->labels`. */
static bool match_ids(struct file_job *work, const bitmill_index_file *file,
                      struct wanted_ids *wanted, struct runs *rows) {
    bitmill_error *error = &work->job.error;
    if (!file_job_ok(work) || (!file->is_verified && !verify_ids(work, file)))
        return false;
    wanted->table = id_table_build(&wanted->labels, error);
    wanted->is_found = allocate(error, wanted->labels.count, sizeof *wanted->is_found);
    size_t done = 0;
    for (size_t i = 0; i < file->live.count && file_job_ok(work); i++) {
        struct row_block block = rows_of_extent(file, &file->live.items[i]);
        for (size_t row = 0; row < block.count; row++) {
            uint32_t ordinal = first_wanted(wanted, id_at(&block, row));
            if (ordinal != NO_ORDINAL) {
                wanted->is_found[ordinal] = true;
                runs_append(rows, (struct run){block.first_row + row, 1}, error);
            }
            if (++done % ROWS_BETWEEN_POLLS == 0 && !job_poll(&work->job))
                return false;
        }
    }
    return file_job_ok(work);
}

/* The first wanted id that was found, or the first that was not. NULL if there is none. */
static const char *first_id_where(const struct wanted_ids *wanted, bool is_found) {
    for (size_t i = 0; i < wanted->labels.count; i++)
        if (wanted->is_found[first_wanted(wanted, id_at(&wanted->labels, i))] == is_found)
            return id_at(&wanted->labels, i);
    return NULL;
}

/* ---- Creating a file, and adding rows ---- */

/* The caller's batches that have rows, validated, and with their row numbers and a copy of their
 * ids. */
struct batches {
    struct row_block *items;
    size_t count, rows;
    struct index_facts facts; /* of the index, as it will be once these rows have joined it */
    float *own_centre;
};

static void batches_free(struct batches *batches) {
    for (size_t i = 0; i < batches->count; i++)
        shared_release(batches->items[i].owner);
    free(batches->items);
    free(batches->own_centre);
}

static bool validate_batch_ids(const bitmill_rows *batch, const char *name, bitmill_error *error) {
    for (size_t row = 0; batch->ids && row < batch->count; row++)
        if (!batch->ids[row])
            return REJECT(error, "%s->ids[%zu] is NULL", name, row);
    return true;
}

static bool validate_batch(struct file_job *work, struct batches *batches, bitmill_rows batch,
                           const char *name) {
    struct index_facts *facts = &batches->facts;
    bitmill_error *error = &work->job.error;
    size_t row_bytes = row_bytes_of(&facts->format);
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
    bool has_ids = batch.ids || batch.integer_ids;
    if (batches->count > 0 && facts->has_ids != has_ids)
        return REJECT(error, "%s has %s, unlike the rows before it; all rows have an id, or none",
                      name, has_ids ? "ids" : "no ids");
    if (facts->next_row > 0 && facts->has_ids != has_ids)
        return file_fail(work, BITMILL_INVALID_ARGUMENT, "its rows have %s, but the new ones %s",
                         facts->has_ids ? "ids" : "no ids", facts->has_ids ? "have none" : "do");
    if (batch.count > INT64_MAX - facts->next_row)
        return file_fail(work, BITMILL_INVALID_ARGUMENT, "has no row numbers left");
    if (!validate_batch_ids(&batch, name, error) || !validate_kind_of_ids(facts, &batch, error) ||
        !validate_offset_of_rows(facts, batch.offset, error))
        return false;

    adopt_kind_of_ids(facts, &batch);
    struct row_block *block = &batches->items[batches->count++];
    *block = label_rows(error, facts->next_row, &batch, facts->has_integer_ids);
    block->rows = (const char *)batch.input.host + batch.input.offset;
    block->pitch = batch.row_bytes;
    batches->rows += batch.count;
    facts->next_row += batch.count;
    facts->offset = batch.offset;
    return file_job_ok(work) &&
           (!holds_vectors(&facts->format) ||
            validate_vectors(&work->job, block_vectors(&facts->format, block), name));
}

/* One block with the ids of all the batches. The caller releases its owner. */
static struct row_block ids_of_batches(const struct batches *batches, bitmill_error *error) {
    struct labels labels = {0};
    const struct row_block *end = batches->items + batches->count;
    for (const struct row_block *block = batches->items; block < end; block++)
        for (size_t row = 0; row < block->count; row++)
            labels_expect(&labels, number_at(block, row), id_at(block, row));
    if (labels_open(&labels, error))
        for (const struct row_block *block = batches->items; block < end; block++)
            for (size_t row = 0; row < block->count; row++)
                labels_append(&labels, number_at(block, row), id_at(block, row));
    return labels.block;
}

/* label_rows has checked each batch by itself. */
static void refuse_ids_in_two_batches(const struct batches *batches, bitmill_error *error) {
    struct row_block ids = ids_of_batches(batches, error);
    refuse_repeated_ids(&ids, error);
    shared_release(ids.owner);
}

/* One-bit codes need a centre. An index's first rows may come in several batches, and the largest
 * batch gives the centre. */
static void find_first_centre(struct batches *batches, bitmill_error *error) {
    const struct row_block *largest = batches->items;
    for (size_t i = 1; i < batches->count; i++)
        if (batches->items[i].count > largest->count)
            largest = &batches->items[i];
    struct index_facts *facts = &batches->facts;
    struct host_vectors vectors = block_vectors(&facts->format, largest);
    facts->centre = batches->own_centre = allocate(error, facts->format.length, sizeof(float));
    /* If the centre comes from a minority of the rows, record it as stale, so that a load
     * recomputes it. */
    facts->centre_row = 2 * largest->count >= batches->rows ? facts->next_row : largest->count;
    if (facts->centre)
        find_centre(&vectors, batches->own_centre, error);
}

/* Validates and collects `first`, and then the `given` batches. Call batches_free even after a
 * failure. */
static bool validate_batches(struct file_job *work, struct batches *batches, bitmill_rows first,
                             const bitmill_rows *const *given, size_t count,
                             const struct index_facts *facts) {
    bitmill_error *error = &work->job.error;
    if (count > 0 && !given)
        return REJECT(error, "args->batch_count is %zu, but args->batches is NULL", count);
    batches->facts = *facts;
    batches->items = allocate(error, size_sum(count, 1), sizeof *batches->items);
    if (!batches->items || !validate_batch(work, batches, first, "args->index"))
        return false;
    for (size_t i = 0; i < count; i++) {
        char name[48];
        snprintf(name, sizeof name, "args->batches[%zu]", i);
        bitmill_rows batch;
        if (!import_struct(&batch, sizeof batch, given[i], name, error) ||
            !validate_batch(work, batches, batch, name))
            return false;
    }
    if (batches->facts.has_integer_ids && batches->count > 1)
        refuse_ids_in_two_batches(batches, error);
    if (facts->format.code_bits == 1 && !facts->centre && batches->count > 0)
        find_first_centre(batches, error);
    return file_job_ok(work);
}

/* Appends all batches as one record. */
static void append_batches(struct index_writer *writer, const struct batches *batches) {
    writer->header.next_row = batches->facts.next_row;
    begin_rows(writer, batches->rows);
    for (size_t i = 0; i < batches->count; i++)
        put_rows(writer, &batches->items[i]);
    end_rows(writer);
}

static void write_new_file(struct file_job *work, const struct batches *batches) {
    struct replacement replacement;
    if (replacement_begin(work, &replacement, false)) {
        struct index_writer writer;
        index_writer_start_file(&writer, work, replacement.descriptor, &batches->facts);
        append_batches(&writer, batches);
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
    facts.metadata = index.metadata;
    bitmill_rows first = {.count = index.rows,
                          .input = index.input,
                          .row_bytes = index.row_bytes,
                          .ids = index.ids,
                          .integer_ids = index.integer_ids,
                          .offset = index.offset};
    adopt_kind_of_ids(&facts, &first);
    struct batches batches = {0};
    if (validate_batches(work, &batches, first, args->batches, args->batch_count, &facts))
        write_new_file(work, &batches);
    batches_free(&batches);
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

/* Finds the rows that the new ones replace. Without `replaces`, no row may have a new integer id.
 */
static bool find_replaced_rows(const struct update *update, const struct batches *batches,
                               bool replaces, struct runs *rows) {
    struct file_job *work = update->work;
    if (replaces && !batches->facts.has_ids)
        return REJECT(&work->job.error, "ids is NULL; an upsert needs the id of each row");
    if (!replaces && !batches->facts.has_integer_ids)
        return true;
    struct wanted_ids wanted = {.labels = ids_of_batches(batches, &work->job.error)};
    if (match_ids(work, update->file, &wanted, rows) && !replaces && rows->count > 0)
        file_fail(work, BITMILL_INVALID_ARGUMENT,
                  "has a row with the id %s already; upsert would replace it",
                  first_id_where(&wanted, true));
    wanted_ids_free(&wanted);
    return file_job_ok(work);
}

static void insert_rows(struct file_job *work, const bitmill_index_file_add_args *args,
                        bool replaces) {
    struct update update;
    struct batches batches = {0};
    struct runs replaced = {0};
    if (update_begin(&update, work, args->skip_checksum) &&
        validate_format(work, args, &update.file->facts.format) &&
        validate_batches(work, &batches, (bitmill_rows){0}, args->batches, args->batch_count,
                         &update.file->facts) &&
        batches.rows > 0 && find_replaced_rows(&update, &batches, replaces, &replaced)) {
        struct index_writer *writer = update_writer(&update);
        update.added = batches.rows;
        update.removed = runs_merge(&replaced);
        if (update.removed > 0)
            append_removal(writer, &replaced);
        prepare_for_rows(writer, &update.file->facts, &batches.facts);
        append_batches(writer, &batches);
    }
    update_end(&update);
    if (file_job_ok(work) && args->first_row)
        *args->first_row = batches.facts.next_row - batches.rows;
    if (file_job_ok(work) && args->replaced)
        *args->replaced = update.removed;
    batches_free(&batches);
    free(replaced.items);
}

static bitmill_status insert(const bitmill_index_file_add_args *callers_args, bool replaces,
                             const bitmill_call *call, bitmill_error *error) {
    struct file_job work;
    bitmill_index_file_add_args args;
    if (file_job_begin(&work, call) &&
        import_struct(&args, sizeof args, callers_args, "args", &work.job.error) &&
        file_job_set_path(&work, args.path, "args->path"))
        insert_rows(&work, &args, replaces);
    return file_job_end(&work, error);
}

bitmill_status bitmill_index_file_add(const bitmill_index_file_add_args *args,
                                      const bitmill_call *call, bitmill_error *error) {
    return insert(args, false, call, error);
}

bitmill_status bitmill_index_file_upsert(const bitmill_index_file_add_args *args,
                                         const bitmill_call *call, bitmill_error *error) {
    return insert(args, true, call, error);
}

/* ---- Removing rows ---- */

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
        bool is_live = has_live_row(file, row);
        if (!is_live && !args->ignore_missing)
            return file_fail(work, BITMILL_INVALID_ARGUMENT, "has no row %" PRIu64 "%s", row,
                             row < file->facts.next_row ? "; it was removed" : "");
        if ((is_live && !runs_append(removals, (struct run){row, 1}, &work->job.error)) ||
            (i % ROWS_BETWEEN_POLLS == 0 && !job_poll(&work->job)))
            return false;
    }
    return true;
}

static bool collect_ids(struct file_job *work, const bitmill_index_file *file,
                        const bitmill_index_file_remove_args *args, struct runs *removals) {
    if (args->id_count == 0)
        return true;
    if (!file->facts.has_ids)
        return file_fail(work, BITMILL_INVALID_ARGUMENT, "has no ids; name its rows by number");
    if (args->integer_ids && !file->facts.has_integer_ids)
        return file_fail(work, BITMILL_INVALID_ARGUMENT, "its ids are strings, not integers");
    bitmill_rows ids = {
        .count = args->id_count, .ids = args->ids, .integer_ids = args->integer_ids};
    struct wanted_ids wanted = {.labels = label_rows(&work->job.error, 0, &ids, false)};
    const char *missing = NULL;
    if (match_ids(work, file, &wanted, removals) && !args->ignore_missing)
        missing = first_id_where(&wanted, false);
    const char *quote = file->facts.has_integer_ids ? "" : "'";
    if (missing)
        file_fail(work, BITMILL_INVALID_ARGUMENT, "no row has the id %s%.200s%s", quote, missing,
                  quote);
    wanted_ids_free(&wanted);
    return file_job_ok(work);
}

static bool validate_removal(const bitmill_index_file_remove_args *args, bitmill_error *error) {
    if (args->row_count > 0 && !args->rows)
        return REJECT(error, "args->row_count is %zu, but args->rows is NULL", args->row_count);
    if (args->id_count > 0 && !args->ids && !args->integer_ids)
        return REJECT(error, "args->id_count is %zu, but args->ids is NULL", args->id_count);
    for (size_t i = 0; args->ids && i < args->id_count; i++)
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
