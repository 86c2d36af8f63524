/* Writing a caller's rows: to a new file, or after those of an old one. */
#include "batches.h"
#include "replacement.h"
#include "update.h"

#include <stdlib.h>

static void write_new_file(struct file_job *work, const struct index_facts *facts,
                           const struct batches *batches) {
    struct replacement replacement;
    if (replacement_begin(work, &replacement, false)) {
        struct appender appender;
        appender_start_file(&appender, work, replacement.descriptor, facts);
        append_batches(&appender, batches, true);
        appender_finish(&appender);
    }
    replacement_end(work, &replacement);
}

static void create(struct file_job *work, const bitmill_index_file_create_args *args) {
    bitmill_error *error = &work->job.error;
    bitmill_index_args index;
    struct index_facts facts = {.rotation_seed = DEFAULT_ROTATION_SEED};
    if (!import_struct(&index, sizeof index, args->index, "args->index", error) ||
        !format_from_args(&index, &facts.format, error))
        return;
    bitmill_rows first = {
        .count = index.rows, .input = index.input, .row_bytes = index.row_bytes, .ids = index.ids};
    struct batches batches = {0};
    if (admit_batches(&batches, first, args->batches, args->batch_count, &facts.format,
                      &work->job)) {
        facts.has_ids = batches.has_ids;
        facts.metadata = index.metadata;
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

/* The caller learned the format before it had the lock, and the file may be another by now. */
static bool check_format(struct file_job *work, const bitmill_index_file_add_args *args,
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
    /* An index that never had a row takes after its first ones. */
    if (batches->has_ids != facts->has_ids && facts->next_row > 0) {
        file_fail(update->work, BITMILL_INVALID_ARGUMENT, "its rows have %s, but the new ones %s",
                  facts->has_ids ? "ids" : "no ids", facts->has_ids ? "have none" : "do");
        return;
    }
    if (batches->rows > INT64_MAX - facts->next_row) {
        file_fail(update->work, BITMILL_INVALID_ARGUMENT, "has no row numbers left");
        return;
    }
    struct appender *appender = update_appender(update);
    appender->header.flags &= ~(uint32_t)FLAG_HAS_IDS;
    appender->header.flags |= batches->has_ids ? FLAG_HAS_IDS : 0;
    append_batches(appender, batches, !facts->centre);
}

static void add(struct file_job *work, const bitmill_index_file_add_args *args) {
    struct update update;
    struct batches batches = {0};
    uint64_t first_row = 0;
    if (update_begin(&update, work, args->skip_checksum)) {
        const struct row_format *format = &update.file->facts.format;
        first_row = update.file->facts.next_row;
        if (check_format(work, args, format) &&
            admit_batches(&batches, (bitmill_rows){0}, args->batches, args->batch_count, format,
                          &work->job) &&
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
