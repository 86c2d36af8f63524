/* Cuts the queries into batches, and hands each query's hits to the caller in order. */
#include "batch.h"
#include "merge.h"
#include "scans.h"

#include <stdlib.h>
#include <string.h>

struct courier {
    const struct request *request;
    uint64_t next_query;  /* all before it have their results */
    bool is_dismissed;    /* by the caller's callback */
    struct hit_run *runs; /* one for each shard */
    any_hit *spare;       /* room to merge them, where the caller gave none */
    size_t spare_capacity;
};

static void pad_array(const struct request *request, uint64_t query, size_t count) {
    for (size_t i = count; request->array && i < request->args.k; i++)
        request->array[query * request->args.k + i] = request->metric->missing;
}

/* In all pairs, removed rows leave gaps among the queries. */
static void skip_to(struct courier *courier, uint64_t query) {
    const struct request *request = courier->request;
    if (!request->array && !request->args.counts)
        courier->next_query = query;
    for (; courier->next_query < query; courier->next_query++) {
        pad_array(request, courier->next_query, 0);
        if (request->args.counts)
            request->args.counts[courier->next_query] = 0;
    }
}

static any_hit *room_for(struct courier *courier, uint64_t query, size_t count) {
    const struct request *request = courier->request;
    if (request->array)
        return request->array + query * request->args.k;
    if (!courier->spare || count > courier->spare_capacity) {
        free(courier->spare);
        courier->spare_capacity = count + count / 2;
        courier->spare = allocate(&request->job->error, courier->spare_capacity, sizeof(any_hit));
    }
    return courier->spare;
}

static size_t keep_rows_above(uint64_t row, any_hit *hits, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (hits[i].row > row)
            hits[kept++] = hits[i];
    return kept;
}

/* The best `count` hits of a query's lists, where the caller will look for them. */
static struct hit_run gather_hits(struct courier *courier, const struct list *lists, uint64_t query,
                                  size_t count) {
    const struct request *request = courier->request;
    /* With k, the rows below still competed for the places. */
    bool drops_rows = request->args.unique_pairs && request->k;
    if (request->shard_count == 1 && !request->array && !drops_rows)
        return (struct hit_run){.hits = lists->hits, .count = count};

    any_hit *hits = room_for(courier, query, count);
    if (!hits)
        return (struct hit_run){0};
    for (size_t s = 0; s < request->shard_count; s++)
        courier->runs[s] = (struct hit_run){.hits = lists[s].hits, .count = lists[s].count};
    count = merge_hits(request->metric, courier->runs, request->shard_count, count, hits);
    count = drops_rows ? keep_rows_above(query, hits, count) : count;
    pad_array(request, query, count);
    return (struct hit_run){.hits = hits, .count = count};
}

static void deliver(struct courier *courier, const struct batch *batch, size_t member) {
    const struct request *request = courier->request;
    const bitmill_search_args *args = &request->args;
    const struct list *lists = lists_of(batch, member);
    uint64_t query = query_number(batch, member);
    skip_to(courier, query);

    struct hit_run found = {0};
    for (size_t s = 0; s < request->shard_count; s++)
        found.count += lists[s].count;
    if (args->k)
        found.count = smaller(found.count, args->k);
    if (batch->fills_array)
        found.hits = lists->hits;
    else if (request->keeps_hits)
        found = gather_hits(courier, lists, query, found.count);
    if (!job_ok(request->job))
        return;

    courier->next_query++;
    if (args->counts)
        args->counts[query] = found.count;
    if (args->on_hits)
        courier->is_dismissed =
            !args->on_hits(args->user, query, (const bitmill_hit *)found.hits, found.count);
    if (args->on_float_hits)
        courier->is_dismissed = !args->on_float_hits(
            args->user, query, (const bitmill_float_hit *)found.hits, found.count);
}

static bool goes_on(const struct courier *courier) {
    return !courier->is_dismissed && job_poll(courier->request->job);
}

static void answer_batch(struct courier *courier, struct query_range range) {
    struct batch batch;
    batch_open(&batch, courier->request, range);
    for (size_t member = 0; member < range.count && goes_on(courier);)
        for (size_t end = batch_complete(&batch, member); member < end && goes_on(courier);
             member++)
            if (is_query(&batch, member))
                deliver(courier, &batch, member);
    batch_close(&batch);
}

/* Answers the queries that the caller gave or, in all pairs, one segment's rows. `done` of `total`
 * came before them. */
static void answer_range(struct courier *courier, const struct segment *segment, size_t count,
                         size_t done, size_t total) {
    struct job *job = courier->request->job;
    size_t step = batch_size(courier->request, count);
    for (size_t first = 0; first < count && goes_on(courier); first += step) {
        struct query_range range = {
            .segment = segment, .first = first, .count = smaller(step, count - first)};
        struct share outer = job_enter_share(job, done + first, range.count, total);
        answer_batch(courier, range);
        job_leave_share(job, outer);
    }
}

static void answer_all_pairs(struct courier *courier) {
    const bitmill_index *index = courier->request->args.index;
    size_t total = 0, done = 0;
    for (size_t i = 0; i < index->segment_count; i++)
        total += index->segments[i].block.count;
    for (size_t i = 0; i < index->segment_count; i++) {
        answer_range(courier, &index->segments[i], index->segments[i].block.count, done, total);
        done += index->segments[i].block.count;
    }
    if (goes_on(courier))
        skip_to(courier, index->facts.next_row);
}

void answer_request(const struct request *request) {
    struct job *job = request->job;
    size_t count = request->args.query_count;
    struct courier courier = {.request = request};
    courier.runs = allocate(&job->error, request->shard_count, sizeof *courier.runs);

    /* The report names the variant of a full batch: a few retried queries may take another. */
    choose_scan(request, smaller(count, batch_size(request, count)));
    const char *variant = job->report.variant;
    if (request->args.all_pairs)
        answer_all_pairs(&courier);
    else
        answer_range(&courier, NULL, count, 0, count);
    job->report.variant = variant;
    free(courier.runs);
    free(courier.spare);
}
