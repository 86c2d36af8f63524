/* A filter is its index with all other rows masked. A scan learns that a row is deleted only after
 * its product has passed the bound, so where many are, the filter takes a copy of the live ones. */
#include "placement.h"

#include <stdlib.h>

enum {
    /* Even if every deleted row were nearer than every live one, so few would cost little. */
    TOLERATED_DELETED_FRACTION = 64,

    ALLOWANCE_FRACTION = 4 /* of the index's max_device_bytes */
};

static void mask_all_but(struct job *job, const bitmill_filter_args *args, bitmill_index *rows) {
    for (size_t i = 0; i < rows->segment_count; i++) {
        struct segment *segment = &rows->segments[i];
        shared_release(mask_owner(segment->mask));
        segment->mask = mask_of_none(&job->error, segment->block.count);
    }
    struct row_place place;
    for (size_t i = 0; i < args->count && job_ok(job); i++)
        if (locate_listed_row(args->index, args->rows, i, &place, &job->error))
            mask_set(rows->segments[place.segment].mask, place.ordinal, true);
}

static size_t copy_bytes(const struct row_format *format, size_t rows) {
    return tiled_bytes(format, rows) + (holds_vectors(format) ? raw_bytes(format, rows) : 0);
}

struct thinning {
    const bitmill_index *source;
    bitmill_index *rows;
};

/* How many of a segment's rows the filter excludes, of those that its source has. */
static size_t excluded_rows(const bitmill_index *source, const struct segment *segment) {
    size_t at = segment_of_row(source, number_at(&segment->block, 0));
    return live_rows(&source->segments[at]) - live_rows(segment);
}

static void copy_sparse_segments(struct job *job, void *user) {
    const struct thinning *thinning = user;
    bitmill_index *rows = thinning->rows;
    const struct row_format *format = &rows->facts.format;
    size_t allowance = device_allowance(job, rows) / ALLOWANCE_FRACTION, left = allowance;
    size_t count = 0, shared_bytes = 0;
    struct segment *old = index_take_segments(rows, &count);
    for (struct segment *segment = old; segment < old + count; segment++) {
        size_t live = live_rows(segment), deleted = excluded_rows(thinning->source, segment);
        bool copies = deleted * TOLERATED_DELETED_FRACTION > segment->block.count &&
                      copy_bytes(format, live) <= left;
        if (!is_here(job, segment)) {
            index_append(job, rows, segment_retain(segment));
        } else if (live > 0 && copies && job_poll(job)) {
            left -= copy_bytes(format, live);
            index_append(job, rows, join_segments(job, format, segment, 1, false));
        } else if (live > 0) {
            shared_bytes += resident_bytes(format, segment);
            index_append(job, rows, segment_retain(segment));
        }
        segment_release(segment);
    }
    free(old);
    place_segments(job, rows, shared_bytes + allowance, true);
}

static bitmill_filter *create(struct job *job, const bitmill_filter_args *args) {
    bitmill_filter *filter = allocate(&job->error, 1, sizeof *filter);
    if (!filter)
        return NULL;
    filter->source_serial = args->index->serial;
    filter->rows = index_copy(job, args->index);
    if (!filter->rows)
        return filter;
    if (args->exclude)
        mask_rows(job, args->index, args->rows, args->count, filter->rows);
    else
        mask_all_but(job, args, filter->rows);
    struct thinning thinning = {.source = args->index, .rows = filter->rows};
    for_each_device(job, filter->rows, copy_sparse_segments, &thinning);
    return filter;
}

bitmill_status bitmill_filter_create(bitmill_context *context, const bitmill_filter_args *args,
                                     bitmill_filter **filter, const bitmill_call *call,
                                     bitmill_error *error) {
    struct job job;
    bitmill_filter_args own;
    bitmill_filter *made = NULL;
    if (index_job_begin_with(&job, context, call, &own, sizeof own, args) &&
        validate_handle(&job, filter, "filter") && validate_index(&job, own.index))
        made = create(&job, &own);
    bitmill_status status = job_end(&job, error);
    if (status != BITMILL_OK)
        bitmill_filter_destroy(made);
    if (filter)
        *filter = status == BITMILL_OK ? made : NULL;
    return status;
}

void bitmill_filter_destroy(bitmill_filter *filter) {
    if (filter)
        bitmill_index_destroy(filter->rows);
    free(filter);
}
