#include "attempts.h"

#include "parallel.h"
#include "plan.h"
#include "vectors/score.h"

enum {
    RETRY_GROWTH = 4, /* of a list that overflowed */

    /* On an H100, a row that survives the bound costs about 30 times as much as one that is scored
     * directly. So lists are given up well before they hold one row in that many. */
    DIRECT_SHARE = 64
};

static bool has_provisional_hits(const struct attempts *attempts) {
    return attempts->batch->request->scoring.kernel == VECTOR_KERNEL && !attempts->is_direct;
}

static size_t first_capacity(const struct attempts *attempts) {
    const struct request *request = attempts->batch->request;
    if (!request->keeps_hits && !has_provisional_hits(attempts))
        return 0;
    size_t capacity = larger(list_room(request->job) / attempts->count, 1);
    if (request->list_k) {
        size_t affordable = larger(capacity, 2 * request->list_k);
        capacity = smaller(
            top_k_capacity(request->list_k, attempts->count, has_provisional_hits(attempts)),
            affordable);
    } else if (has_provisional_hits(attempts)) {
        capacity =
            smaller(capacity, larger(attempts->shard->rows / DIRECT_SHARE, 8 * (size_t)TILE_ROWS));
    }
    return smaller(capacity, attempts->shard->rows);
}

static size_t counted_capacity(const struct attempts *attempts, size_t member) {
    size_t count = list_of(attempts, member)->count;
    if (!has_provisional_hits(attempts))
        return count;
    return smaller(2 * count + TILE_ROWS, attempts->shard->rows);
}

static struct rank candidate_limit(const struct attempts *attempts, size_t member) {
    bitmill_float_hit last = attempts->batch->last_candidates[member].of_vectors;
    if (last.row == BITMILL_NO_ROW)
        return attempts->batch->request->scoring.cutoff;
    return (struct rank){
        .numerator = key_of_float(last.score),
        .denominator = 1,
        .row = (int32_t)shard_rows_below(attempts->shard, last.row + 1, &(bool){false}) - 1};
}

static void start_some_states(void *user, size_t start, size_t end) {
    const struct attempts *attempts = user;
    const struct batch *batch = attempts->batch;
    const struct request *request = batch->request;
    struct query_state state = {.limit = request->scoring.cutoff,
                                .capacity = (uint32_t)first_capacity(attempts),
                                .end_tile = UINT32_MAX,
                                .own_row = -1};
    for (size_t i = start; i < end; i++) {
        size_t member = attempts->members[i];
        if (request->args.all_pairs) {
            uint64_t number = query_number(batch, member);
            bool is_here = false;
            size_t below = shard_rows_below(attempts->shard, number, &is_here);
            state.own_row = is_here ? (int32_t)below : -1;
            state.lowest_row = skips_earlier_rows(request) ? (int32_t)below : 0;
        }
        if (attempts->kind == COUNTED_SWEEP)
            state.capacity = (uint32_t)counted_capacity(attempts, member);
        if (batch->last_candidates)
            state.limit = candidate_limit(attempts, member);
        attempts->states[i] = state;
    }
}

static void start_states(struct attempts *attempts) {
    parallel_for(attempts->count, QUERIES_PER_THREAD, start_some_states, attempts);
}

/* Not where the device might get some score wrong. */
static bool may_score_directly(const struct attempts *attempts) {
    const struct shard *shard = attempts->shard;
    if (attempts->batch->request->job->device->keeps_subnormals)
        return true;
    bool may = !attempts->batch->queries.rows.has_tiny;
    for (size_t i = 0; i < shard->segment_count; i++)
        may &= shard->segments[i].raw_owner && !shard->segments[i].raw.has_tiny;
    return may;
}

/* Turns from the codes to direct scoring, if the lists have grown too long to be worth it. */
static void consider_direct_scoring(struct attempts *attempts) {
    if (attempts->count == 0 || !has_provisional_hits(attempts))
        return;
    size_t places = 0;
    for (size_t i = 0; i < attempts->count; i++)
        places += attempts->states[i].capacity;
    if (places / attempts->count * DIRECT_SHARE > attempts->shard->rows &&
        may_score_directly(attempts)) {
        attempts->is_direct = true;
        start_states(attempts);
    }
}

void start_attempts(struct attempts *attempts) {
    attempts->guesses = !attempts->batch->last_candidates;
    attempts->is_direct = false;
    start_states(attempts);
    if (attempts->kind == COUNTED_SWEEP)
        consider_direct_scoring(attempts);
}

void start_retries(struct attempts *attempts) {
    attempts->guesses = false;
    consider_direct_scoring(attempts);
}

static bool is_same_rank(struct rank a, struct rank b) {
    return a.numerator == b.numerator && a.denominator == b.denominator && a.row == b.row;
}

bool prepare_retry(const struct attempts *attempts, struct query_state *state) {
    const struct request *request = attempts->batch->request;
    struct rank cutoff = request->scoring.cutoff;
    bool is_provisional = has_provisional_hits(attempts);
    bool guessed_wrong =
        attempts->guesses && state->count < request->list_k && !is_same_rank(state->limit, cutoff);
    /* A list that overflowed lacks some hits, but its k-th best is a sound and tighter limit.
     * Without k, the count is still right, unless it is of provisional hits. */
    bool lost_hits = state->overflowed && (request->list_k || is_provisional);
    if (!guessed_wrong && !lost_hits)
        return false;
    size_t capacity = state->capacity;
    if (lost_hits)
        capacity *= RETRY_GROWTH;
    *state = (struct query_state){.limit = guessed_wrong ? cutoff : state->limit,
                                  .capacity = (uint32_t)smaller(capacity, attempts->shard->rows),
                                  .end_tile = UINT32_MAX,
                                  .own_row = state->own_row,
                                  .lowest_row = state->lowest_row};
    return true;
}
