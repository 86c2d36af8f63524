#include "feed.h"

static void empty_slot(struct feed_slot *slot) {
    if (slot->view.buffer)
        clReleaseMemObject(slot->view.buffer);
    *slot = (struct feed_slot){0};
}

static struct view next_slot(struct job *job, struct feed *feed, size_t bytes) {
    feed->slots[feed->turn % 2].fence = job_fence(job);
    struct feed_slot *slot = &feed->slots[++feed->turn % 2];
    job_await(job, slot->fence);
    if (slot->bytes < bytes) {
        empty_slot(slot);
        *slot = (struct feed_slot){.view = job_lasting(job, bytes), .bytes = bytes};
    }
    return slot->view;
}

static struct raw_rows feed_from_host(struct job *job, struct feed *feed,
                                      const struct row_format *format, struct row_block block) {
    size_t row_bytes = row_bytes_of(format), alignment = larger(element_bytes(format->element), 1);
    struct raw_rows raw = {.count = block.count, .pitch = block.pitch};
    if ((uintptr_t)block.rows % alignment == 0 && block.pitch % alignment == 0)
        raw.view = job_wrap(job, block.rows, rows_extent(format, block.count, block.pitch));
    if (!raw.view.buffer) {
        raw.view = next_slot(job, feed, block.count * row_bytes);
        raw.pitch = row_bytes;
        struct region rows = {.row_bytes = row_bytes, .rows = block.count, .pitch = block.pitch};
        job_upload_rows(job, raw.view, block.rows, rows);
    }
    if (has_scales(format))
        raw.scales = job_scratch(job, block.count * sizeof(struct scale));
    if (holds_vectors(format)) {
        struct host_vectors vectors = block_vectors(format, &block);
        send_survey(job, &vectors, &raw);
    }
    return raw;
}

struct raw_rows feed_rows(struct job *job, struct feed *feed, const struct row_format *format,
                          const struct segment *segment, size_t first, size_t count) {
    if (segment->raw.view.buffer)
        return raw_slice(segment->raw, first, count);
    if (segment->block.rows)
        return feed_from_host(job, feed, format, block_slice(&segment->block, first, count));
    struct raw_rows raw = {.view = job_scratch(job, count * row_bytes_of(format)),
                           .count = count,
                           .pitch = row_bytes_of(format)};
    copy_rows_on_device(job, format, segment, (struct selection){.first = first, .count = count},
                        raw);
    return raw;
}

void feed_close(struct feed *feed) {
    empty_slot(&feed->slots[0]);
    empty_slot(&feed->slots[1]);
}
