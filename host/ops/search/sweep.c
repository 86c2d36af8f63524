#include "sweep.h"

#include "attempts.h"
#include "index/division.h"
#include "parallel.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

size_t queries_worth_retiling(const struct job *job) {
    /* On an H100, the launches count too. */
    return job->device->info.type == BITMILL_DEVICE_CPU ? 128 : 4096;
}

/* One shard's part of a sweep. */
struct sweep {
    struct attempts attempts;
    size_t retry_count; /* of those that have gone, so many were moved to the front to go again */
    size_t stash_left;  /* shared by all shards */

    /* Where each member has a row of `pitch` hits; or 0, where lists follow each other. */
    size_t pitch;
    struct view table;
    any_hit *host_table;
};

/* Without a cutoff every list has k hits, and a table brings them home along with the states. */
static void open_table(struct sweep *sweep) {
    struct batch *batch = sweep->attempts.batch;
    const struct request *request = batch->request;
    if (!batch->fills_array && (!request->k || request->scoring.has_cutoff))
        return;
    sweep->pitch =
        batch->fills_array ? request->k : smaller(request->k, sweep->attempts.shard->rows);
    size_t hits = batch->range.count * sweep->pitch;
    sweep->table = job_scratch(request->job, hits * sizeof(any_hit));
    sweep->host_table = batch->fills_array ? request->array + query_number(batch, 0) * request->k
                                           : batch_stash(batch, hits);
}

/* A finished pass, whose queries are the attempts' from `first` on. */
struct filing {
    const struct attempts *attempts;
    const struct pass *pass;
    size_t first;
    any_hit *hits;
    atomic_bool has_retries;
};

static void file_lists(void *user, size_t start, size_t end) {
    struct filing *filing = user;
    for (size_t i = start; i < end; i++) {
        struct query_state state = filing->pass->states[i], result = filing->pass->results[i];
        if (prepare_retry(filing->attempts, &state)) {
            filing->has_retries = true;
            continue;
        }
        bool has_hits = filing->hits && result.first != NOT_PUBLISHED;
        *list_of(filing->attempts, filing->attempts->members[filing->first + i]) = (struct list){
            .hits = has_hits ? filing->hits + result.first : NULL, .count = result.count};
    }
}

/* Files the lists of a finished pass, and moves the queries that must go again to the front. */
static void close_pass(struct sweep *sweep, const struct pass *pass, size_t first, any_hit *hits) {
    struct attempts *attempts = &sweep->attempts;
    struct filing filing = {.attempts = attempts, .pass = pass, .first = first, .hits = hits};
    parallel_for(pass->count, QUERIES_PER_THREAD, file_lists, &filing);
    for (size_t i = 0; filing.has_retries && i < pass->count; i++) {
        struct query_state state = pass->states[i];
        if (prepare_retry(attempts, &state)) {
            attempts->members[sweep->retry_count] = attempts->members[first + i];
            attempts->states[sweep->retry_count++] = state;
        }
    }
}

static any_hit *receive_lists(struct sweep *sweep, const struct pass *pass) {
    struct job *job = pass->request->job;
    size_t used = 0;
    job_wait(job);
    for (size_t i = 0; i < pass->count && job_ok(job); i++)
        if (pass->results[i].first != NOT_PUBLISHED)
            used = larger(used, (size_t)pass->results[i].first + pass->results[i].count);
    any_hit *hits = batch_stash(sweep->attempts.batch, used);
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

/* A pass of as many queries from `first` on as the lists have room for. */
static struct pass next_pass(const struct sweep *sweep, size_t first) {
    const struct attempts *attempts = &sweep->attempts;
    const struct request *request = attempts->batch->request;
    struct pass pass = {.request = request,
                        .shard = attempts->shard,
                        .guesses = attempts->guesses,
                        .is_direct = attempts->is_direct,
                        .queries = &attempts->batch->queries,
                        .states = attempts->states + first,
                        .results = attempts->states + first,
                        .answers = sweep->table,
                        .pitch = sweep->pitch};
    size_t room = list_room(request->job);
    do {
        pass.states[pass.count].first = (uint32_t)pass.places;
        pass.places += pass.states[pass.count++].capacity;
    } while (first + pass.count < attempts->count &&
             pass.places + pass.states[pass.count].capacity <= room);
    if (!are_in_turn(attempts->members + first, pass.count))
        pass.members = attempts->members + first;
    return pass;
}

/* Returns how many queries it took. */
static size_t run_next_pass(struct sweep *sweep, size_t first) {
    const struct batch *batch = sweep->attempts.batch;
    const struct request *request = batch->request;
    struct job *job = request->job;
    struct pass pass = next_pass(sweep, first);
    size_t mark = job_mark(job);
    if (rescores_candidates(request))
        pass.results = allocate(&job->error, pass.count, sizeof *pass.results);
    bool has_lists = request->keeps_hits && !sweep->pitch;
    if (has_lists) {
        /* Only a first sweep without k can leave hits for later. */
        size_t most = request->k ? smaller(pass.places, pass.count * request->k) : pass.places;
        bool may_leave_hits = !request->k && sweep->attempts.kind == FIRST_SWEEP;
        pass.answer_room = may_leave_hits ? smaller(most, sweep->stash_left) : most;
        pass.answers = job_scratch(job, pass.answer_room * sizeof(any_hit));
    }
    enqueue_pass(&pass);
    job_receive_later(job, sweep->table, sweep->host_table,
                      batch->range.count * sweep->pitch * sizeof(any_hit));
    any_hit *hits = has_lists ? receive_lists(sweep, &pass) : sweep->host_table;
    if (job_wait(job))
        close_pass(sweep, &pass, first, hits);
    if (pass.results != pass.states)
        free(pass.results);
    job_release(job, mark);
    return pass.count;
}

static void sweep_shard(struct sweep *sweep, const uint32_t *members, size_t count) {
    struct attempts *attempts = &sweep->attempts;
    struct job *job = attempts->batch->request->job;
    size_t mark = job_mark(job);
    memcpy(attempts->members, members, count * sizeof *members);
    attempts->count = count;
    start_attempts(attempts);
    open_table(sweep);
    while (attempts->count > 0 && job_ok(job)) {
        sweep->retry_count = 0;
        for (size_t first = 0; first < attempts->count && job_ok(job);)
            first += run_next_pass(sweep, first);
        attempts->count = sweep->retry_count;
        start_retries(attempts);
    }
    for (size_t i = 0; i < count && job_ok(job) && !attempts->shard->is_consecutive; i++) {
        const struct list *list = list_of(attempts, members[i]);
        number_hits(attempts->shard, list->hits, list->hits ? list->count : 0);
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

/* Those of the job's device, which are neighbours. */
static const struct shard *own_shards(const struct request *request, size_t *count) {
    const struct shard *first = NULL;
    for (size_t s = 0; s < request->shard_count; s++)
        if (is_here(request->job, request->shards[s].segments) && (*count)++ == 0)
            first = &request->shards[s];
    return first;
}

void sweep_shards(struct batch *batch, uint32_t *members, size_t count, enum sweep_kind kind) {
    const struct request *request = batch->request;
    struct job *job = request->job;
    if (count == 0 || !job_ok(job))
        return;
    struct sweep sweep = {.attempts = {.batch = batch, .kind = kind},
                          .stash_left = stash_room(job)};
    struct attempts *attempts = &sweep.attempts;
    attempts->members = allocate(&job->error, count, sizeof *attempts->members);
    attempts->states = allocate(&job->error, count, sizeof *attempts->states);
    bool has_memory = attempts->members && attempts->states;
    if (has_memory && batch->weights)
        sort_by_weight(batch, members, count, attempts->members);
    size_t shard_count = 0;
    const struct shard *shards = own_shards(request, &shard_count);
    for (size_t s = 0; has_memory && s < shard_count && job_ok(job); s++) {
        struct share outer = job_enter_share(job, s, 1, shard_count);
        attempts->shard = &shards[s];
        sweep_shard(&sweep, members, count);
        job_leave_share(job, outer);
    }
    free(attempts->members);
    free(attempts->states);
}
