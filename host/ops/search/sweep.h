/* A sweep takes some of a batch's queries through the shards, in as many passes as their lists
 * need room for, and sends a query again if its first attempt was not enough. */
#ifndef SEARCH_SWEEP_H
#define SEARCH_SWEEP_H

#include "batch.h"

enum sweep_kind {
    FIRST_SWEEP,
    COUNTED_SWEEP, /* the counts are known, so each list can be just long enough */
};

/* Fills the lists of `members` in the shards of the job's device. They rise, and it may reorder
 * them. */
void sweep_shards(struct batch *batch, uint32_t *members, size_t count, enum sweep_kind kind);

/* Whether a query wants no row with a lower number than its own, not even to compete. */
static inline bool skips_earlier_rows(const struct request *request) {
    return request->args.unique_pairs && !request->k;
}

/* Tiling a row again takes as long as scanning it for about so many queries. */
size_t queries_worth_retiling(const struct job *job);

#endif
