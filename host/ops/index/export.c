/* Handing an index's live rows over, for the index file to save. */
#include "index.h"

#define LARGEST_BLOCK (64 * MIB)

static void export_part(struct job *job, const struct row_format *format,
                        const struct segment *segment, size_t first, size_t count,
                        void (*take)(void *user, const struct row_block *block), void *user) {
    struct segment part = {.block = block_slice(&segment->block, first, count)};
    struct shared *rows_owner = NULL;
    char *rows = share_memory(&job->error, count * row_bytes_of(format), &rows_owner);
    read_rows(job, format, segment, (struct selection){.first = first, .count = count}, rows);
    part.block.rows = rows;
    part.block.pitch = row_bytes_of(format);
    if (segment->mask)
        part.mask = mask_copy(&job->error, segment->mask, first, count);

    if (job_ok(job) && !part.mask) {
        take(user, &part.block);
    } else if (job_ok(job) && live_rows(&part) > 0) {
        struct segment live = join_segments(job, format, &part, 1, true);
        if (job_ok(job))
            take(user, &live.block);
        segment_release(&live);
    }
    shared_release(mask_owner(part.mask));
    shared_release(rows_owner);
}

void index_export(struct job *job, const bitmill_index *index,
                  void (*take)(void *user, const struct row_block *block), void *user) {
    const struct row_format *format = &index->facts.format;
    size_t step = LARGEST_BLOCK / row_bytes_of(format) / MASK_WORD_BITS * MASK_WORD_BITS;
    size_t total = index_live_rows(index), done = 0;
    for (size_t i = 0; i < index->segment_count; i++) {
        const struct segment *segment = &index->segments[i];
        for (size_t first = 0; first < segment->block.count && job_progress(job, done, total);
             first += step) {
            size_t count = smaller(step, segment->block.count - first);
            export_part(job, format, segment, first, count, take, user);
            done += live_among(segment->mask, first, count);
        }
    }
}
