#include "deferred.h"

#include "chain.h"
#include "placement.h"

#include <string.h>

enum {
    MOST_ROWS_OF_SMALL_CHANGE = 64, /* a larger change amortises its launches */
    LEAST_ROW_BYTES = 256,          /* shorter rows count as this size, for their id and number */
    MOST_LISTED_REMOVALS = 1024,
    MOST_ROWS_OF_SMALL_MASK = 1 << 15, /* copied faster than a full list of removals */
    TAIL_FAN_IN = 8
};

/* Limits the bytes of rows that change between two full reorganisations, and the bytes of a segment
 * that is copied to make a twin. */
#define MOST_DEFERRED_BYTES (64 * MIB)

/* With several devices nothing is deferred, because each change must assign its rows to a
 * device. */
bool may_defer(const struct job *job, const bitmill_index *index, size_t rows) {
    size_t row_bytes = larger(row_bytes_of(&index->facts.format), LEAST_ROW_BYTES);
    return job_device_count(job) == 1 && rows <= MOST_ROWS_OF_SMALL_CHANGE &&
           (index->deferred.changed_rows + rows) * row_bytes <= MOST_DEFERRED_BYTES;
}

static void list_removal(struct job *job, bitmill_index *index, uint64_t row) {
    struct deferred *deferred = &index->deferred;
    const struct row_block *old = &deferred->removed;
    struct row_block list = {.count = old->count + 1};
    uint64_t *numbers = share_memory(&job->error, list.count * sizeof *numbers, &list.owner);
    if (!numbers)
        return;
    size_t at = rows_below(old, row);
    if (old->numbers) {
        memcpy(numbers, old->numbers, at * sizeof *numbers);
        memcpy(numbers + at + 1, old->numbers + at, (old->count - at) * sizeof *numbers);
    }
    numbers[at] = row;
    list.numbers = numbers;
    shared_release(old->owner);
    deferred->removed = list;
    if (list.count == MOST_LISTED_REMOVALS)
        mask_listed_removals(job, index);
}

void defer_removal(struct job *job, const bitmill_index *index, const uint64_t *rows, size_t count,
                   bitmill_index *changed) {
    struct row_place place;
    for (size_t i = 0;
         i < count && job_ok(job) && locate_listed_row(index, rows, i, &place, &job->error); i++) {
        if (!locate_row(changed, rows[i], &place)) /* the caller listed the row twice */
            continue;
        if (changed->segments[place.segment].block.count <= MOST_ROWS_OF_SMALL_MASK)
            mask_row(job, changed, place);
        else
            list_removal(job, changed, rows[i]);
        changed->deferred.changed_rows++;
        changed->deferred.is_pending = true;
    }
}

/* Segments of about the same size are merged eight at a time. So a tail has a few dozen of them at
 * most, and each row is copied about five times. */
static void merge_tail(struct job *job, bitmill_index *index) {
    while (index->deferred.tail_segments >= TAIL_FAN_IN && job_ok(job)) {
        struct segment *last = &index->segments[index->segment_count - TAIL_FAN_IN];
        if (last[0].block.count > 2 * last[TAIL_FAN_IN - 1].block.count)
            return;
        struct segment joined = join_segments(job, &index->facts.format, last, TAIL_FAN_IN);
        for (size_t i = 0; i < TAIL_FAN_IN; i++)
            segment_release(&last[i]);
        index->segment_count -= TAIL_FAN_IN;
        index->deferred.tail_segments -= TAIL_FAN_IN - 1;
        index_append(job, index, joined);
    }
}

void defer_last_segment(struct job *job, bitmill_index *index) {
    if (!job_ok(job))
        return;
    struct segment *segment = &index->segments[index->segment_count - 1];
    own_host_rows(job, &index->facts.format, segment);
    index->deferred.changed_rows += segment->block.count;
    index->deferred.tail_segments++;
    index->deferred.is_pending = true;
    merge_tail(job, index);
}

/* If two threads make a twin at once, both use the first that is finished. Neither waits for the
 * other, so a progress callback may search the index that its own call is working on. */
const bitmill_index *index_for_search(struct job *job, const bitmill_index *index) {
    const bitmill_index *latest = latest_form(index);
    if (!latest->deferred.is_pending)
        return latest;
    struct phase outer = job_enter_phase(job, 0, 0, 1);
    bitmill_index *twin = index_copy(job, index), *none = NULL;
    if (twin)
        reorganise_small_segments(job, twin, MOST_DEFERRED_BYTES);
    job_leave_phase(job, outer);
    _Atomic(bitmill_index *) *place = &((bitmill_index *)index)->twin;
    if (!job_wait(job) || !atomic_compare_exchange_strong(place, &none, twin))
        bitmill_index_destroy(twin);
    return job_ok(job) ? *place : NULL;
}
