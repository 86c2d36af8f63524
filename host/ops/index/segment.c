#include "segment.h"

enum {
    VECTOR_ALIGNMENT = 16
};

struct segment segment_retain(const struct segment *segment) {
    shared_retain(segment->block.owner);
    shared_retain(mask_owner(segment->mask));
    shared_retain(segment->rows_owner);
    shared_retain(segment->raw_owner);
    shared_retain(segment->tiled_owner);
    return *segment;
}

void drop_host_rows(struct segment *segment) {
    shared_release(segment->rows_owner);
    segment->rows_owner = NULL;
    segment->block.rows = NULL;
    segment->tenure = OWNED;
}

void drop_raw_rows(struct segment *segment) {
    shared_release(segment->raw_owner);
    segment->raw_owner = NULL;
    segment->raw = (struct raw_rows){0};
}

void drop_tiled_rows(struct segment *segment) {
    shared_release(segment->tiled_owner);
    segment->tiled_owner = NULL;
    segment->tiled = (struct tiled_rows){0};
}

void segment_release(struct segment *segment) {
    drop_host_rows(segment);
    drop_raw_rows(segment);
    drop_tiled_rows(segment);
    shared_release(mask_owner(segment->mask));
    shared_release(segment->block.owner);
    *segment = (struct segment){0};
}

struct segment segment_slice(struct job *job, const struct segment *segment, size_t first,
                             size_t count) {
    struct segment slice = segment_retain(segment);
    if (count == segment->block.count)
        return slice;
    slice.block = block_slice(&segment->block, first, count);
    slice.raw = raw_slice(segment->raw, first, count);
    if (segment->mask) {
        shared_release(mask_owner(slice.mask));
        slice.mask = mask_copy(&job->error, segment->mask, first, count);
    }
    return slice;
}

static size_t bytes_before_scales(const struct row_format *format, size_t count) {
    return round_up(count * row_bytes_of(format), VECTOR_ALIGNMENT);
}

size_t raw_bytes(const struct row_format *format, size_t count) {
    return bytes_before_scales(format, count) +
           (has_scales(format) ? count * sizeof(struct scale) : 0);
}

void allocate_raw_rows(struct job *job, const struct row_format *format, struct segment *segment) {
    size_t count = segment->block.count;
    struct view memory = share_buffer(job, raw_bytes(format, count), &segment->raw_owner);
    segment->raw = (struct raw_rows){.view = memory, .count = count, .pitch = row_bytes_of(format)};
    if (has_scales(format))
        segment->raw.scales = view_at(memory, bytes_before_scales(format, count));
}
