#include "space.h"

#include "chain.h"
#include "index/index.h"
#include "search/search.h"

#include <inttypes.h>
#include <stdlib.h>

static bool validate_space_index(struct space *space) {
    bitmill_error *error = &space->job->error;
    if (!validate_index(space->job, space->index))
        return false;
    bitmill_index_describe(space->index, &space->info, NULL);
    if (space->info.code_bits == 1)
        return REJECT(error, "the index has code_bits 1, whose searches can miss a neighbour; "
                             "clustering and picking need code_bits 8");
    if (space->info.next_row > UINT32_MAX)
        return REJECT(error,
                      "the index's next_row is %" PRIu64 "; clustering and picking take %" PRIu32
                      " at most",
                      space->info.next_row, UINT32_MAX);
    return true;
}

bool space_open(struct space *space, struct job *job, bitmill_search_args criteria,
                bool needs_cutoff) {
    criteria.struct_size = sizeof criteria;
    *space = (struct space){.job = job,
                            .index = criteria.index,
                            .info.struct_size = sizeof space->info,
                            .criteria = criteria};
    if (!job_reach_host(job) || !validate_space_index(space))
        return false;
    space->format = &space->index->facts.format;
    space->metric = metric_for(criteria.metric, space->format, &job->error);
    if (!space->metric)
        return false;

    /* A search without queries validates the metric's weights and the cutoff, at no cost. */
    bitmill_search_args dry_run = criteria;
    dry_run.k = 1;
    struct phase outer = job_enter_phase(job, 0, 0, 1);
    space_search(space, dry_run, NO_HANDLER);
    job_leave_phase(job, outer);

    if (criteria.alpha_thousandths != criteria.beta_thousandths)
        return REJECT(&job->error,
                      "alpha_thousandths is %u and beta_thousandths is %u; clustering and picking "
                      "need a symmetric metric, "
                      "so they must be equal",
                      criteria.alpha_thousandths, criteria.beta_thousandths);
    if (needs_cutoff && !criteria.cutoff.denominator && !criteria.float_cutoff)
        return REJECT(&job->error, "%s is not set; clustering by %s needs it",
                      space->metric->for_vectors ? "float_cutoff" : "cutoff", space->metric->name);
    return job_ok(job) &&
           space->metric->prepare(&criteria, &space->index->facts, &space->scoring, &job->error);
}

row_number *list_live_rows(const struct space *space) {
    row_number *rows = allocate(&space->job->error, space->info.rows, sizeof *rows);
    bool has_gaps = space->info.rows < space->info.next_row;
    size_t count = 0;
    for (row_number row = 0; rows && row < space->info.next_row; row++)
        if (!has_gaps || bitmill_index_has_row(space->index, row))
            rows[count++] = row;
    return rows;
}

/* One public call that is made as a step of a job. It uses the job's queue and progress callback,
 * and its error and its times are passed on to the job. */
struct inner_call {
    struct job *job;
    bitmill_call call;
    bitmill_report report;
    bitmill_error error;
};

static bool relay_progress(void *job, double fraction) {
    const size_t steps = 1 << 20;
    return job_progress(job, (size_t)(fraction * (double)steps), steps);
}

static bool inner_begin(struct inner_call *inner, struct job *job) {
    *inner = (struct inner_call){.job = job, .report.struct_size = sizeof inner->report};
    inner->call = (bitmill_call){.struct_size = sizeof inner->call,
                                 .queue = job->call.queue,
                                 .report = job->call.report ? &inner->report : NULL,
                                 .on_progress = job->call.on_progress ? relay_progress : NULL,
                                 .user = job};
    return job_ok(job);
}

static void inner_end(const struct inner_call *inner) {
    struct job *job = inner->job;
    if (job_ok(job))
        job->error = inner->error;
    job->report.build_seconds += inner->report.build_seconds;
    job->report.transfer_seconds += inner->report.transfer_seconds;
    job->report.device_seconds += inner->report.device_seconds;
}

static bool handle_bit_hits(void *user, uint64_t query, const bitmill_hit *hits, size_t count) {
    const struct hit_handler *handler = user;
    return handler->handle(handler->user, query, (const any_hit *)hits, count);
}

static bool handle_float_hits(void *user, uint64_t query, const bitmill_float_hit *hits,
                              size_t count) {
    const struct hit_handler *handler = user;
    return handler->handle(handler->user, query, (const any_hit *)hits, count);
}

void space_search(struct space *space, bitmill_search_args args, struct hit_handler handler) {
    struct job *job = space->job;
    struct inner_call inner;
    if (!inner_begin(&inner, job))
        return;
    if (handler.handle && space->metric->for_vectors)
        args.on_float_hits = handle_float_hits;
    else if (handler.handle)
        args.on_hits = handle_bit_hits;
    args.user = &handler;
    inner.call.variant = job->call.variant;
    search_index(job->context, &args, handler.takes_any_order, &inner.call, &inner.error);
    inner_end(&inner);

    size_t queries = args.all_pairs ? index_live_rows(args.index) : args.query_count;
    if (queries >= space->most_queries) {
        space->most_queries = queries;
        job->report.variant = inner.report.variant;
    }
}

static uint64_t *widen(struct job *job, const row_number *rows, size_t count) {
    uint64_t *wide = allocate(&job->error, count, sizeof *wide);
    for (size_t i = 0; wide && i < count; i++)
        wide[i] = rows[i];
    return wide;
}

/* Reading is much faster than the search that follows, so it reports no progress. */
void read_space_rows(const struct space *space, const row_number *rows, size_t count,
                     void *output) {
    struct job *job = space->job;
    uint64_t *numbers = widen(job, rows, count);
    struct phase outer = job_enter_phase(job, 0, 0, 1);
    struct inner_call inner;
    if (inner_begin(&inner, job))
        bitmill_index_read(job->context, space->index, numbers, count, output, &inner.call,
                           &inner.error);
    inner_end(&inner);
    job_leave_phase(job, outer);
    free(numbers);
}

/* Returns a host copy of these rows, which the caller frees. */
static void *read_rows_back(const struct space *space, const row_number *rows, size_t count) {
    void *contents = allocate(&space->job->error, count, space->info.row_bytes);
    read_space_rows(space, rows, count, contents);
    return contents;
}

void search_from_rows(struct space *space, bitmill_search_args args, const row_number *rows,
                      size_t count, struct hit_handler handler) {
    void *queries = read_rows_back(space, rows, count);
    args.queries.host = queries;
    args.query_count = count;
    args.query_element = space->info.element;
    space_search(space, args, handler);
    free(queries);
}

void copy_to_index(struct space *space, const row_number *rows, size_t count,
                   bitmill_index **index) {
    struct job *job = space->job;
    void *contents = read_rows_back(space, rows, count);
    bitmill_index *grown = NULL;
    struct phase outer = job_enter_phase(job, 0, 0, 1);
    struct inner_call inner;
    if (inner_begin(&inner, job) && *index) {
        bitmill_rows added = {.struct_size = sizeof added, .count = count, .input.host = contents};
        bitmill_index_add(job->context, *index, &added, &grown, &inner.call, &inner.error);
    } else if (job_ok(job)) {
        bitmill_index_args args = {.struct_size = sizeof args,
                                   .rows = count,
                                   .input.host = contents,
                                   .bits = space->info.bits,
                                   .high_bit_first = space->info.high_bit_first,
                                   .metric = space->info.metric,
                                   .element = space->info.element,
                                   .dimensions = space->info.dimensions};
        bitmill_index_create(job->context, &args, &grown, &inner.call, &inner.error);
    }
    inner_end(&inner);
    job_leave_phase(job, outer);
    bitmill_index_destroy(*index);
    *index = grown;
    free(contents);
}

void search_among_rows(struct space *space, bitmill_search_args args, const row_number *rows,
                       size_t count, struct hit_handler handler) {
    bitmill_index *copies = NULL;
    copy_to_index(space, rows, count, &copies);
    args.index = copies;
    args.all_pairs = true;
    space_search(space, args, handler);
    bitmill_index_destroy(copies);
}

bitmill_filter *filter_of_rows(struct space *space, const row_number *rows, size_t count) {
    struct job *job = space->job;
    uint64_t *numbers = widen(job, rows, count);
    bitmill_filter_args args = {
        .struct_size = sizeof args, .index = space->index, .rows = numbers, .count = count};
    bitmill_filter *filter = NULL;
    struct phase outer = job_enter_phase(job, 0, 0, 1);
    struct inner_call inner;
    if (inner_begin(&inner, job))
        bitmill_filter_create(job->context, &args, &filter, &inner.call, &inner.error);
    inner_end(&inner);
    job_leave_phase(job, outer);
    free(numbers);
    return filter;
}
