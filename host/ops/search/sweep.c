#include "sweep.h"

#include "pass.h"
#include "plan.h"

#include <stdlib.h>
#include <string.h>

enum {
    RETRY_GROWTH = 4 /* of a list that overflowed */
};

size_t queries_worth_retiling(const struct job *job) {
    /* Measured for rows of 2048 bits on two EPYC cores, and on an H100, whose launches count too.
     */
    return job->device->info.type == BITMILL_DEVICE_CPU ? 512 : 32768;
}

/* One shard's part of a sweep. */
struct sweep {
    struct batch *batch;
    enum sweep_kind kind;
    size_t shard_number;
    const struct shard *shard;
    size_t stash_left; /* shared by all shards */

    /* The queries that are still to go, and then those that must go again. */
    uint32_t *members;
    struct query_state *states;
    size_t count, retry_count;
    bool is_retry;

    /* Where each member has a row of `pitch` hits; or 0, where lists follow each other. */
    size_t pitch;
    struct view table;
    any_hit *host_table;
};

static struct list *list_of(const struct sweep *sweep, size_t member) {
    return &lists_of(sweep->batch, member)[sweep->shard_number];
}

static size_t first_capacity(const struct sweep *sweep) {
    const struct request *request = sweep->batch->request;
    if (!request->keeps_hits)
        return 0;
    size_t capacity = larger(list_room(request->job) / sweep->count, 1);
    if (request->k) {
        size_t affordable = larger(capacity, 2 * request->k);
        capacity = smaller(top_k_capacity(request->k, sweep->count), affordable);
    }
    return smaller(capacity, sweep->shard->rows);
}

static void start_states(const struct sweep *sweep) {
    const struct request *request = sweep->batch->request;
    struct query_state state = {.limit = request->scoring.cutoff,
                                .capacity = (uint32_t)first_capacity(sweep),
                                .end_tile = UINT32_MAX,
                                .own_row = -1};
    for (size_t i = 0; i < sweep->count; i++) {
        if (request->args.all_pairs) {
            uint64_t number = query_number(sweep->batch, sweep->members[i]);
            size_t below = shard_rows_below(sweep->shard, number);
            bool is_here = shard_rows_below(sweep->shard, number + 1) > below;
            state.own_row = is_here ? (int32_t)below : -1;
            state.lowest_row = skips_earlier_rows(request) ? (int32_t)below : 0;
        }
        if (sweep->kind == COUNTED_SWEEP)
            state.capacity = (uint32_t)list_of(sweep, sweep->members[i])->count;
        sweep->states[i] = state;
    }
}

/* Without a cutoff every list has k hits, and a table brings them home along with the states. */
static void open_table(struct sweep *sweep) {
    struct batch *batch = sweep->batch;
    const struct request *request = batch->request;
    if (!batch->fills_array && (!request->k || request->scoring.has_cutoff))
        return;
    sweep->pitch = batch->fills_array ? request->k : smaller(request->k, sweep->shard->rows);
    size_t hits = batch->range.count * sweep->pitch;
    sweep->table = job_scratch(request->job, hits * sizeof(any_hit));
    sweep->host_table = batch->fills_array ? request->array + query_number(batch, 0) * request->k
                                           : batch_stash(batch, hits);
}

static bool is_same_rank(struct rank a, struct rank b) {
    return a.numerator == b.numerator && a.denominator == b.denominator && a.row == b.row;
}

/* Changes a finished query's state for another attempt, if it needs one. */
static bool prepare_retry(const struct sweep *sweep, struct query_state *state) {
    const struct request *request = sweep->batch->request;
    struct rank cutoff = request->scoring.cutoff;
    bool is_short = state->count < request->k && !is_same_rank(state->limit, cutoff);
    bool guessed_wrong = is_short && !sweep->is_retry;
    /* A list that overflowed lacks some hits, but its k-th best is a sound and tighter limit. */
    bool lost_hits = request->k && state->overflowed;
    if (!guessed_wrong && !lost_hits)
        return false;
    size_t capacity = state->capacity * (size_t)(lost_hits ? RETRY_GROWTH : 1);
    *state = (struct query_state){.limit = guessed_wrong ? cutoff : state->limit,
                                  .capacity = (uint32_t)smaller(capacity, sweep->shard->rows),
                                  .end_tile = UINT32_MAX,
                                  .own_row = state->own_row,
                                  .lowest_row = state->lowest_row};
    return true;
}

/* Files the lists of a finished pass, and moves the queries that must go again to the front. */
static void file_lists(struct sweep *sweep, const struct pass *pass, size_t first, any_hit *hits) {
    for (size_t i = first; i < first + pass->count; i++) {
        struct query_state state = sweep->states[i];
        uint32_t member = sweep->members[i];
        bool has_hits = hits && state.first != NOT_PUBLISHED;
        *list_of(sweep, member) =
            (struct list){.hits = has_hits ? hits + state.first : NULL, .count = state.count};
        if (prepare_retry(sweep, &state)) {
            sweep->members[sweep->retry_count] = member;
            sweep->states[sweep->retry_count++] = state;
        }
    }
}

static any_hit *receive_lists(struct sweep *sweep, const struct pass *pass) {
    struct job *job = sweep->batch->request->job;
    size_t used = 0;
    job_wait(job);
    for (size_t i = 0; i < pass->count && job_ok(job); i++)
        if (pass->states[i].first != NOT_PUBLISHED)
            used = larger(used, (size_t)pass->states[i].first + pass->states[i].count);
    any_hit *hits = batch_stash(sweep->batch, used);
    job_receive(job, pass->answers, hits, used * sizeof *hits);
    sweep->stash_left -= smaller(used, sweep->stash_left);
    return hits;
}

static bool are_in_turn(const uint32_t *members, size_t count) {
    size_t matched = 0;
    while (matched < count && members[matched] == matched)
        matched++;
    return matched == count;
}

/* Runs as many queries from `first` on as the lists have room for. Returns how many. */
static size_t run_next_pass(struct sweep *sweep, size_t first) {
    const struct request *request = sweep->batch->request;
    struct job *job = request->job;
    struct pass pass = {.request = request,
                        .shard = sweep->shard,
                        .queries = &sweep->batch->queries,
                        .states = sweep->states + first,
                        .guesses = !sweep->is_retry,
                        .answers = sweep->table,
                        .pitch = sweep->pitch};
    do {
        pass.states[pass.count].first = (uint32_t)pass.places;
        pass.places += pass.states[pass.count++].capacity;
    } while (first + pass.count < sweep->count &&
             pass.places + pass.states[pass.count].capacity <= list_room(job));
    pass.members = are_in_turn(sweep->members + first, pass.count) ? NULL : sweep->members + first;

    size_t mark = job_mark(job);
    bool has_lists = request->keeps_hits && !sweep->pitch;
    if (has_lists) {
        /* Only a first sweep without k can leave hits for later. */
        size_t most = request->k ? smaller(pass.places, pass.count * request->k) : pass.places;
        bool may_leave_hits = !request->k && sweep->kind == FIRST_SWEEP;
        pass.answer_room = may_leave_hits ? smaller(most, sweep->stash_left) : most;
        pass.answers = job_scratch(job, pass.answer_room * sizeof(any_hit));
    }
    enqueue_pass(&pass);
    job_receive_later(job, sweep->table, sweep->host_table,
                      sweep->batch->range.count * sweep->pitch * sizeof(any_hit));
    any_hit *hits = has_lists ? receive_lists(sweep, &pass) : sweep->host_table;
    if (job_wait(job))
        file_lists(sweep, &pass, first, hits);
    job_release(job, mark);
    return pass.count;
}

static void sweep_shard(struct sweep *sweep, const uint32_t *members, size_t count) {
    struct job *job = sweep->batch->request->job;
    size_t mark = job_mark(job);
    memcpy(sweep->members, members, count * sizeof *members);
    sweep->count = count;
    sweep->is_retry = false;
    start_states(sweep);
    open_table(sweep);
    while (sweep->count > 0 && job_ok(job)) {
        sweep->retry_count = 0;
        for (size_t first = 0; first < sweep->count && job_ok(job);)
            first += run_next_pass(sweep, first);
        sweep->count = sweep->retry_count;
        sweep->is_retry = true;
    }
    for (size_t i = 0; i < count && job_ok(job) && !sweep->shard->is_consecutive; i++) {
        const struct list *list = list_of(sweep, members[i]);
        number_hits(sweep->shard, list->hits, list->hits ? list->count : 0);
    }
    job_release(job, mark);
}

/* Queries of like weight have like bands, so a group of them skips the same tiles. */
static void sort_by_weight(const struct batch *batch, uint32_t *members, size_t count,
                           uint32_t *spare) {
    size_t heaviest = batch->queries.format.length;
    uint32_t *starts = allocate(&batch->request->job->error, heaviest + 2, sizeof *starts);
    if (!starts)
        return;
    for (size_t i = 0; i < count; i++)
        starts[smaller(batch->weights[members[i]], heaviest) + 1]++;
    for (size_t weight = 1; weight <= heaviest; weight++)
        starts[weight] += starts[weight - 1];
    for (size_t i = 0; i < count; i++)
        spare[starts[smaller(batch->weights[members[i]], heaviest)]++] = members[i];
    memcpy(members, spare, count * sizeof *members);
    free(starts);
}

void sweep_shards(struct batch *batch, uint32_t *members, size_t count, enum sweep_kind kind) {
    const struct request *request = batch->request;
    struct job *job = request->job;
    if (count == 0 || !job_ok(job))
        return;
    struct sweep sweep = {.batch = batch,
                          .kind = kind,
                          .stash_left = stash_room(job),
                          .members = allocate(&job->error, count, sizeof *sweep.members),
                          .states = allocate(&job->error, count, sizeof *sweep.states)};
    if (sweep.members && batch->weights)
        sort_by_weight(batch, members, count, sweep.members);
    for (size_t s = 0; sweep.members && sweep.states && s < request->shard_count && job_ok(job);
         s++) {
        struct share outer = job_enter_share(job, s, 1, request->shard_count);
        sweep.shard_number = s;
        sweep.shard = &request->shards[s];
        sweep_shard(&sweep, members, count);
        job_leave_share(job, outer);
    }
    free(sweep.members);
    free(sweep.states);
}
