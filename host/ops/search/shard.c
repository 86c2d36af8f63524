#include "shard.h"

#include "head_choice.h"
#include "hit_arrays.h"
#include "parallel.h"
#include "schedule.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* The device is idle while the host goes through a batch's states, so threads divide that work. */
#define QUERIES_PER_THREAD 8192

/* States share an arena's block with the table that follows them. */
#define HITS_PER_STATE (sizeof(struct query_state) / sizeof(any_hit))
_Static_assert(sizeof(struct query_state) % sizeof(any_hit) == 0,
               "a table must follow without a gap");

/* The queries that have yet to get their hits from the shard. */
struct pending {
    const struct shard *shard;
    const struct method *method;
    uint32_t *members;
    struct query_state *states; /* in the same order */
    size_t count;
    bool guesses; /* as for a pass */
    size_t
        retry_count; /* of the queries that have had their pass, so many were moved to the front */
    bool has_overflow; /* one of those needs its retry because its list overflowed */
};

/* ---- The first states ---- */

/* With one-bit codes in several shards: the last of the query's candidates among all of them. */
static struct rank last_candidate(const struct request *request, const struct batch *batch,
                                  const struct shard *shard, size_t member) {
    bitmill_float_hit last = batch->last_candidates[member].of_vectors;
    if (last.row == BITMILL_NO_ROW)
        return request->scoring.cutoff;
    return (struct rank){.numerator = key_of_float(last.score),
                         .denominator = 1,
                         .row = (int32_t)shard_rows_below(shard, last.row + 1, &(bool){false}) - 1};
}

/* The arguments of start_some_states. */
struct start {
    const struct request *request;
    const struct batch *batch;
    const struct pending *pending;
    size_t capacity;
};

static void start_some_states(void *user, size_t first, size_t end) {
    const struct start *start = user;
    const struct request *request = start->request;
    const struct batch *batch = start->batch;
    const struct pending *pending = start->pending;
    const struct shard *shard = pending->shard;
    struct query_state state = {.threshold = request->scoring.cutoff,
                                .capacity = (uint32_t)start->capacity,
                                .end_tile = UINT32_MAX};
    for (size_t i = first; i < end; i++) {
        size_t member = pending->members[i];
        state.excluded = exclusions_for(request, batch, member, shard);
        if (batch->is_counted)
            state.capacity =
                (uint32_t)counted_capacity(list_in_shard(request, batch, member, shard)->count,
                                           shard->rows, pending->method->lists == UPPER_BOUNDS);
        if (pending->method->strategy == BY_LISTING)
            state.capacity = (uint32_t)smaller(
                filter_of(request, query_number(batch, member))->count + 1, shard->rows);
        if (batch->last_candidates)
            state.threshold = last_candidate(request, batch, shard, member);
        pending->states[i] = state;
    }
}

static void start_states(const struct job *job, const struct request *request,
                         const struct batch *batch, const struct pending *pending) {
    struct start start = {request, batch, pending,
                          first_capacity(request, job->device, pending->method->strategy,
                                         pending->count, pending->shard->rows,
                                         pending->method->lists == UPPER_BOUNDS)};
    if (pending->method->start_heads && request->k)
        start.capacity = capacity_for_heads(request, job->device, pending->shard, pending->count,
                                            start.capacity);
    parallel_for(pending->count, QUERIES_PER_THREAD, start_some_states, &start);
}

/* ---- Retries ---- */

/* Whether the device would get every fp32 score of the shard right, despite any subnormals. */
static bool scores_exactly(const struct device *device, const struct batch *batch,
                           const struct shard *shard) {
    bool has_tiny = batch->queries.rows.has_tiny;
    for (size_t i = 0; i < shard->segment_count; i++)
        has_tiny |= !shard->segments[i].raw_owner || shard->segments[i].raw.has_tiny;
    return device->keeps_subnormals || !has_tiny;
}

/* Changes to the method's fallback if the lists have grown too long to be worth it. With heads, any
 * list that has overflowed is. */
static void consider_fallback(const struct job *job, const struct request *request,
                              const struct batch *batch, struct pending *pending) {
    if (pending->count == 0 || !pending->method->fallback)
        return;
    if (pending->method->start_heads) {
        pending->method = pending->method->fallback;
        start_states(job, request, batch, pending);
        if (!batch->is_counted)
            return;
    }
    size_t places = 0;
    for (size_t i = 0; i < pending->count; i++)
        places += pending->states[i].capacity;
    if (codes_prune_too_little(places / larger(pending->count, 1), pending->shard->rows) &&
        scores_exactly(job->device, batch, pending->shard)) {
        pending->method = pending->method->fallback;
        start_states(job, request, batch, pending);
    }
}

static bool is_same_rank(struct rank a, struct rank b) {
    return a.numerator == b.numerator && a.denominator == b.denominator && a.row == b.row;
}

/* Whether a query needs another attempt. If so, its final state becomes the first one of that. */
static bool prepare_retry(const struct request *request, const struct pending *pending,
                          struct query_state *state) {
    struct rank cutoff = request->scoring.cutoff;
    bool guessed_wrong = pending->guesses && state->count < request->list_k &&
                         !is_same_rank(state->threshold, cutoff);
    /* A list that overflowed lacks some hits, but its threshold is sound, and higher than before.
     * Without a k its count is still right, unless that is a count of candidates. */
    bool lost_hits =
        state->overflowed && (request->list_k || pending->method->lists == UPPER_BOUNDS);
    if (!guessed_wrong && !lost_hits)
        return false;
    size_t capacity =
        lost_hits ? retry_capacity(state->capacity, pending->shard->rows) : state->capacity;
    *state = (struct query_state){.threshold = guessed_wrong ? cutoff : state->threshold,
                                  .capacity = (uint32_t)capacity,
                                  .end_tile = UINT32_MAX,
                                  .excluded = state->excluded};
    return true;
}

/* ---- Passes ---- */

/* The arguments of record_some_lists: a finished pass of the pending queries from `first` on. */
struct finished_pass {
    const struct request *request;
    const struct batch *batch;
    const struct pending *pending;
    size_t first;
    const struct query_state *scan_states,
        *last_states; /* which differ if estimates were reranked */
    any_hit *hits;
    size_t pitch; /* of those, if they are a table */
    bool is_in_callers_arrays;
    atomic_bool has_retries;
};

static void record_some_lists(void *user, size_t first, size_t end) {
    struct finished_pass *pass = user;
    const struct pending *pending = pass->pending;
    for (size_t i = first; i < end; i++) {
        struct query_state state = pass->scan_states[i], last = pass->last_states[i];
        if (prepare_retry(pass->request, pending, &state)) {
            pass->has_retries = true;
            continue;
        }
        bool has_hits = pass->hits && last.first != NOT_WRITTEN;
        if (has_hits &&
            pass->pitch) { /* a miscompiled kernel must not lead the host out of the table */
            last.first = (uint32_t)(i * pass->pitch);
            last.count = (uint32_t)smaller(last.count, pass->pitch);
        }
        *list_in_shard(pass->request, pass->batch, pending->members[pass->first + i],
                       pending->shard) = (struct hit_list){
            has_hits ? pass->hits + last.first : NULL, last.count, pass->is_in_callers_arrays};
    }
}

/* Records the lists of a finished pass, and moves the queries that need a retry to the front. */
static void record_lists(struct finished_pass *finished, struct pending *pending, size_t count) {
    parallel_for(count, QUERIES_PER_THREAD, record_some_lists, finished);
    for (size_t i = 0; finished->has_retries && i < count; i++) {
        struct query_state state = finished->scan_states[i];
        bool overflowed = state.overflowed;
        if (prepare_retry(finished->request, pending, &state)) {
            pending->has_overflow |= overflowed;
            pending->members[pending->retry_count] = pending->members[finished->first + i];
            pending->states[pending->retry_count++] = state;
        }
    }
}

/* How a pass's hits reach the host. */
enum readback {
    COUNTS_ONLY,
    AS_LISTS,    /* of any length, one after another, which takes two waits */
    AS_TABLE,    /* with k places for each query */
    WITH_STATES, /* as a small table, in the same copy as the states */
    TO_CALLER,   /* as a large table, straight into the caller's arrays */
};

/* Whether the device can write the results just as the caller's arrays hold them. */
static bool suits_callers_arrays(const struct request *request, const struct batch *batch,
                                 const struct pass *pass) {
    const bitmill_search_args *args = &request->args;
    bool has_callback = args->on_hits || args->on_float_hits;
    bool has_form =
        hit_array(args) ||
        (args->hit_rows && score_bytes(args->metric) == sizeof(uint32_t) && !has_callback);
    const struct segment *segment = batch->range.segment;
    bool has_gaps = segment && (segment->mask || segment->block.numbers);
    return has_form && !has_gaps && !pass->members && request->k == args->k &&
           request->shard_count == 1 && pass->shard->is_consecutive && !args->unique_pairs;
}

static enum readback choose_readback(const struct device *device, const struct request *request,
                                     const struct batch *batch, const struct method *method,
                                     const struct pass *pass) {
    if (!request->keeps_hits)
        return COUNTS_ONLY;
    if (!request->k)
        return AS_LISTS;
    if (request->outputs.is_written && suits_callers_arrays(request, batch, pass))
        return TO_CALLER; /* whose buffers are on the device, so even a small table stays there */
    bool is_small = pass->count * request->k * sizeof(any_hit) <= small_copy_bytes(device);
    if (is_small && method->lists != ESTIMATED_SCORES) /* whose last states are in another buffer */
        return WITH_STATES;
    if (suits_callers_arrays(request, batch, pass))
        return TO_CALLER;
    return request->scoring.has_cutoff ? AS_LISTS : AS_TABLE;
}

/* Gives the pass a place on the device for its results, and on the host for its last states. */
static void reserve_results(struct job *job, const struct request *request, struct batch *batch,
                            enum readback readback, bool keeps_first_states, struct pass *pass) {
    struct result_buffer *results = &pass->results;
    size_t count = pass->count, k = request->k;
    if (readback == AS_LISTS) {
        /* Without a k, the hits that do not fit the arena are only counted, and fetched later. */
        size_t most = k ? smaller(pass->places, count * k) : pass->places;
        results->room = !k && !batch->is_counted ? smaller(most, batch->arena_room) : most;
        results->hits = job_scratch(job, results->room * sizeof(any_hit));
    } else if (readback != COUNTS_ONLY) {
        results->pitch = readback == TO_CALLER ? k : smaller(k, pass->shard->rows);
        results->follows_states = readback == WITH_STATES;
        if (!results->follows_states)
            results->hits = job_scratch(job, count * results->pitch * sizeof(any_hit));
        if (readback == TO_CALLER && request->args.hit_rows)
            results->scores = view_at(results->hits, count * k * sizeof(int64_t));
    }
    size_t table_hits = results->follows_states ? count * results->pitch : 0;
    if (keeps_first_states || table_hits)
        pass->last_states = (struct query_state *)arena_allocate(
            &batch->arena, count * HITS_PER_STATE + table_hits, &job->error);
}

/* Returns the hits if the caller has an array of them. */
static any_hit *receive_into_arrays(struct job *job, const struct request *request,
                                    const struct batch *batch, const struct pass *pass) {
    const bitmill_search_args *args = &request->args;
    size_t first = query_number(batch, 0) * request->k, count = pass->count * request->k;
    if (hit_array(args)) {
        job_receive_later(job, pass->results.hits, hit_array(args) + first,
                          count * sizeof(any_hit));
        return hit_array(args) + first;
    }
    size_t query = query_number(batch, 0);
    write_output(job, &request->outputs.rows, pass->results.hits, query, pass->count);
    write_output(job, &request->outputs.scores, pass->results.scores, query, pass->count);
    return NULL;
}

static any_hit *receive_table(struct job *job, struct batch *batch, const struct pass *pass) {
    size_t count = pass->count * pass->results.pitch;
    any_hit *hits = arena_allocate(&batch->arena, count, &job->error);
    job_receive_later(job, pass->results.hits, hits, count * sizeof *hits);
    return hits;
}

/* Lists of unknown length take two waits: one for their lengths, and one for their hits. */
static any_hit *receive_lists(struct job *job, struct batch *batch, const struct pass *pass) {
    size_t used = 0;
    job_wait(job);
    for (size_t i = 0; i < pass->count && job_ok(job); i++)
        if (pass->last_states[i].first != NOT_WRITTEN)
            used = larger(used, (size_t)pass->last_states[i].first + pass->last_states[i].count);
    any_hit *hits = arena_allocate(&batch->arena, used, &job->error);
    job_receive(job, pass->results.hits, hits, used * sizeof *hits);
    batch->arena_room -= smaller(used, batch->arena_room);
    return hits;
}

static bool are_in_turn(const uint32_t *members, size_t count) {
    size_t matched = 0;
    while (matched < count && members[matched] == matched)
        matched++;
    return matched == count;
}

/* A pass of as many pending queries from `first` on as the lists have room for. */
static struct pass next_pass(size_t room, struct batch *batch, const struct pending *pending,
                             size_t first) {
    struct query_state *states = pending->states + first;
    struct pass pass = {.strategy = pending->method->strategy,
                        .shard = pending->shard,
                        .heads = pending->method->start_heads ? pending->shard->heads : NULL,
                        .queries = &batch->queries,
                        .guesses = pending->guesses,
                        .first_states = states,
                        .last_states = states};
    do {
        states[pass.count].first = (uint32_t)pass.padded_places;
        pass.places += states[pass.count].capacity;
        pass.padded_places += round_up(states[pass.count++].capacity, LIST_ALIGNMENT);
    } while (first + pass.count < pending->count &&
             pass.padded_places + states[pass.count].capacity <= room);
    if (batch->range.order) {
        pass.own_tiles = batch->range.segment->tiled.ordinals.buffer;
        pass.first_position = batch->range.first;
    }
    if (!are_in_turn(pending->members + first, pass.count))
        pass.members = pending->members + first;
    return pass;
}

/* Returns how many queries the pass took. */
static size_t run_next_pass(struct job *job, const struct request *request, struct batch *batch,
                            struct pending *pending, size_t first) {
    struct pass pass = next_pass(list_room(request, job->device), batch, pending, first);
    enum readback readback = choose_readback(job->device, request, batch, pending->method, &pass);
    bool reranks_estimates = pending->method->lists == ESTIMATED_SCORES;
    size_t mark = job_mark(job);
    reserve_results(job, request, batch, readback, reranks_estimates, &pass);
    if (request->filter_count > 0)
        pass.filters = allocate(&job->error, pass.count, sizeof(bitmill_filter *));
    for (size_t i = 0; pass.filters && i < pass.count; i++)
        pass.filters[i] = filter_of(request, query_number(batch, pending->members[first + i]));
    enqueue_pass(job, request, pending->method, &pass);
    free((void *)pass.filters);

    struct finished_pass finished = {request,
                                     batch,
                                     pending,
                                     first,
                                     .scan_states =
                                         reranks_estimates ? pass.first_states : pass.last_states,
                                     .last_states = pass.last_states,
                                     .pitch = pass.results.pitch,
                                     .is_in_callers_arrays = readback == TO_CALLER};
    if (readback == AS_LISTS)
        finished.hits = receive_lists(job, batch, &pass);
    else if (readback == TO_CALLER)
        finished.hits = receive_into_arrays(job, request, batch, &pass);
    else if (readback == AS_TABLE)
        finished.hits = receive_table(job, batch, &pass);
    else if (readback == WITH_STATES && job_ok(job))
        finished.hits = (any_hit *)(pass.last_states + pass.count);
    if (job_wait(job) && pass.heads)
        record_list_lengths(pass.shard, pass.last_states, pass.count);
    if (job_ok(job))
        record_lists(&finished, pending, pass.count);
    job_release(job, mark);
    return pass.count;
}

static void run_passes(struct job *job, const struct request *request, struct batch *batch,
                       struct pending *pending) {
    start_states(job, request, batch, pending);
    if (batch->is_counted)
        consider_fallback(job, request, batch, pending);
    while (pending->count > 0 && job_ok(job)) {
        pending->retry_count = 0;
        pending->has_overflow = false;
        for (size_t first = 0; first < pending->count && job_ok(job);)
            first += run_next_pass(job, request, batch, pending, first);
        pending->count = pending->retry_count;
        pending->guesses = false;
        if (pending->has_overflow)
            consider_fallback(job, request, batch, pending);
    }
}

void search_on_device(struct job *job, const struct request *request, const struct method *method,
                      struct batch *batch, const struct shard *shard, struct members members) {
    size_t mark = job_mark(job);
    struct pending pending = {.shard = shard,
                              .method = method,
                              .count = members.count,
                              .guesses = !batch->last_candidates};
    pending.members = allocate(&job->error, members.count, sizeof *pending.members);
    pending.states = allocate(&job->error, members.count, sizeof *pending.states);
    if (pending.members && pending.states) {
        memcpy(pending.members, members.numbers, members.count * sizeof *pending.members);
        run_passes(job, request, batch, &pending);
    }
    free(pending.members);
    free(pending.states);
    job_release(job, mark);
}
