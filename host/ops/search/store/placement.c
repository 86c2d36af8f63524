/* Which rows go to the device, and in what pieces. */
#include "upkeep.h"

#include <bitmill/search.h>
#include <stdlib.h>

/* A merge or a compaction needs room for about two more copies of a segment. */
#define LARGEST_TILED_BYTES (2 * GIB)
#define LARGEST_RAW_BYTES (8 * GIB)

/* A hit has 30 bits for its row (cl/search/hit.cl). */
#define MOST_HIT_ROWS ((size_t)1 << 30)

size_t most_shard_rows(const struct job *job) {
    size_t listed = job_budget(job, MOST_HIT_ROWS * sizeof(bitmill_hit)) / sizeof(bitmill_hit);
    return larger(listed / MASK_WORD_BITS, 1) * MASK_WORD_BITS;
}

size_t most_resident_rows(const struct job *job, const struct row_format *format) {
    size_t tiled = rows_that_fit(format, job_budget(job, LARGEST_TILED_BYTES));
    size_t raw = job_budget(job, LARGEST_RAW_BYTES) / raw_bytes(format, MASK_WORD_BITS);
    size_t rows = larger(smaller(tiled, raw * MASK_WORD_BITS), MASK_WORD_BITS);
    return smaller(rows, most_shard_rows(job));
}

size_t resident_tiled_bytes(const struct row_format *format, const struct segment *segment) {
    if (!is_resident(segment))
        return 0;
    return sparse_tiled_bytes(format, segment->block.count, segment->tiled.packed.lines);
}

size_t resident_bytes(const struct row_format *format, const struct segment *segment) {
    bool keeps_raw = holds_vectors(format) && segment->raw_owner;
    return resident_tiled_bytes(format, segment) +
           (keeps_raw ? raw_bytes(format, segment->block.count) : 0);
}

struct placer {
    struct job *job;
    bitmill_index *index;
    struct feed feed;
    size_t room;
    size_t rows_done, rows_to_do;
};

static void make_resident(struct placer *placer, struct segment *segment) {
    struct job *job = placer->job;
    const struct index_facts *facts = &placer->index->facts;
    size_t count = segment->block.count;
    size_t bytes = sparse_tiled_bytes(&facts->format, count, live_rows(segment));
    struct share outer = job_enter_share(job, placer->rows_done, count, placer->rows_to_do);
    struct view memory = share_buffer(job, bytes, &segment->tiled_owner);
    struct row_range all = {.facts = facts, .segment = segment, .count = count};
    segment->tiled = tile_rows(job, &placer->feed, all, memory);
    job_leave_share(job, outer);
    /* The device may be reading the host's rows in place. */
    if (segment->rows_owner)
        job_wait(job);
    drop_host_rows(segment);
    drop_raw_rows(segment);
    placer->room -= smaller(bytes, placer->room);
}

/* How many of a segment's `left` rows go to the device next. */
static size_t next_resident_rows(const struct placer *placer, const struct segment *segment,
                                 size_t left) {
    const struct row_format *format = &placer->index->facts.format;
    size_t rows = smaller(left, most_resident_rows(placer->job, format));
    /* Rows that are only on the device have nowhere else to go. */
    if (!segment->block.rows || tiled_bytes(format, rows) <= placer->room)
        return rows;
    return rows_that_fit(format, placer->room) / TILE_ROWS * TILE_ROWS;
}

static void place_segment(struct placer *placer, const struct segment *segment, bool may_tile) {
    struct job *job = placer->job;
    for (size_t first = 0; first < segment->block.count && job_ok(job);) {
        size_t left = segment->block.count - first;
        size_t resident = may_tile ? next_resident_rows(placer, segment, left) : 0;
        size_t count = resident ? resident : smaller(left, most_shard_rows(job));
        struct segment piece = segment_slice(job, segment, first, count);
        bool has_rows = job_ok(job) && live_rows(&piece) > 0;
        if (has_rows)
            mask_upload(job, piece.mask);
        if (has_rows && resident)
            make_resident(placer, &piece);
        if (has_rows)
            index_append(job, placer->index, piece);
        else
            segment_release(&piece);
        placer->rows_done += count;
        first += count;
    }
}

void place_segments(struct job *job, bitmill_index *index, size_t max_device_bytes,
                    bool owned_only) {
    size_t taken = smaller(bitmill_index_bytes(index), max_device_bytes), count = 0;
    struct placer placer = {.job = job, .index = index, .room = max_device_bytes - taken};
    struct segment *old = index_take_segments(index, &count);
    for (size_t i = 0; i < count; i++)
        placer.rows_to_do += is_resident(&old[i]) ? 0 : old[i].block.count;
    for (struct segment *segment = old; segment < old + count; segment++) {
        if (is_resident(segment)) {
            mask_upload(job, segment->mask);
            index_append(job, index, segment_retain(segment));
        } else {
            place_segment(&placer, segment, !owned_only || segment->tenure == OWNED);
        }
        segment_release(segment);
    }
    feed_close(&placer.feed);
    free(old);
}
