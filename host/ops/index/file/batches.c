#include "batches.h"

#include "search/vectors/survey.h"

#include <stdio.h>
#include <stdlib.h>

static struct host_vectors vectors_of(const bitmill_rows *batch, const struct row_format *format) {
    return (struct host_vectors){.format = *format,
                                 .at = batch->input.host,
                                 .count = batch->count,
                                 .pitch = batch->row_bytes};
}

static bool check_batch_ids(const bitmill_rows *batch, const char *name, bitmill_error *error) {
    for (size_t row = 0; batch->ids && row < batch->count; row++)
        if (!batch->ids[row])
            return REJECT(error, "%s->ids[%zu] is NULL", name, row);
    return true;
}

static bool admit_batch(struct batches *batches, bitmill_rows batch, const char *name,
                        const struct row_format *format, struct job *job) {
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
    if (!check_batch_ids(&batch, name, error) ||
        (holds_vectors(format) && !admit_vectors(job, vectors_of(&batch, format), name)))
        return false;
    batches->items[batches->count++] = batch;
    batches->rows += batch.count;
    batches->has_ids = batch.ids != NULL;
    return true;
}

bool admit_batches(struct batches *batches, bitmill_rows first, const bitmill_rows *const *given,
                   size_t count, const struct row_format *format, struct job *job) {
    bitmill_error *error = &job->error;
    if (count > 0 && !given)
        return REJECT(error, "args->batch_count is %zu, but args->batches is NULL", count);
    batches->has_ids = first.ids != NULL;
    batches->items = allocate(error, size_sum(count, 1), sizeof *batches->items);
    if (!batches->items || !admit_batch(batches, first, "args->index", format, job))
        return false;
    for (size_t i = 0; i < count; i++) {
        char name[48];
        snprintf(name, sizeof name, "args->batches[%zu]", i);
        bitmill_rows batch;
        if (!import_struct(&batch, sizeof batch, given[i], name, error) ||
            !admit_batch(batches, batch, name, format, job))
            return false;
    }
    return true;
}

static void append_centre_of(struct appender *appender, const struct batches *batches) {
    const bitmill_rows *largest = batches->items;
    for (size_t i = 1; i < batches->count; i++)
        if (batches->items[i].count > largest->count)
            largest = &batches->items[i];
    bitmill_error *error = &appender->work->job.error;
    struct host_vectors vectors = vectors_of(largest, &appender->format);
    float *centre = allocate(error, appender->format.length, sizeof *centre);
    if (centre && find_centre(&vectors, centre, error))
        append_centre(appender, centre);
    free(centre);
}

void append_batches(struct appender *appender, const struct batches *batches, bool lacks_centre) {
    if (lacks_centre && appender->format.code_bits == 1 && batches->count > 0)
        append_centre_of(appender, batches);
    begin_rows(appender, batches->rows);
    for (size_t i = 0; i < batches->count; i++) {
        const bitmill_rows *batch = &batches->items[i];
        struct row_block block = {.count = batch->count,
                                  .first_row = appender->header.next_row,
                                  .rows = batch->input.host,
                                  .pitch = batch->row_bytes};
        put_rows(appender, &block, batch->ids);
        appender->header.next_row += batch->count;
    }
    end_rows(appender);
}
