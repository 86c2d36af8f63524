#include "segment.h"

#include "search/codings/bits.h"

#include <stdlib.h>
#include <string.h>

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

static bool has_scales(const struct row_format *format) {
    return format->metric == BITMILL_COSINE;
}

size_t raw_bytes(const struct row_format *format, size_t count) {
    return bytes_before_scales(format, count) + (has_scales(format) ? count * SCALE_BYTES : 0);
}

void allocate_raw_rows(struct job *job, const struct row_format *format, struct segment *segment) {
    size_t count = segment->block.count;
    struct view memory = share_buffer(job, raw_bytes(format, count), &segment->raw_owner);
    segment->raw = (struct raw_rows){.view = memory, .count = count, .pitch = row_bytes_of(format)};
    if (has_scales(format))
        segment->raw.scales = view_at(memory, bytes_before_scales(format, count));
}

void copy_rows_on_device(struct job *job, const struct row_format *format,
                         const struct segment *segment, struct selection selection,
                         struct raw_rows to) {
    size_t mark = job_mark(job);
    struct view wanted = job_read(job, (bitmill_input){.host = selection.ordinals},
                                  span(0, selection.count * sizeof *selection.ordinals));
    extract_bits(job, format, &segment->tiled, wanted, selection.first, to);
    job_release(job, mark);
}

static void copy_host_rows(const struct row_format *format, const struct row_block *block,
                           struct selection selection, char *to) {
    size_t row_bytes = row_bytes_of(format);
    unsigned mask = last_byte_mask(format);
    for (size_t i = 0; i < selection.count; i++) {
        size_t ordinal = selection.ordinals ? selection.ordinals[i] : selection.first + i;
        char *row = to + i * row_bytes;
        memcpy(row, block->rows + ordinal * block->pitch, row_bytes);
        row[row_bytes - 1] = (char)((unsigned char)row[row_bytes - 1] & mask);
    }
}

void read_rows(struct job *job, const struct row_format *format, const struct segment *segment,
               struct selection selection, char *to) {
    size_t row_bytes = row_bytes_of(format);
    size_t step = job_chunk(job, selection.count, row_bytes + sizeof *selection.ordinals);
    for (size_t done = 0; done < selection.count && job_poll(job); done += step) {
        struct selection part = {.first = selection.first + done,
                                 .count = smaller(step, selection.count - done),
                                 .ordinals = selection.ordinals ? selection.ordinals + done : NULL};
        if (segment->block.rows) {
            copy_host_rows(format, &segment->block, part, to + done * row_bytes);
            continue;
        }
        size_t mark = job_mark(job);
        struct raw_rows copy = {.view = job_scratch(job, part.count * row_bytes),
                                .count = part.count,
                                .pitch = row_bytes};
        copy_rows_on_device(job, format, segment, part, copy);
        job_receive(job, copy.view, to + done * row_bytes, part.count * row_bytes);
        job_release(job, mark);
    }
}

void own_host_rows(struct job *job, const struct row_format *format, struct segment *segment) {
    struct shared *owner = NULL;
    size_t count = segment->block.count;
    char *rows = share_memory(&job->error, count * row_bytes_of(format), &owner);
    read_rows(job, format, segment, (struct selection){.count = count}, rows);
    drop_host_rows(segment);
    segment->block.rows = rows;
    segment->block.pitch = row_bytes_of(format);
    segment->rows_owner = owner;
}

static void visit_labels(const struct segment *sources, size_t count, bool keeps_ids,
                         void (*visit)(struct labels *, uint64_t, const char *),
                         struct labels *labels) {
    for (const struct segment *source = sources; source < sources + count; source++)
        for (size_t ordinal = 0; ordinal < source->block.count; ordinal++)
            if (is_live(source->mask, ordinal))
                visit(labels, number_at(&source->block, ordinal),
                      keeps_ids ? id_at(&source->block, ordinal) : NULL);
}

/* Its list of ordinals, if it has one, is for the caller to free. */
static struct selection select_live(struct job *job, const struct segment *segment) {
    uint32_t *ordinals = NULL;
    if (segment->mask)
        ordinals = allocate(&job->error, live_rows(segment), sizeof *ordinals);
    for (size_t ordinal = 0, listed = 0; ordinals && ordinal < segment->block.count; ordinal++)
        if (is_live(segment->mask, ordinal))
            ordinals[listed++] = (uint32_t)ordinal;
    return (struct selection){.count = live_rows(segment), .ordinals = ordinals};
}

struct segment join_segments(struct job *job, const struct row_format *format,
                             const struct segment *sources, size_t count, bool keeps_ids) {
    struct labels labels = {0};
    visit_labels(sources, count, keeps_ids, labels_expect, &labels);
    if (!labels_open(&labels, &job->error))
        return (struct segment){0};
    visit_labels(sources, count, keeps_ids, labels_append, &labels);

    struct segment joined = {.block = labels.block};
    size_t row_bytes = row_bytes_of(format);
    bool on_host = false;
    for (size_t i = 0; i < count; i++)
        on_host |= sources[i].block.rows != NULL;
    char *host_rows = NULL;
    if (on_host)
        host_rows = share_memory(&job->error, joined.block.count * row_bytes, &joined.rows_owner);
    else
        allocate_raw_rows(job, format, &joined);
    joined.block.rows = host_rows;
    joined.block.pitch = row_bytes;

    for (size_t i = 0, done = 0; i < count && job_ok(job); i++) {
        struct selection live = select_live(job, &sources[i]);
        if (on_host)
            read_rows(job, format, &sources[i], live, host_rows + done * row_bytes);
        else
            copy_rows_on_device(job, format, &sources[i], live,
                                raw_slice(joined.raw, done, live.count));
        done += live.count;
        free((void *)live.ordinals);
    }
    return joined;
}
