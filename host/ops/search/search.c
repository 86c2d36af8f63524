/* bitmill_search and bitmill_scores. Each validates the arguments, makes a plan, cuts the queries
 * into batches, has each batch searched on all devices, and gives the results to the caller in
 * order. */
#include "search.h"

#include "chain.h"
#include "head_choice.h"
#include "index/devices.h"
#include "methods/scores.h"
#include "pairs.h"
#include "plan.h"
#include "tables.h"

#include <stdio.h>
#include <stdlib.h>

static const struct method *const methods[METHOD_COUNT] = {
    [BITS_METHOD] = &bits_method,
    [BYTES_METHOD] = &bytes_method,
    [FLOATS_METHOD] = &floats_method,
    [SIGNS_METHOD] = &signs_method,
    [HEADS_METHOD] = &heads_method,
    [BIT_MATRIX_METHOD] = &bit_matrix_method,
    [BYTE_MATRIX_METHOD] = &byte_matrix_method,
    [HEAD_MATRIX_METHOD] = &head_matrix_method,
    [FP32_MATRIX_METHOD] = &fp32_matrix_method,
    [LISTED_METHOD] = &listed_method,
    [HOST_METHOD] = &host_method,
    [SCORES_METHOD] = &scores_method,
};

/* ---- Bringing a batch's queries to a device ---- */

/* The queries of a range, if the host has them. Otherwise `at` is NULL. */
static struct host_vectors find_on_host(const struct request *request, struct query_range range) {
    if (range.segment && range.segment->block.rows)
        return some_vectors(block_vectors(&request->query_format, &range.segment->block),
                            range.first, range.count);
    if (!range.segment && request->args.queries.host)
        return some_vectors(given_vectors(request), range.first, range.count);
    return (struct host_vectors){0};
}

static struct raw_rows upload_given_queries(struct job *job, const struct request *request,
                                            struct query_range range,
                                            const struct host_vectors *on_host) {
    const bitmill_search_args *args = &request->args;
    const struct row_format *format = &request->query_format;
    struct region region = {.offset = range.first * args->query_bytes,
                            .row_bytes = row_bytes_of(format),
                            .rows = range.count,
                            .pitch = args->query_bytes};
    struct raw_rows rows = {.view = job_borrow(job, args->queries, region),
                            .count = range.count,
                            .pitch = args->queries.host ? region.row_bytes : region.pitch};
    if (args->queries.buffer) {
        rows.scales = view_at(request->query_scales, range.first * sizeof(struct scale));
        return rows;
    }
    if (has_scales(format))
        rows.scales = job_scratch(job, range.count * sizeof(struct scale));
    if (holds_vectors(format))
        send_scales(job, on_host, &rows);
    return rows;
}

/* A few queries are left on the host, for each pass to send along with its other inputs. */
static bool may_wait_on_host(const struct device *device, const struct host_vectors *queries) {
    size_t element = larger(element_bytes(queries->format.element), 1);
    return queries->pitch % element == 0 && rows_extent(&queries->format, queries->count,
                                                        queries->pitch) <= small_copy_bytes(device);
}

static uint32_t *weigh_queries(struct job *job, const struct raw_queries *queries) {
    uint32_t *weights = allocate(&job->error, queries->rows.count, sizeof *weights);
    size_t mark = job_mark(job);
    job_receive(job, weigh_bits(job, &queries->format, queries->rows), weights,
                queries->rows.count * sizeof *weights);
    job_release(job, mark);
    return weights;
}

/* Copies the rows at some of a resident segment's positions. */
static struct raw_rows gather_queries(struct job *job, const struct row_format *format,
                                      struct query_range range) {
    struct raw_rows rows = {.view = job_scratch(job, range.count * row_bytes_of(format)),
                            .count = range.count,
                            .pitch = row_bytes_of(format),
                            .has_tiny = range.segment->raw.has_tiny};
    if (has_scales(format))
        rows.scales = job_scratch(job, range.count * sizeof(struct scale));
    struct selection selection = {.count = range.count, .ordinals = range.order + range.first};
    copy_rows_on_device(job, format, range.segment, selection, rows);
    return rows;
}

/* `source` is where the batch's queries are read from. */
static void load_queries(struct job *job, const struct request *request,
                         const struct method *method, struct batch *batch,
                         struct query_range source) {
    struct raw_queries *queries = &batch->queries;
    if (source.order) { /* in which rows of bits are sorted by weight already */
        *queries =
            (struct raw_queries){.format = request->query_format,
                                 .rows = gather_queries(job, &request->query_format, source)};
        return;
    }
    *queries = (struct raw_queries){.format = request->query_format,
                                    .on_host = find_on_host(request, source)};
    bool needs_weights =
        request->scoring.has_bands && method->strategy == IN_ROUNDS && source.count > 1;
    if (queries->on_host.at && !request->matrix &&
        (method->strategy == ON_HOST ||
         (may_wait_on_host(job->device, &queries->on_host) && !needs_weights))) {
        job_reach_host(job);
        queries->rows = (struct raw_rows){.count = source.count,
                                          .pitch = queries->on_host.pitch,
                                          .has_tiny = request->has_tiny_queries};
        return;
    }
    struct phase outer = job_enter_phase(job, 0, 0, 1);
    if (source.segment)
        queries->rows = feed_rows(job, &batch->feed, &queries->format, source.segment, source.first,
                                  source.count);
    else
        queries->rows = upload_given_queries(job, request, source, &queries->on_host);
    if (needs_weights)
        batch->weights = weigh_queries(job, queries);
    job_leave_phase(job, outer);
}

static void unload_queries(struct batch *batch) {
    free(batch->weights);
    free(batch->queries.copy);
    feed_close(&batch->feed);
}

/* ---- Searching the shards of one device ---- */

/* Queries of similar weight have similar bands of tiles, so a group of them skips the same tiles.
 */
static void sort_by_weight(const struct batch *batch, struct members members, uint32_t *sorted,
                           bitmill_error *error) {
    size_t heaviest = batch->queries.format.length;
    uint32_t *starts = allocate(error, heaviest + 2, sizeof *starts);
    if (!starts)
        return;
    for (size_t i = 0; i < members.count; i++)
        starts[smaller(batch->weights[members.numbers[i]], heaviest) + 1]++;
    for (size_t weight = 1; weight <= heaviest; weight++)
        starts[weight] += starts[weight - 1];
    for (size_t i = 0; i < members.count; i++)
        sorted[starts[smaller(batch->weights[members.numbers[i]], heaviest)]++] =
            members.numbers[i];
    free(starts);
}

static void search_shard(struct job *job, const struct request *request,
                         const struct method *method, struct batch *batch,
                         const struct shard *shard, struct members members) {
    method->search_shard(job, request, method, batch, shard, members);
    for (size_t i = 0; i < members.count && job_ok(job) && !shard->is_consecutive; i++) {
        const struct hit_list *list = list_in_shard(request, batch, members.numbers[i], shard);
        number_hits(shard, list->hits, list->hits ? list->count : 0);
    }
}

static void search_own_shards(struct job *job, const struct request *request,
                              const struct method *method, struct batch *batch,
                              struct members members) {
    uint32_t *sorted = batch->weights ? allocate(&job->error, members.count, sizeof *sorted) : NULL;
    if (sorted) {
        sort_by_weight(batch, members, sorted, &job->error);
        members.numbers = sorted;
    }
    size_t own = 0, done = 0;
    for (size_t s = 0; s < request->shard_count; s++)
        own += is_here(job, request->shards[s].segments);
    for (size_t s = 0; s < request->shard_count && job_ok(job); s++) {
        if (!is_here(job, request->shards[s].segments))
            continue;
        struct phase outer = job_enter_phase(job, done++, 1, own);
        search_shard(job, request, method, batch, &request->shards[s], members);
        job_leave_phase(job, outer);
    }
    free(sorted);
}

/* ---- Searching several devices ----
 *
 * The queries wait on the host, and each device takes them through its own shards on a thread of
 * its own. Each shard has its own lists, so no two devices write to the same memory. */

static bool needs_other_devices(const struct job *job, const struct request *request,
                                struct query_range range) {
    bool is_elsewhere = range.segment && !is_here(job, range.segment);
    for (size_t s = 0; s < request->shard_count; s++)
        is_elsewhere |= !is_here(job, request->shards[s].segments);
    return is_elsewhere;
}

/* The batch's queries, in host memory. */
static struct row_block queries_to_host(struct job *job, const struct request *request,
                                        struct batch *batch) {
    const struct row_format *format = &request->query_format;
    struct query_range range = batch->range;
    bitmill_input given = request->args.queries;
    size_t pitch = range.segment ? row_bytes_of(format) : request->args.query_bytes;
    size_t offset = given.offset + range.first * pitch;
    struct row_block block = {.count = range.count, .pitch = pitch};
    job_reach_host(job);
    if (given.host) {
        block.rows = (const char *)given.host + offset;
        return block;
    }
    size_t bytes = rows_extent(format, range.count, pitch);
    char *copy = allocate(&job->error, bytes, 1);
    if (range.segment)
        read_rows(job, format, range.segment,
                  (struct selection){.first = range.first, .count = range.count}, copy);
    else
        job_receive(job, (struct view){.buffer = given.buffer, .offset = offset}, copy, bytes);
    block.rows = batch->queries.copy = copy;
    return block;
}

/* The arguments of search_own_part, and what each device found. */
struct joint_search {
    const struct request *request;
    const struct method *method;
    const struct batch *batch;
    struct members members;
    struct arena *arenas[MOST_DEVICES];
};

/* The device works on a copy of the batch, which has its own queries and its own arena. */
static void search_own_part(struct job *job, void *user) {
    struct joint_search *joint = user;
    struct batch batch = *joint->batch;
    job_be_responsive(job);
    batch.arena = NULL;
    struct segment queries = {.block = batch.host_queries};
    load_queries(job, joint->request, joint->method, &batch,
                 (struct query_range){.segment = &queries, .count = batch.range.count});
    search_own_shards(job, joint->request, joint->method, &batch, joint->members);
    joint->arenas[job->context->position] = batch.arena;
    unload_queries(&batch);
}

/* Fills the members' lists in all shards. */
static void search_members(struct job *job, const struct request *request, const struct plan *plan,
                           const struct method *method, struct batch *batch,
                           struct members members) {
    if (members.count == 0 || !job_ok(job))
        return;
    batch->arena_room = plan->arena_hits;
    if (!batch->host_queries.rows) {
        search_own_shards(job, request, method, batch, members);
        return;
    }
    bool has_shards[MOST_DEVICES] = {false};
    for (size_t s = 0; s < request->shard_count; s++)
        has_shards[request->shards[s].segments->device] = true;
    struct joint_search joint = {request, method, batch, members};
    job_run_on_devices(job, has_shards, search_own_part, &joint);
    for (size_t device = 0; device < job_device_count(job); device++)
        arena_adopt(&batch->arena, joint.arenas[device]);
}

/* ---- Batches ---- */

/* With one-bit codes, a query's candidates are the best estimates of all shards together. So a
 * search for the estimates alone comes first, and the last candidate that it finds for a query is
 * then that query's threshold in every shard. */
static void find_last_candidates(struct job *job, const struct request *request,
                                 const struct plan *plan, struct batch *batch,
                                 struct members members) {
    struct request estimates = *request;
    estimates.k = request->list_k;
    search_members(job, &estimates, plan, &estimates_method, batch, members);

    /* Higher estimates are better, as with dot. */
    const struct metric *order = known_metric(BITMILL_DOT, &job->error);
    any_hit *merged = allocate(&job->error, estimates.k, sizeof *merged);
    any_hit *last = allocate(&job->error, batch->range.count, sizeof *last);
    for (size_t i = 0; merged && last && i < members.count && job_ok(job); i++) {
        struct hit_list *lists = lists_of(request, batch, members.numbers[i]);
        size_t found = merge_hits(order, lists, request->shard_count, estimates.k, merged);
        last[members.numbers[i]] = found == estimates.k ? merged[found - 1] : order->missing;
    }
    batch->last_candidates = last;
    arena_release(&batch->arena, NULL);
    free(merged);
}

/* All of a member's hits if some were only counted, since all its lists are then found again. */
static size_t missing_hits(const struct request *request, const struct batch *batch,
                           size_t member) {
    const struct hit_list *lists = lists_of(request, batch, member);
    size_t total = 0;
    bool is_missing = false;
    for (size_t s = 0; s < request->shard_count; s++) {
        total += lists[s].count;
        is_missing |= lists[s].count > 0 && !lists[s].hits;
    }
    return is_missing ? total : 0;
}

/* Without a k there can be more hits than fit in memory, and then the first search only counts
 * some. This finds the missing hits of as many members from `first` on as fit, and of at least one.
 * It returns the end of that range. `numbers` is room for a list of members. */
static size_t find_missing_hits(struct job *job, const struct request *request,
                                const struct plan *plan, struct batch *batch, size_t first,
                                uint32_t *numbers) {
    if (request->k || !request->keeps_hits || request->matrix)
        return batch->range.count;
    struct members members = {numbers};
    size_t total = 0, end = first;
    for (; end < batch->range.count; end++) {
        size_t hits = missing_hits(request, batch, end);
        if (hits > 0 && members.count > 0 && total + hits > plan->arena_hits)
            break;
        if (hits > 0)
            numbers[members.count++] = (uint32_t)end;
        total += hits;
    }
    batch->is_counted = true;
    search_members(job, request, plan, methods[plan->method], batch, members);
    return end;
}

/* The arguments of write_batch_results: the members from `first` up to `end`. */
struct finished_members {
    const struct request *request;
    struct result_handler *handler;
    const struct batch *batch;
    size_t first, end;
};

/* A poll reads the clock, which takes longer than filling in a few hits. A callback may be slow. */
static bool write_batch_results(struct job *job, void *user) {
    const struct finished_members *finished = user;
    const struct request *request = finished->request;
    const struct batch *batch = finished->batch;
    if (request->matrix) {
        write_score_lines(job, request, finished->handler, batch);
        return goes_on(job, finished->handler);
    }
    bool has_callback = request->args.on_hits || request->args.on_float_hits;
    for (size_t member = finished->first; member < finished->end && job_ok(job); member++) {
        if ((has_callback || member % 256 == 0) && !goes_on(job, finished->handler))
            return false;
        if (is_query(batch, member))
            handle_query(finished->handler, request, query_number(batch, member),
                         lists_of(request, batch, member), &job->error);
    }
    return goes_on(job, finished->handler);
}

static void answer_batch(struct job *job, const struct request *request, const struct plan *plan,
                         struct result_handler *handler, struct query_range range) {
    const struct method *method = methods[plan->method];
    size_t mark = job_mark(job);
    struct batch batch = {.range = range};
    batch.lists = allocate(&job->error, range.count * request->shard_count, sizeof *batch.lists);
    if (request->matrix)
        open_score_lines(job, request, &batch);
    if (needs_other_devices(job, request, range)) {
        batch.host_queries = queries_to_host(job, request, &batch);
    } else {
        load_queries(job, request, method, &batch, range);
    }

    struct members members = {allocate(&job->error, range.count, sizeof *members.numbers)};
    for (size_t member = 0; members.numbers && member < range.count; member++)
        if (is_query(&batch, member))
            members.numbers[members.count++] = (uint32_t)member;
    if (method->lists == ESTIMATED_SCORES && request->shard_count > 1)
        find_last_candidates(job, request, plan, &batch, members);
    search_members(job, request, plan, method, &batch, members);

    const struct arena *first_hits = batch.arena;
    struct finished_members finished = {request, handler, &batch};
    for (bool is_wanted = members.numbers && job_ok(job);
         is_wanted && finished.end < range.count;) {
        finished.first = finished.end;
        finished.end =
            find_missing_hits(job, request, plan, &batch, finished.first, members.numbers);
        is_wanted = job_run_in_order(job, write_batch_results, &finished);
        arena_release(&batch.arena, first_hits);
    }

    arena_release(&batch.arena, NULL);
    free(members.numbers);
    free(batch.lists);
    free(batch.score_lines);
    free(batch.last_candidates);
    unload_queries(&batch);
    job_release(job, mark);
}

static struct plan plan_for(const struct job *job, const struct request *request,
                            enum strategy strategy, size_t queries) {
    return make_plan(request, job->device, strategy, job_least_budget(job, SIZE_MAX), queries);
}

/* The arguments of answer_nth_batch. */
struct batches {
    const struct request *request;
    struct plan plan;
    struct result_handler *handler;
    struct query_range queries;
};

static void answer_nth_batch(struct job *job, void *user, size_t nth) {
    const struct batches *batches = user;
    struct query_range range = batches->queries;
    range.first += nth * batches->plan.batch_queries;
    range.count =
        smaller(batches->plan.batch_queries, range.count - nth * batches->plan.batch_queries);
    answer_batch(job, batches->request, &batches->plan, batches->handler, range);
}

/* Answers the queries that the caller gave or, in all-pairs search, one segment's rows. The first
 * batch goes alone. It builds the kernels that all need, and many a callback wants no more. */
static void answer_range(struct job *job, const struct request *request, enum strategy strategy,
                         struct result_handler *handler, struct query_range all) {
    struct batches batches = {request, plan_for(job, request, strategy, all.count), handler, all};
    size_t count = divide_up(all.count, batches.plan.batch_queries);
    bool overlaps = count > 2 && batches.plan.threads > 1 && job_device_count(job) == 1;
    for (size_t nth = 0; nth < (overlaps ? 1 : count) && goes_on(job, handler); nth++) {
        struct phase outer = job_enter_phase(job, nth, 1, count);
        answer_nth_batch(job, &batches, nth);
        job_leave_phase(job, outer);
    }
    if (!overlaps || !goes_on(job, handler))
        return;
    batches.queries.first += batches.plan.batch_queries;
    batches.queries.count -= batches.plan.batch_queries;
    struct phase outer = job_enter_phase(job, 1, count - 1, count);
    job_overlap_steps(job, count - 1, batches.plan.threads, answer_nth_batch, &batches);
    job_leave_phase(job, outer);
}

/* ---- All pairs ---- */

static void answer_segment(struct job *job, const struct request *request, enum strategy strategy,
                           struct result_handler *handler, const struct segment *segment) {
    struct query_range range = {.segment = segment, .count = segment->block.count};
    uint32_t *order = NULL;
    if (request->by_position) {
        range.count = segment->tiled.packed.lines;
        range.order = order = allocate(&job->error, range.count, sizeof *order);
        job_receive(job, segment->tiled.ordinals, order, range.count * sizeof *order);
    }
    answer_range(job, request, strategy, handler, range);
    free(order);
}

static void answer_segments(struct job *job, const struct request *request, enum strategy strategy,
                            struct result_handler *handler) {
    const bitmill_index *index = request->args.index;
    if (request->by_position)
        handler->is_listed = allocate(&job->error, index->facts.next_row, sizeof(bool));
    size_t total = 0, done = 0;
    for (size_t i = 0; i < index->segment_count; i++)
        total += index->segments[i].block.count;
    for (size_t i = 0; i < index->segment_count && goes_on(job, handler); i++) {
        struct phase outer = job_enter_phase(job, done, index->segments[i].block.count, total);
        answer_segment(job, request, strategy, handler, &index->segments[i]);
        job_leave_phase(job, outer);
        done += index->segments[i].block.count;
    }
}

/* Finds all pairs before it gives any to the caller. Returns false, and gives none, if they turn
 * out to be more than `most_pairs`. */
static bool answer_from_store(struct job *job, const struct request *request,
                              enum strategy strategy, struct result_handler *handler,
                              size_t most_pairs) {
    struct pair_store store = {request, &job->error, most_pairs};
    struct request own = request_for_store(&store);
    struct result_handler own_handler = {0};
    answer_segments(job, &own, strategy, &own_handler);
    result_handler_close(&own_handler);
    if (!store.has_given_up)
        write_stored_pairs(job, &store, handler);
    pair_store_close(&store);
    return !store.has_given_up;
}

static void answer_all_pairs(struct job *job, const struct request *request, enum strategy strategy,
                             struct result_handler *handler, bool in_any_order) {
    const bitmill_search_args *args = &request->args;
    bool by_position = strategy == IN_ROUNDS && can_search_by_position(job, request);
    size_t most_pairs =
        by_position ? pairs_worth_sorting(job->device, index_live_rows(args->index)) : 0;
    bool needs_store = args->unique_pairs && args->k && !has_arrays(args);
    if (by_position && in_any_order) {
        struct request own = request_by_position(request);
        answer_segments(job, &own, strategy, handler);
    } else if (!(needs_store || most_pairs) ||
               !answer_from_store(job, request, strategy, handler, most_pairs)) {
        answer_segments(job, request, strategy, handler);
    }
    if (goes_on(job, handler))
        skip_queries_to(handler, request, request->facts->next_row);
}

/* ---- The calls ---- */

static void answer_request(struct job *job, struct request *request, bool in_any_order) {
    size_t count = request->args.query_count;

    /* A variant that the caller named overrules the plan's strategy. The report names the variant
     * of a full batch; a few retried queries may take another. */
    enum strategy strategy = choose_strategy(request, job->device);
    size_t batch_queries = smaller(count, plan_for(job, request, strategy, count).batch_queries);
    const struct variant *scan = choose_scan(job, request, strategy, batch_queries)->variant;
    strategy = scan->strategy;
    choose_heads(job, request, scan);
    const char *variant = job->report.variant;
    if (job->call.report) {
        struct plan plan = plan_for(job, request, strategy, count);
        snprintf(job->report.plan, sizeof job->report.plan, "%s; batches of %zu",
                 methods[plan.method]->description, smaller(count, plan.batch_queries));
    }

    struct result_handler handler = {0};
    if (request->args.all_pairs)
        answer_all_pairs(job, request, strategy, &handler, in_any_order);
    else
        answer_range(job, request, strategy, &handler, (struct query_range){.count = count});
    send_outputs(job, &request->outputs, handler.next_query);
    job->report.variant = variant;
    result_handler_close(&handler);
}

bitmill_status search_index(bitmill_context *context, const bitmill_search_args *args,
                            bool in_any_order, const bitmill_call *call, bitmill_error *error) {
    struct job job;
    struct request request = {0};
    if (job_begin(&job, context, call, &request.args, sizeof request.args, args)) {
        job_be_responsive(&job);
        if (request_open(&job, &request))
            answer_request(&job, &request, in_any_order);
    }
    request_close(&job, &request);
    return job_end(&job, error);
}

bitmill_status bitmill_search(bitmill_context *context, const bitmill_search_args *args,
                              const bitmill_call *call, bitmill_error *error) {
    return search_index(context, args, false, call, error);
}

static void answer_with_matrix(struct job *job, const struct request *request) {
    size_t count = request->args.query_count;
    struct result_handler handler = {0};
    choose_scores_scan(job, request, count);
    if (request->args.all_pairs)
        answer_segments(job, request, BY_MATRIX, &handler);
    else
        answer_range(job, request, BY_MATRIX, &handler, (struct query_range){.count = count});
    if (goes_on(job, &handler))
        skip_score_lines_to(job, request, &handler, count);
}

bitmill_status bitmill_scores(bitmill_context *context, const bitmill_scores_args *args,
                              const bitmill_call *call, bitmill_error *error) {
    struct job job;
    bitmill_scores_args own;
    struct request request = {.matrix = &own};
    if (job_begin(&job, context, call, &own, sizeof own, args)) {
        request.args =
            (bitmill_search_args){.index = own.index,
                                  .metric = own.metric,
                                  .alpha_thousandths = own.alpha_thousandths,
                                  .beta_thousandths = own.beta_thousandths,
                                  .query_element = own.query_element,
                                  .query_count = own.query_count,
                                  .queries = own.queries,
                                  .query_bytes = own.query_bytes,
                                  .all_pairs = own.all_pairs,
                                  .k = 1 /* so that batches are sized as for the shortest lists */};
        job_be_responsive(&job);
        if (request_open(&job, &request))
            answer_with_matrix(&job, &request);
    }
    request_close(&job, &request);
    return job_end(&job, error);
}
