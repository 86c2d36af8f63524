/* Which segments are merged or compacted, and when.
 *
 * Neighbours are merged while their sizes are within a factor of each other, as in a size-tiered
 * log-structured store. So the number of segments grows with the logarithm of the rows, and so does
 * the number of times that a row is copied. */
#include "upkeep.h"

#include <stdlib.h>

enum {
    TIER_FACTOR = 8,

    /* A segment is compacted once more than one row in this many is dead. Scanning them costs at
     * most a seventh more time, and a compaction copies at most seven rows for each removed. */
    DEAD_SHARE = 8
};

/* Copying this much takes about as long as the launches that a segment costs every search. */
#define SMALL_SEGMENT_BYTES (256 * KIB)

/* Neighbouring segments that are to become one. */
struct run {
    size_t first, count;
    size_t live_rows;
    bool on_host, is_resident;
    bool may_copy;
};

static struct run run_of(const struct job *job, const bitmill_index *index, size_t at) {
    const struct segment *segment = &index->segments[at];
    size_t bytes = live_rows(segment) * row_bytes_of(&index->facts.format);
    bool on_host = segment->block.rows != NULL;
    /* Lent rows may be many times the host's memory, and others are about to be tiled. */
    bool may_copy =
        on_host ? segment->tenure == OWNED || bytes <= SMALL_SEGMENT_BYTES : is_resident(segment);
    return (struct run){.first = at,
                        .count = 1,
                        .live_rows = live_rows(segment),
                        .on_host = on_host,
                        .is_resident = is_resident(segment),
                        .may_copy = may_copy && is_here(job, segment)};
}

static bool should_merge(const struct job *job, const struct row_format *format, struct run a,
                         struct run b) {
    size_t fewer = smaller(a.live_rows, b.live_rows), more = larger(a.live_rows, b.live_rows);
    bool are_alike = a.on_host == b.on_host && a.is_resident == b.is_resident;
    bool are_small = more * row_bytes_of(format) <= SMALL_SEGMENT_BYTES;
    return a.may_copy && b.may_copy && are_alike && (are_small || more <= TIER_FACTOR * fewer) &&
           fewer + more <= most_resident_rows(job, format);
}

/* Returns how many runs it wrote. */
static size_t plan_runs(const struct job *job, const bitmill_index *index, struct run *runs) {
    size_t count = 0;
    for (size_t at = 0; at < index->segment_count; at++) {
        struct run run = run_of(job, index, at);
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
    return (stored - live) * DEAD_SHARE > stored;
}

static struct segment carry_out(struct job *job, const struct row_format *format, struct run run,
                                const struct segment *sources) {
    if (run.count > 1 || (run.may_copy && is_too_sparse(sources->block.count, run.live_rows)))
        return join_segments(job, format, sources, run.count, true);
    struct segment kept = segment_retain(sources);
    /* Lent vectors stay where they are, but their codes can be made again without the dead. */
    if (is_here(job, sources) && run.is_resident &&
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

static void regroup(struct job *job, bitmill_index *index) {
    drop_empty_segments(index);
    struct run *runs = allocate(&job->error, index->segment_count, sizeof *runs);
    if (!runs)
        return;
    size_t run_count = plan_runs(job, index, runs), count = 0;
    struct segment *old = index_take_segments(index, &count);
    for (const struct run *run = runs; run < runs + run_count; run++) {
        if (job_poll(job))
            index_append(job, index, carry_out(job, &index->facts.format, *run, old + run->first));
        for (size_t i = run->first; i < run->first + run->count; i++)
            segment_release(&old[i]);
    }
    free(old);
    free(runs);
}

/* The segments of other devices stay as they are. */
static void settle_device(struct job *job, void *user) {
    bitmill_index *index = user;
    /* Only segments in the same place are merged, so that no large one comes back to the host. The
     * second turn merges new rows with those that were on the device before them. */
    for (size_t turn = 0; turn < 2 && job_ok(job); turn++) {
        regroup(job, index);
        place_segments(job, index, device_allowance(job, index), false);
    }
}

void settle(struct job *job, bitmill_index *index) {
    for_each_device(job, index, settle_device, index);
    for (size_t i = 0; i < index->segment_count && job_ok(job); i++)
        if (index->segments[i].tenure == LENT_FOR_CALL)
            own_host_rows(job, &index->facts.format, &index->segments[i]);
}
