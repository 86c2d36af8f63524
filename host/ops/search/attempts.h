/* With what limit and what length of list a query goes through a shard, the first time and again.
 */
#ifndef SEARCH_ATTEMPTS_H
#define SEARCH_ATTEMPTS_H

#include "pass.h"
#include "sweep.h"

/* The device waits while the host goes through a batch's states, so threads share that work. */
enum {
    QUERIES_PER_THREAD = 8192
};

/* The queries that are still to go. */
struct attempts {
    struct batch *batch;
    enum sweep_kind kind;
    const struct shard *shard;
    uint32_t *members;
    struct query_state *states;
    size_t count;
    bool guesses, is_direct; /* as for a pass */
};

/* Gives the members their first states. */
void start_attempts(struct attempts *attempts);

/* Changes a finished query's state for another attempt, if it needs one. */
bool prepare_retry(const struct attempts *attempts, struct query_state *state);

/* Comes once `members` and `states` hold those that must go again. */
void start_retries(struct attempts *attempts);

static inline struct list *list_of(const struct attempts *attempts, size_t member) {
    return lists_of(attempts->batch, member) + (attempts->shard - attempts->batch->request->shards);
}

#endif
