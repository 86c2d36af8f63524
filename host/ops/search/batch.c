#include "batch.h"

#include "codings/bits.h"
#include "merge.h"
#include "plan.h"
#include "side_job.h"
#include "spread.h"

#include <stdlib.h>

enum {
    MOST_QUERIES = 65536,

    /* Without k, a batch is no larger than gives each list room for this many. */
    SHORTEST_LIST = 64
};

size_t list_room(const struct job *job) {
    return job_budget(job, 256 * MIB) / sizeof(uint64_t);
}

size_t stash_room(const struct job *job) {
    return team_budget(job, 128 * MIB) / sizeof(any_hit);
}

static size_t longest_shard(const struct request *request) {
    size_t rows = 1;
    for (size_t s = 0; s < request->shard_count; s++)
        rows = larger(rows, request->shards[s].rows);
    return rows;
}

size_t batch_size(const struct request *request, size_t count) {
    const struct job *job = request->job;
    size_t shards = larger(request->shard_count, 1), rows = longest_shard(request);
    size_t listed = SHORTEST_LIST, stashed = SHORTEST_LIST * shards;
    if (request->k) {
        listed = smaller(
            top_k_capacity(request->list_k, MOST_QUERIES, request->scoring.kernel == VECTOR_KERNEL),
            rows);
        stashed = smaller(shards > 1 ? request->list_k : request->k, rows) * shards;
    }
    const struct row_format *format = &request->query_format;
    size_t query_bytes = holds_vectors(format) ? round_up(format->length, LANES) * sizeof(float)
                                               : row_bytes_of(format);
    query_bytes = round_up(query_bytes, 2 * (size_t)CHUNK_BYTES);

    size_t most = smaller(list_room(job) / larger(listed, 1), stash_room(job) / larger(stashed, 1));
    most = smaller(most, team_budget(job, 64 * MIB) / query_bytes);
    most = smaller(most, MOST_QUERIES);
    if (skips_earlier_rows(request))
        most = smaller(most, triangle_batch(count, queries_worth_retiling(job)));
    /* Whole tiles waste none of a group's lanes. */
    return most > TILE_ROWS ? most / TILE_ROWS * TILE_ROWS : larger(most, 1);
}

any_hit *batch_stash(struct batch *batch, size_t count) {
    struct stash *stash =
        allocate(&batch->request->job->error, sizeof *stash + count * sizeof(any_hit), 1);
    if (!stash)
        return NULL;
    stash->next = batch->stashes;
    batch->stashes = stash;
    return stash->hits;
}

static void forget_stashes(struct batch *batch, const struct stash *newest_kept) {
    while (batch->stashes != newest_kept) {
        struct stash *stash = batch->stashes;
        batch->stashes = stash->next;
        free(stash);
    }
}

static struct raw_queries fetch_stored_queries(struct batch *batch, const struct segment *segment,
                                               size_t first) {
    size_t count = batch->range.count;
    struct raw_queries queries = {.format = batch->request->query_format};
    queries.rows =
        feed_rows(batch->request->job, &batch->feed, &queries.format, segment, first, count);
    if (segment->block.rows)
        queries.on_host =
            some_vectors(block_vectors(&queries.format, &segment->block), first, count);
    return queries;
}

static struct raw_queries fetch_given_queries(const struct batch *batch) {
    const struct request *request = batch->request;
    const bitmill_search_args *args = &request->args;
    struct query_range range = batch->range;
    struct raw_queries queries = {.format = request->query_format};
    struct region region = {.offset = range.first * args->query_bytes,
                            .row_bytes = row_bytes_of(&queries.format),
                            .rows = range.count,
                            .pitch = args->query_bytes};
    queries.rows = (struct raw_rows){.view = job_read(request->job, args->queries, region),
                                     .count = range.count,
                                     .pitch = args->queries.host ? region.row_bytes : region.pitch};
    if (has_scales(&queries.format))
        queries.rows.scales = job_scratch(request->job, range.count * sizeof(struct scale));
    if (holds_vectors(&queries.format)) {
        queries.on_host = some_vectors(given_vectors(request), range.first, range.count);
        send_survey(request->job, &queries.on_host, &queries.rows);
    }
    return queries;
}

static uint32_t *weigh_queries(struct batch *batch) {
    struct job *job = batch->request->job;
    uint32_t *weights = allocate(&job->error, batch->range.count, sizeof *weights);
    size_t mark = job_mark(job);
    job_receive(job, weigh_bits(job, &batch->queries.format, batch->queries.rows), weights,
                batch->range.count * sizeof *weights);
    job_release(job, mark);
    return weights;
}

void batch_load_queries(struct batch *batch, const struct segment *segment, size_t first) {
    struct job *job = batch->request->job;
    struct share outer = job_enter_share(job, 0, 0, 1);
    batch->queries =
        segment ? fetch_stored_queries(batch, segment, first) : fetch_given_queries(batch);
    if (batch->request->scoring.has_bands && batch->range.count > 1)
        batch->weights = weigh_queries(batch);
    job_leave_share(job, outer);
}

void batch_unload_queries(struct batch *batch) {
    free(batch->weights);
    free(batch->queries.copy);
    feed_close(&batch->feed);
}

static void sweep(struct batch *batch, uint32_t *members, size_t count, enum sweep_kind kind) {
    if (batch->is_spread)
        sweep_devices(batch, members, count, kind);
    else
        sweep_shards(batch, members, count, kind);
}

/* With nothing to merge or drop, the device writes the caller's form and the host only copies. */
static bool can_fill_array(const struct batch *batch) {
    const struct request *request = batch->request;
    const struct segment *segment = batch->range.segment;
    bool has_gaps = segment && (segment->mask || segment->block.numbers);
    return request->array && request->k == request->args.k && request->shard_count == 1 &&
           !request->args.unique_pairs && !has_gaps;
}

/* Candidates are the best of all shards together. So a sweep of estimates alone comes first, and
 * the last candidate that it finds for a query is then that query's limit in every shard. */
static void find_last_candidates(struct batch *batch, uint32_t *members, size_t count) {
    const struct request *request = batch->request;
    struct job *job = request->job;
    struct request estimates = *request;
    estimates.stops_at_candidates = true;
    estimates.k = request->list_k;
    batch->request = &estimates;
    sweep(batch, members, count, FIRST_SWEEP);
    batch->request = request;

    struct hit_run *runs = allocate(&job->error, request->shard_count, sizeof *runs);
    any_hit *merged = allocate(&job->error, estimates.k, sizeof *merged);
    any_hit *last = allocate(&job->error, batch->range.count, sizeof *last);
    for (size_t i = 0; runs && merged && last && i < count && job_ok(job); i++) {
        const struct list *lists = lists_of(batch, members[i]);
        for (size_t s = 0; s < request->shard_count; s++)
            runs[s] = (struct hit_run){.hits = lists[s].hits, .count = lists[s].count};
        /* Higher estimates are better, as with dot. */
        size_t found = merge_hits(&dot_metric, runs, request->shard_count, estimates.k, merged);
        last[members[i]] = found == estimates.k ? merged[found - 1] : dot_metric.missing;
    }
    batch->last_candidates = last;
    forget_stashes(batch, NULL);
    free(runs);
    free(merged);
}

void batch_open(struct batch *batch, const struct request *request, struct query_range range) {
    struct job *job = request->job;
    *batch = (struct batch){.request = request, .range = range, .mark = job_mark(job)};
    batch->fills_array = can_fill_array(batch);
    batch->lists = allocate(&job->error, range.count * request->shard_count, sizeof *batch->lists);

    batch->is_spread = is_spread(batch);
    if (batch->is_spread) {
        batch->waiting_queries = collect_queries(batch);
    } else {
        job_cork(job);
        batch_load_queries(batch, range.segment, range.first);
    }

    uint32_t *members = allocate(&job->error, range.count, sizeof *members);
    size_t count = 0;
    for (size_t member = 0; members && member < range.count; member++)
        if (is_query(batch, member))
            members[count++] = (uint32_t)member;
    if (request->scoring.kernel == ESTIMATE_KERNEL && request->shard_count > 1)
        find_last_candidates(batch, members, count);
    sweep(batch, members, count, FIRST_SWEEP);
    batch->first_found = batch->stashes;
    free(members);
    job_wait(job); /* in case there was nothing to sweep, and the job is still corked */
}

/* All of a member's hits if any were left out, since they are then found again together. */
static size_t missing_hits(const struct batch *batch, size_t member) {
    const struct list *lists = lists_of(batch, member);
    size_t total = 0;
    bool is_missing = false;
    for (size_t s = 0; s < batch->request->shard_count; s++) {
        total += lists[s].count;
        is_missing |= lists[s].count > 0 && !lists[s].hits;
    }
    return is_missing ? total : 0;
}

size_t batch_complete(struct batch *batch, size_t first) {
    struct job *job = batch->request->job;
    if (batch->request->k || !batch->request->keeps_hits)
        return batch->range.count;
    forget_stashes(batch, batch->first_found);
    uint32_t *members = allocate(&job->error, batch->range.count - first, sizeof *members);
    size_t count = 0, total = 0, end = first;
    for (; members && end < batch->range.count; end++) {
        size_t hits = missing_hits(batch, end);
        if (hits > 0 && count > 0 && total + hits > stash_room(job))
            break;
        if (hits > 0)
            members[count++] = (uint32_t)end;
        total += hits;
    }
    sweep(batch, members, count, COUNTED_SWEEP);
    free(members);
    return end;
}

void batch_close(struct batch *batch) {
    forget_stashes(batch, NULL);
    free(batch->lists);
    free(batch->last_candidates);
    batch_unload_queries(batch);
    job_release(batch->request->job, batch->mark);
}
