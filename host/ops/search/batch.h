/* Finding the hits of a batch of queries in every shard, in bounded memory. */
#ifndef SEARCH_BATCH_H
#define SEARCH_BATCH_H

#include "codings/coding.h"
#include "request.h"

/* Some of the caller's queries or, in all pairs, some of a segment's ordinals. A query's place in
 * its range is its member number. */
struct query_range {
    const struct segment *segment;
    size_t first, count;
};

/* One query's hits in one shard, in order. */
struct list {
    any_hit *hits; /* NULL where only the count is known */
    size_t count;
};

struct batch {
    const struct request *request;
    struct query_range range;
    struct raw_queries queries;
    struct feed feed;
    size_t mark;

    bool is_spread;                   /* see spread.h */
    struct row_block waiting_queries; /* then in place of `queries` */

    uint32_t *weights;        /* by member; only where the cutoff has bands */
    any_hit *last_candidates; /* by member; only for one-bit codes in several shards */
    struct list *lists;       /* [member][shard] */
    bool fills_array;         /* the lists are the rows of the caller's array, padding and all */

    /* What the lists point into, newest first. */
    struct stash {
        struct stash *next;
        any_hit hits[];
    } * stashes;
    const struct stash *first_found; /* it and those before it last as long as the batch */
};

/* The most queries in a batch, when there are `count` in all. */
size_t batch_size(const struct request *request, size_t count);

/* Finds every count, and the hits unless there are too many to hold. Close it even after
 * a failure. */
void batch_open(struct batch *batch, const struct request *request, struct query_range range);

/* Finds the missing hits of as many members from `first` on as memory allows, at least one, and
 * forgets those that the last such call found. Returns the end of that range. */
size_t batch_complete(struct batch *batch, size_t first);

void batch_close(struct batch *batch);

/* Brings the queries to the job's device: a segment's rows from `first` on, or for NULL the
 * caller's. Only spread.c needs these two, for its copies of a batch. */
void batch_load_queries(struct batch *batch, const struct segment *segment, size_t first);
void batch_unload_queries(struct batch *batch);

/* Room for hits that lasts until the batch forgets it. NULL on failure. */
any_hit *batch_stash(struct batch *batch, size_t count);

/* How many hits the lists of one pass may hold on the device, and how many may wait on the host. */
size_t list_room(const struct job *job);
size_t stash_room(const struct job *job);

static inline struct list *lists_of(const struct batch *batch, size_t member) {
    return batch->lists + member * batch->request->shard_count;
}

/* A removed row asks nothing. */
static inline bool is_query(const struct batch *batch, size_t member) {
    const struct segment *segment = batch->range.segment;
    return !segment || is_live(segment->mask, batch->range.first + member);
}

static inline uint64_t query_number(const struct batch *batch, size_t member) {
    const struct segment *segment = batch->range.segment;
    size_t place = batch->range.first + member;
    return segment ? number_at(&segment->block, place) : place;
}

#endif
