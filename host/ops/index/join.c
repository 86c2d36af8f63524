/* Making one segment of the live rows of several. */
#include "segment.h"

#include <stdlib.h>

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

    struct segment joined = {.block = labels.block, .device = sources->device};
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
        joined.raw.has_tiny |= sources[i].raw.has_tiny;
        done += live.count;
        free((void *)live.ordinals);
    }
    return joined;
}
