/* A batch: the queries that are searched together, and the hits that have been found for them. */
#ifndef SEARCH_BATCH_H
#define SEARCH_BATCH_H

#include "collect.h"
#include "index/rows.h"

/* Some of the caller's queries or, in all-pairs search, some of a segment's ordinals. With an
 * `order`, they are some of the segment's positions, and the order has the ordinal of each. */
struct query_range {
    const struct segment *segment;
    size_t first, count;
    const uint32_t *order;
};

/* Queries in the caller's layout, or rows of the index that serve as queries. */
struct raw_queries {
    struct row_format format;
    struct raw_rows rows;        /* on the device; without a buffer while only the host has them */
    struct host_vectors on_host; /* `at` is NULL while only the device has them */
    void *copy;                  /* the memory behind `on_host`, if they had to be copied */
};

/* The queries of a batch are its members, and are numbered from 0 within it. */
struct batch {
    struct query_range range;
    struct raw_queries queries;
    struct feed feed;
    struct row_block
        host_queries;         /* in place of `queries`, if several devices each load their own */
    uint32_t *weights;        /* by member; only where the cutoff rules rows out by weight */
    any_hit *last_candidates; /* by member; only for one-bit codes in several shards */

    struct hit_list *lists; /* [member][shard] */
    struct arena *arena;    /* what the lists point into */
    size_t arena_room;      /* how many more hits the arena may take */

    char *score_lines; /* for bitmill_scores, by member, unless they go straight to the caller */

    /* An earlier search of the batch counted the hits, so each list can be just long enough. */
    bool is_counted;
};

/* Some members of a batch. */
struct members {
    uint32_t *numbers;
    size_t count;
};

/* The rows of a shard that are no hits for a query of an all-pairs search: those from `first` up to
 * `end`. Kernels take a range of one row to be the query itself, so other ranges are left open at
 * one side, with -1 or INT32_MAX. */
struct exclusions {
    int32_t first, end;
};

static inline struct hit_list *lists_of(const struct request *request, const struct batch *batch,
                                        size_t member) {
    return batch->lists + member * request->shard_count;
}

static inline struct hit_list *list_in_shard(const struct request *request,
                                             const struct batch *batch, size_t member,
                                             const struct shard *shard) {
    return lists_of(request, batch, member) + (shard - request->shards);
}

/* The member's place among the caller's queries, or its ordinal in its segment. */
static inline size_t query_place(const struct batch *batch, size_t member) {
    size_t place = batch->range.first + member;
    return batch->range.order ? batch->range.order[place] : place;
}

/* In all-pairs search, removed rows are skipped as queries. */
static inline bool is_query(const struct batch *batch, size_t member) {
    const struct segment *segment = batch->range.segment;
    return !segment || is_live(segment->mask, query_place(batch, member));
}

/* The number under which the caller gets the member's results. */
static inline uint64_t query_number(const struct batch *batch, size_t member) {
    const struct segment *segment = batch->range.segment;
    size_t place = query_place(batch, member);
    return segment ? number_at(&segment->block, place) : place;
}

static inline struct exclusions exclusions_for(const struct request *request,
                                               const struct batch *batch, size_t member,
                                               const struct shard *shard) {
    if (!request->args.all_pairs)
        return (struct exclusions){0};
    /* By position, the rows of all earlier segments have had their pairs listed. */
    uint64_t number = batch->range.order ? number_at(&batch->range.segment->block, 0)
                                         : query_number(batch, member);
    bool is_here = false;
    int32_t below = (int32_t)shard_rows_below(shard, number, &is_here);
    if (batch->range.order)
        return (struct exclusions){-1, below};
    if (request->args.earlier)
        return (struct exclusions){below, INT32_MAX};
    return (struct exclusions){skips_lower_rows(request) ? -1 : below, below + is_here};
}

#endif
