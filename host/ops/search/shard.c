#include "shard.h"

#include "parallel.h"
#include "plan.h"
#include "schedule.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* The device is idle while the host goes through a batch's states, so threads divide that work. */
#define QUERIES_PER_THREAD 8192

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

    /* If every list will have k hits: a table for them, on the device and on the host. */
    struct result_buffer table;
    any_hit *host_table;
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
                                .end_tile = UINT32_MAX,
                                .own_row = -1};
    for (size_t i = first; i < end; i++) {
        size_t member = pending->members[i];
        if (request->args.all_pairs) {
            bool is_here = false;
            size_t below = shard_rows_below(shard, query_number(batch, member), &is_here);
            state.own_row = is_here ? (int32_t)below : -1;
            state.lowest_row = skips_earlier_rows(request) ? (int32_t)below : 0;
        }
        if (batch->is_counted)
            state.capacity =
                (uint32_t)counted_capacity(list_in_shard(request, batch, member, shard)->count,
                                           shard->rows, pending->method->lists == UPPER_BOUNDS);
        if (batch->last_candidates)
            state.threshold = last_candidate(request, batch, shard, member);
        pending->states[i] = state;
    }
}

static void start_states(const struct job *job, const struct request *request,
                         const struct batch *batch, const struct pending *pending) {
    struct start start = {request, batch, pending,
                          first_capacity(request, job->device, pending->count, pending->shard->rows,
                                         pending->method->lists == UPPER_BOUNDS)};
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

/* Changes to the method's fallback if the lists have grown too long to be worth it. */
static void consider_fallback(const struct job *job, const struct request *request,
                              const struct batch *batch, struct pending *pending) {
    if (pending->count == 0 || !pending->method->fallback)
        return;
    size_t places = 0;
    for (size_t i = 0; i < pending->count; i++)
        places += pending->states[i].capacity;
    if (codes_prune_too_little(places / pending->count, pending->shard->rows) &&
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
                                  .own_row = state->own_row,
                                  .lowest_row = state->lowest_row};
    return true;
}

/* ---- Passes ---- */

/* The arguments of record_some_lists: a finished pass of the pending queries from `first` on. */
struct finished_pass {
    const struct request *request;
    const struct batch *batch;
    const struct pending *pending;
    const struct query_state *last_states;
    size_t first;
    any_hit *hits;
    atomic_bool has_retries;
};

static void record_some_lists(void *user, size_t first, size_t end) {
    struct finished_pass *pass = user;
    const struct pending *pending = pass->pending;
    for (size_t i = first; i < end; i++) {
        struct query_state state = pending->states[pass->first + i], last = pass->last_states[i];
        if (prepare_retry(pass->request, pending, &state)) {
            pass->has_retries = true;
            continue;
        }
        bool has_hits = pass->hits && last.first != NOT_WRITTEN;
        *list_in_shard(pass->request, pass->batch, pending->members[pass->first + i],
                       pending->shard) = (struct hit_list){
            .hits = has_hits ? pass->hits + last.first : NULL, .count = last.count};
    }
}

/* Records the lists of a finished pass, and moves the queries that need a retry to the front. */
static void record_lists(const struct request *request, const struct batch *batch,
                         struct pending *pending, const struct pass *pass, size_t first,
                         any_hit *hits) {
    struct finished_pass finished = {request, batch, pending, pass->last_states, first, hits};
    parallel_for(pass->count, QUERIES_PER_THREAD, record_some_lists, &finished);
    for (size_t i = first; finished.has_retries && i < first + pass->count; i++) {
        struct query_state state = pending->states[i];
        if (prepare_retry(request, pending, &state)) {
            pending->members[pending->retry_count] = pending->members[i];
            pending->states[pending->retry_count++] = state;
        }
    }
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
static struct pass next_pass(const struct device *device, struct batch *batch,
                             const struct pending *pending, size_t first) {
    struct query_state *states = pending->states + first;
    struct pass pass = {.shard = pending->shard,
                        .queries = &batch->queries,
                        .guesses = pending->guesses,
                        .first_states = states,
                        .last_states = states,
                        .results = pending->table};
    size_t room = list_room(device);
    do {
        states[pass.count].first = (uint32_t)pass.places;
        pass.places += states[pass.count++].capacity;
    } while (first + pass.count < pending->count &&
             pass.places + states[pass.count].capacity <= room);
    if (!are_in_turn(pending->members + first, pass.count))
        pass.members = pending->members + first;
    return pass;
}

/* Returns how many queries the pass took. */
static size_t run_next_pass(struct job *job, const struct request *request, struct batch *batch,
                            struct pending *pending, size_t first) {
    struct pass pass = next_pass(job->device, batch, pending, first);
    size_t mark = job_mark(job);
    if (pending->method->lists == ESTIMATED_SCORES)
        pass.last_states = allocate(&job->error, pass.count, sizeof *pass.last_states);
    bool has_lists = request->keeps_hits && !pending->table.pitch;
    if (has_lists) {
        /* Without a k, the hits that do not fit the arena are only counted, and fetched later. */
        size_t most = request->k ? smaller(pass.places, pass.count * request->k) : pass.places;
        bool may_leave_hits = !request->k && !batch->is_counted;
        pass.results.room = may_leave_hits ? smaller(most, batch->arena_room) : most;
        pass.results.hits = job_scratch(job, pass.results.room * sizeof(any_hit));
    }
    enqueue_pass(job, request, pending->method, &pass);
    job_receive_later(job, pending->table.hits, pending->host_table,
                      batch->range.count * pending->table.pitch * sizeof(any_hit));
    any_hit *hits = has_lists ? receive_lists(job, batch, &pass) : pending->host_table;
    if (job_wait(job))
        record_lists(request, batch, pending, &pass, first, hits);
    if (pass.last_states != pass.first_states)
        free(pass.last_states);
    job_release(job, mark);
    return pass.count;
}

/* Without a cutoff every list has k hits, so they can be read along with the states, in one wait.
 */
static void open_table(struct job *job, const struct request *request, struct batch *batch,
                       struct pending *pending) {
    if (!batch->fills_array && (!request->k || request->scoring.has_cutoff))
        return;
    size_t pitch = batch->fills_array ? request->k : smaller(request->k, pending->shard->rows);
    size_t hits = batch->range.count * pitch;
    pending->table = (struct result_buffer){job_scratch(job, hits * sizeof(any_hit)), pitch};
    pending->host_table = batch->fills_array
                              ? hit_array(&request->args) + query_number(batch, 0) * request->k
                              : arena_allocate(&batch->arena, hits, &job->error);
}

static void run_passes(struct job *job, const struct request *request, struct batch *batch,
                       struct pending *pending) {
    start_states(job, request, batch, pending);
    if (batch->is_counted)
        consider_fallback(job, request, batch, pending);
    open_table(job, request, batch, pending);
    while (pending->count > 0 && job_ok(job)) {
        pending->retry_count = 0;
        for (size_t first = 0; first < pending->count && job_ok(job);)
            first += run_next_pass(job, request, batch, pending, first);
        pending->count = pending->retry_count;
        pending->guesses = false;
        consider_fallback(job, request, batch, pending);
    }
}

void search_in_rounds(struct job *job, const struct request *request, const struct method *method,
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
