/* What the steps of clustering cost, in the time of scanning one pair of rows. These figures choose
 * between ways to the same result, so they need only be right within a small factor. */
#ifndef CLUSTER_COSTS_H
#define CLUSTER_COSTS_H

#include "search/plan.h"
#include "space.h"

enum {
    /* Copying a row into a filter takes about as long as listing this many hits. */
    HITS_PER_ROW = 4,

    /* A search, however small, takes about as long as listing this many. */
    HITS_PER_CALL = 4096
};

static inline size_t hit_cost(const struct space *space) {
    return queries_worth_retiling(space->job->device) / HITS_PER_ROW;
}

static inline size_t filter_cost(const struct space *space, size_t rows) {
    return (rows * HITS_PER_ROW + HITS_PER_CALL) * hit_cost(space);
}

/* The most rows to read back and search for at once: enough to fill the device, in little memory.
 */
static inline size_t most_batch_rows(const struct space *space) {
    size_t enough = smaller(8 * queries_worth_retiling(space->job->device), 32 * KIB);
    return smaller(enough, 32 * MIB / space->info.row_bytes);
}

#endif
