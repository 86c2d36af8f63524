#include "placement.h"

#include "heads.h"

#include <bitmill/search.h>
#include <stdlib.h>

/* ---- Which rows go to the device, and in what pieces ---- */

/* A merge or a compaction needs room for about two more copies of a segment. */
#define LARGEST_TILED_BYTES (2 * GIB)
#define LARGEST_RAW_BYTES (8 * GIB)

/* A hit has 30 bits for its row (cl/search/hit.cl). */
#define MOST_HIT_ROWS ((size_t)1 << 30)

size_t most_shard_rows(const struct device *device) {
    size_t listed =
        device_budget(device, MOST_HIT_ROWS * sizeof(bitmill_hit)) / sizeof(bitmill_hit);
    return larger(listed / MASK_WORD_BITS, 1) * MASK_WORD_BITS;
}

size_t most_resident_rows(const struct job *job, const struct row_format *format) {
    size_t tiled = rows_that_fit(format, job_budget(job, LARGEST_TILED_BYTES));
    size_t raw = job_budget(job, LARGEST_RAW_BYTES) / raw_bytes(format, MASK_WORD_BITS);
    size_t rows = larger(smaller(tiled, raw * MASK_WORD_BITS), MASK_WORD_BITS);
    return smaller(rows, most_shard_rows(job->device));
}

struct placer {
    struct job *job;
    bitmill_index *index;
    struct feed feed;
    size_t room;        /* for tiled rows */
    size_t vector_room; /* for raw vectors, after all tiled rows */
    size_t rows_done, rows_to_do;
};

static void upload_vectors(struct job *job, const struct row_format *format,
                           struct segment *segment) {
    struct host_vectors vectors = block_vectors(format, &segment->block);
    size_t row_bytes = row_bytes_of(format);
    size_t step = job->call.on_progress ? job_chunk(job, vectors.count, row_bytes) : vectors.count;
    allocate_raw_rows(job, format, segment);
    for (size_t first = 0; first < vectors.count && job_pace(job); first += step) {
        struct host_vectors part =
            some_vectors(vectors, first, smaller(step, vectors.count - first));
        job_upload_rows(
            job, view_at(segment->raw.view, first * row_bytes), part.at,
            (struct region){.row_bytes = row_bytes, .rows = part.count, .pitch = part.pitch});
    }
    send_scales(job, &vectors, &segment->raw);
}

/* Reserves device memory for the segment's raw vectors. Returns false if they do not fit. */
static bool reserve_vector_room(struct placer *placer, const struct segment *segment) {
    size_t bytes = raw_bytes(&placer->index->facts.format, segment->block.count);
    bool fits = bytes <= placer->vector_room;
    placer->vector_room -= fits ? bytes : 0;
    return fits;
}

/* Codes have priority over raw vectors, since a search reads all codes but only a few vectors. */
static void keep_or_evict_vectors(struct placer *placer, struct segment *segment) {
    const struct row_format *format = &placer->index->facts.format;
    if (holds_vectors(format) && segment->raw_owner && !reserve_vector_room(placer, segment)) {
        own_host_rows(placer->job, format, segment);
        drop_raw_rows(segment);
    }
}

/* Reading tiled bits back takes a launch, which would be most of the time of a short task on a
 * small index, such as a few picks. So a small segment that came from the host keeps a copy there.
 */
static void keep_spare_rows(struct job *job, const struct row_format *format,
                            struct segment *segment) {
    size_t count = segment->block.count, bytes = count * row_bytes_of(format);
    if (holds_vectors(format) || !segment->block.rows || bytes > 4 * MIB)
        return;
    char *rows = share_memory(&job->error, bytes, &segment->spare_owner);
    read_rows(job, format, segment, (struct selection){.count = count}, rows);
    segment->spare_rows = rows;
}

static void make_resident(struct placer *placer, struct segment *segment) {
    struct job *job = placer->job;
    const struct index_facts *facts = &placer->index->facts;
    bool is_vectors = holds_vectors(&facts->format);
    size_t count = segment->block.count, mark = job_mark(job);
    size_t bytes = sparse_tiled_bytes(&facts->format, count, live_rows(segment));
    struct phase outer = job_enter_phase(job, placer->rows_done, count, placer->rows_to_do);
    if (is_vectors && !segment->raw_owner && reserve_vector_room(placer, segment))
        upload_vectors(job, &facts->format, segment);
    struct view memory = share_buffer(job, bytes, &segment->tiled_owner);
    struct row_range all = fetch_range(job, &placer->feed, facts, segment, 0, count);
    segment->tiled = tile_rows(job, &all, memory);
    job_release(job, mark);
    job_leave_phase(job, outer);
    placer->room -= smaller(bytes, placer->room);

    keep_spare_rows(job, &facts->format, segment);

    /* The device may be reading the host's rows in place. */
    if (segment->rows_owner)
        job_wait(job);
    if (!is_vectors || segment->raw_owner)
        drop_host_rows(segment);
    if (!is_vectors)
        drop_raw_rows(segment);
}

/* How many of a segment's `left` remaining rows form its next resident piece. */
static size_t next_resident_rows(const struct placer *placer, const struct segment *segment,
                                 size_t left) {
    const struct row_format *format = &placer->index->facts.format;
    size_t rows = smaller(left, most_resident_rows(placer->job, format));
    /* Rows that are only on the device have nowhere else to go. */
    if (!segment->block.rows || tiled_bytes(format, rows) <= placer->room)
        return rows;
    return rows_that_fit(format, placer->room) / TILE_ROWS * TILE_ROWS;
}

static void place_segment(struct placer *placer, const struct segment *segment, bool tiles) {
    struct job *job = placer->job;
    for (size_t first = 0; first < segment->block.count && job_ok(job);) {
        size_t left = segment->block.count - first;
        size_t resident = tiles ? next_resident_rows(placer, segment, left) : 0;
        size_t count = resident ? resident : smaller(left, most_shard_rows(job->device));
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

static bool may_tile(const struct segment *segment, bool owned_only) {
    return !is_resident(segment) && (!owned_only || segment->ownership == OWNED);
}

static void keep_or_place(struct placer *placer, struct segment *segment, bool owned_only) {
    keep_or_evict_vectors(placer, segment);
    if (is_resident(segment)) {
        mask_upload(placer->job, segment->mask);
        index_append(placer->job, placer->index, segment_retain(segment));
    } else {
        place_segment(placer, segment, may_tile(segment, owned_only));
    }
}

/* Heads only save time, so they are dropped if rows need their memory. */
static void drop_heads_without_room(const struct job *job, const bitmill_index *index,
                                    size_t max_device_bytes) {
    const struct segment *end = index->segments + index->segment_count;
    size_t bytes = 0;
    for (const struct segment *segment = index->segments; segment < end; segment++)
        bytes += is_here(job, segment) ? resident_bytes(&index->facts.format, segment) : 0;
    for (const struct segment *segment = index->segments; segment < end; segment++)
        if (is_here(job, segment) && (bytes > max_device_bytes || !segment->raw_owner))
            drop_heads(&index->facts.format, segment);
}

void place_segments(struct job *job, bitmill_index *index, size_t max_device_bytes,
                    bool owned_only) {
    const struct row_format *format = &index->facts.format;
    struct placer placer = {.job = job, .index = index};
    size_t count = 0, taken = 0, wanted = 0;
    struct segment *old = index_take_segments(index, &count);
    for (size_t i = 0; i < count; i++) {
        struct segment *segment = &old[i];
        if (!is_here(job, segment))
            continue;
        taken += resident_tiled_bytes(format, segment);
        wanted += may_tile(segment, owned_only) ? tiled_bytes(format, segment->block.count) : 0;
        placer.rows_to_do += is_resident(segment) ? 0 : segment->block.count;
    }
    placer.room = max_device_bytes - smaller(taken, max_device_bytes);
    placer.vector_room = placer.room - smaller(wanted, placer.room);

    for (size_t i = 0; i < count; i++) {
        struct segment *segment = &old[i];
        if (is_here(job, segment))
            keep_or_place(&placer, segment, owned_only);
        else
            index_append(job, index, segment_retain(segment));
        segment_release(segment);
    }
    drop_heads_without_room(job, index, max_device_bytes);
    feed_close(&placer.feed);
    free(old);
}

/* ---- Which segments are merged or compacted ---- */

/* Neighbours are merged while their sizes are within a factor of each other, as in a size-tiered
 * log-structured store. So the number of segments grows with the logarithm of the rows, and so does
 * the number of times that a row is copied. */

enum {
    TIER_FACTOR = 8,
    GPU_TIER_FACTOR = 32, /* on a GPU, copies are cheaper and extra segments cost more */

    /* A segment is compacted once more than one row in this many is deleted. Deleted rows then add
     * at most a seventh to a scan, and compaction copies at most seven rows per deleted row. */
    DELETED_FRACTION = 8
};

/* Whether copying the rows takes no longer than the launches that one segment adds to a search. */
static bool is_small_segment(const struct row_format *format, size_t rows, bool on_gpu) {
    size_t bytes = rows * row_bytes_of(format);
    return on_gpu ? rows <= 32768 && bytes <= 64 * MIB : bytes <= 256 * KIB;
}

/* Consecutive segments that will be merged into one. */
struct run {
    size_t first, count;
    size_t live_rows;
    bool on_host, is_resident;
    bool may_copy;
    bool is_too_large; /* above `most_bytes`, so it is left unchanged */
};

struct reorganisation {
    bitmill_index *index;
    size_t most_bytes; /* larger segments are neither copied nor tiled again */
};

static struct run run_of(const struct job *job, const struct reorganisation *work, size_t at) {
    const struct segment *segment = &work->index->segments[at];
    const struct row_format *format = &work->index->facts.format;
    bool is_too_large = live_rows(segment) * row_bytes_of(format) > work->most_bytes;
    bool on_host = segment->block.rows != NULL;
    /* Large borrowed segments are not copied, since they may exceed the host's memory. Untiled rows
     * on the device are not copied, since they are about to be tiled. */
    bool may_copy =
        on_host ? segment->ownership == OWNED || is_small_segment(format, live_rows(segment), false)
                : is_resident(segment);
    return (struct run){.first = at,
                        .count = 1,
                        .live_rows = live_rows(segment),
                        .on_host = on_host,
                        .is_resident = is_resident(segment),
                        .may_copy = may_copy && is_here(job, segment) && !is_too_large,
                        .is_too_large = is_too_large};
}

static bool should_merge(const struct job *job, const struct row_format *format, struct run a,
                         struct run b) {
    size_t fewer = smaller(a.live_rows, b.live_rows), more = larger(a.live_rows, b.live_rows);
    bool are_alike = a.on_host == b.on_host && a.is_resident == b.is_resident;
    bool on_gpu = job->device->info.type == BITMILL_DEVICE_GPU && a.is_resident && !a.on_host;
    bool are_close = more <= (on_gpu ? GPU_TIER_FACTOR : TIER_FACTOR) * fewer;
    return a.may_copy && b.may_copy && are_alike &&
           (are_close || is_small_segment(format, more, on_gpu)) &&
           fewer + more <= most_resident_rows(job, format);
}

/* Returns how many runs it wrote. */
static size_t plan_runs(const struct job *job, const struct reorganisation *work,
                        struct run *runs) {
    const bitmill_index *index = work->index;
    size_t count = 0;
    for (size_t at = 0; at < index->segment_count; at++) {
        struct run run = run_of(job, work, at);
        while (count > 0 && should_merge(job, &index->facts.format, runs[count - 1], run)) {
            struct run earlier = runs[--count];
            run.first = earlier.first;
            run.count += earlier.count;
            run.live_rows += earlier.live_rows;
        }
        runs[count++] = run;
    }
    return count;
}

static bool is_too_sparse(size_t stored, size_t live) {
    return (stored - live) * DELETED_FRACTION > stored;
}

static struct segment merge_or_compact(struct job *job, const struct row_format *format,
                                       struct run run, const struct segment *sources) {
    if (run.count > 1 || (run.may_copy && is_too_sparse(sources->block.count, run.live_rows)))
        return join_segments(job, format, sources, run.count);
    struct segment kept = segment_retain(sources);
    /* Borrowed vectors are not compacted, but their codes can be rebuilt without the deleted
     * rows. */
    if (is_here(job, sources) && run.is_resident && !run.is_too_large &&
        is_too_sparse(kept.tiled.packed.lines, run.live_rows))
        drop_tiled_rows(&kept);
    return kept;
}

static void drop_empty_segments(bitmill_index *index) {
    size_t kept = 0;
    for (size_t i = 0; i < index->segment_count; i++) {
        if (live_rows(&index->segments[i]) > 0)
            index->segments[kept++] = index->segments[i];
        else
            segment_release(&index->segments[i]);
    }
    index->segment_count = kept;
}

static void merge_segments(struct job *job, const struct reorganisation *work) {
    bitmill_index *index = work->index;
    drop_empty_segments(index);
    struct run *runs = allocate(&job->error, index->segment_count, sizeof *runs);
    if (!runs)
        return;
    size_t run_count = plan_runs(job, work, runs), count = 0;
    struct segment *old = index_take_segments(index, &count);
    for (const struct run *run = runs; run < runs + run_count; run++) {
        if (job_poll(job))
            index_append(job, index,
                         merge_or_compact(job, &index->facts.format, *run, old + run->first));
        for (size_t i = run->first; i < run->first + run->count; i++)
            segment_release(&old[i]);
    }
    free(old);
    free(runs);
}

/* The segments of other devices stay as they are. */
static void reorganise_device(struct job *job, void *user) {
    const struct reorganisation *work = user;
    bitmill_index *index = work->index;
    /* Segments on the host are never merged with segments on the device, which would copy large
     * segments back. So new rows are placed in the first round, and merged with older rows in the
     * second. */
    for (size_t round = 0; round < 2 && job_ok(job); round++) {
        merge_segments(job, work);
        place_segments(job, index, device_allowance(job, index), false);
    }
}

void reorganise_small_segments(struct job *job, bitmill_index *index, size_t most_bytes) {
    mask_listed_removals(job, index);
    /* Uploading a mask edits it, and a deferred change may have left it shared. */
    for (size_t i = 0; i < index->segment_count; i++)
        if (index->segments[i].mask && !index->segments[i].mask->on_device.buffer)
            own_mask(job, &index->segments[i]);
    index->deferred = (struct deferred){.changed_rows = index->deferred.changed_rows};
    for_each_device(job, index, reorganise_device, &(struct reorganisation){index, most_bytes});
}

void reorganise(struct job *job, bitmill_index *index) {
    reorganise_small_segments(job, index, SIZE_MAX);
    index->deferred.changed_rows = 0;
    for (size_t i = 0; i < index->segment_count && job_ok(job); i++)
        if (index->segments[i].ownership == BORROWED_FOR_CALL)
            own_host_rows(job, &index->facts.format, &index->segments[i]);
}
