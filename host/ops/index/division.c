#include "division.h"

#include "portions.h"
#include "search/codings/coding.h"
#include "speeds.h"

#include <stdlib.h>

static size_t allowance_on(const struct device *device, const bitmill_index *index) {
    return index->max_device_bytes ? index->max_device_bytes : device->info.memory_bytes / 2;
}

size_t device_allowance(const struct job *job, const bitmill_index *index) {
    return allowance_on(job->device, index);
}

size_t total_allowance(struct job *job, const bitmill_index *index, size_t rows) {
    double speeds[MOST_DEVICES];
    find_speeds(job, &index->facts.format, rows, device_allowance(job, index), speeds);
    size_t bytes = 0;
    for (size_t device = 0; device < job_device_count(job); device++)
        if (speeds[device] > 0)
            bytes = size_sum(bytes, allowance_on(job_device_at(job, device), index));
    return bytes;
}

static struct portion empty_portion(const struct row_format *format, double speed, size_t bytes) {
    size_t raw = holds_vectors(format) ? raw_bytes(format, TILE_ROWS) : 0;
    size_t tiles = bytes / (tiled_bytes(format, TILE_ROWS) + raw);
    return (struct portion){
        .speed = speed, .room = tiles * TILE_ROWS, .code_room = rows_that_fit(format, bytes)};
}

static void plan_portions(struct job *job, const bitmill_index *index, size_t first_new,
                          size_t last, struct portion *portions) {
    const struct row_format *format = &index->facts.format;
    size_t all_rows = index_live_rows(index), new_rows = all_rows;
    double speeds[MOST_DEVICES];
    find_speeds(job, format, all_rows, device_allowance(job, index), speeds);
    for (size_t device = 0; device < job_device_count(job); device++) {
        size_t bytes = allowance_on(job_device_at(job, device), index);
        portions[device] = empty_portion(format, speeds[device], bytes);
    }
    for (size_t i = 0; i < first_new; i++) {
        const struct segment *old = &index->segments[i];
        portions[old->device].held += live_rows(old);
        new_rows -= live_rows(old);
    }
    if (job_ok(job))
        apportion(portions, job_device_count(job), last, new_rows);
}

/* Gives the segment's rows to the devices that are still due some, from `*device` on. */
static void deal_out(struct job *job, bitmill_index *index, const struct segment *segment,
                     struct portion *portions, size_t *device) {
    for (size_t first = 0; first < segment->block.count && job_ok(job);) {
        while (portions[*device].added == 0)
            *device = *device + 1 < job_device_count(job) ? *device + 1 : 0;
        size_t rows = smaller(portions[*device].added, segment->block.count - first);
        struct segment piece = segment_slice(job, segment, first, rows);
        piece.device = *device;
        index_append(job, index, piece);
        portions[*device].added -= rows;
        first += rows;
    }
}

void divide_segments(struct job *job, bitmill_index *index, size_t first_new) {
    if (!job_ok(job) || job_device_count(job) < 2)
        return;
    size_t device = first_new > 0 ? index->segments[first_new - 1].device : 0;
    struct portion portions[MOST_DEVICES] = {0};
    plan_portions(job, index, first_new, device, portions);

    size_t count = 0;
    struct segment *old = index_take_segments(index, &count);
    for (size_t i = 0; i < count; i++) {
        if (i < first_new)
            index_append(job, index, segment_retain(&old[i]));
        else
            deal_out(job, index, &old[i], portions, &device);
        segment_release(&old[i]);
    }
    free(old);
}

static size_t stored_rows_on(const bitmill_index *index, size_t device) {
    size_t rows = 0;
    for (size_t i = 0; i < index->segment_count; i++)
        rows += index->segments[i].device == device ? index->segments[i].block.count : 0;
    return rows;
}

void for_each_device(struct job *job, const bitmill_index *index, device_function *function,
                     void *user) {
    size_t total = 0, done = 0;
    for (size_t i = 0; i < index->segment_count; i++)
        total += index->segments[i].block.count;
    for (size_t device = 0; device < job_device_count(job) && job_ok(job); device++) {
        size_t rows = stored_rows_on(index, device);
        if (rows == 0)
            continue;
        struct share outer = job_enter_share(job, done, rows, total);
        struct side_job side;
        struct job *there = job_move_to(job, device, &side);
        function(there, user);
        job_move_back(job, there);
        job_leave_share(job, outer);
        done += rows;
    }
}

uint64_t bitmill_index_rows_for_device(const bitmill_index *index, size_t position) {
    uint64_t rows = 0;
    for (size_t i = 0; index && i < index->segment_count; i++)
        rows += index->segments[i].device == position ? live_rows(&index->segments[i]) : 0;
    return rows;
}
