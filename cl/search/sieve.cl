/* The epilogue of a tensor-core scan: it sifts the accumulators, in registers, for the few pairs
 * that reach their bound.
 *
 * Scoring a pair takes several trips to memory, during which the tensor cores would stand idle. So
 * pairs wait in a queue of the item's own, and a warp drains its queues together. A few queries
 * may have nearly all of the pairs, so it first deals those out evenly among its lanes.
 *
 * Queries are the rows of the product. An item holds products of several, HALF_ROWS apart (see
 * lib/fragment.cl), and numbers those queries as its slots. */
#ifndef SEARCH_SIEVE_CL
#define SEARCH_SIEVE_CL

#include "lib/fragment.cl"
#include "search/scan.cl"

#include <bitmill/reduce.cl>

#define MOST_WARP_QUERIES 64

/* Products that share one test of their greatest. On an H100, 32 is no faster. */
#define SPAN 16

/* Pairs that are scored side by side, so that their waits overlap. */
#define BATCH 4

#define WARP_BATCH (32 * BATCH)

/* A warp drains once it has this many, which usually leaves them one batch. */
#define DRAIN_AT 96
#define QUEUE_ROOM(sums) ((sums) + DRAIN_AT) /* all of an item's sums may pass at once */

/* `place` is position x MOST_WARP_QUERIES + the query's place in the warp: one addition of a
 * constant, in an unrolled loop. A segment has under 2^26 positions. */
struct waiting_pair {
    uint place;
    int product;
} __attribute__((aligned(8)));

/* Of one query and one tile: no lower product is a hit, and from `sure` on every one is. */
struct bounds {
    int least, sure;
};

/* The i-th product of a slot, and its column. `sums` points at the slot's first. */
#define PRODUCT(sums, i) (int)(sums)[nth_in_row(i, 0)]
#define COLUMN(i) column_offset(nth_in_row(i, 0))

/* Adds a span's sure hits to the count. Returns whether that leaves no pair in doubt. */
INLINE bool count_span(const uint *sums, struct bounds bounds, uint *sure_hits) {
    int least = INT_MAX;
    UNROLL
    for (uint i = 0; i < SPAN; i += 2)
        least = min(least, min(PRODUCT(sums, i), PRODUCT(sums, i + 1)));
    if (least >= bounds.sure) {
        *sure_hits += SPAN;
        return true;
    }
    UNROLL
    for (uint i = 0; i < SPAN; i++)
        *sure_hits += PRODUCT(sums, i) >= bounds.sure;
    return bounds.least == bounds.sure;
}

INLINE uint sift_span(struct waiting_pair *queue, uint length, const uint *sums,
                      struct bounds bounds, uint first_place, uint *sure_hits) {
    int most = INT_MIN;
    UNROLL
    for (uint i = 0; i < SPAN; i += 2)
        most = max(most, max(PRODUCT(sums, i), PRODUCT(sums, i + 1)));
    if (most < bounds.least)
        return length;
#ifdef COUNTS
    if (count_span(sums, bounds, sure_hits))
        return length;
#endif
    UNROLL
    for (uint i = 0; i < SPAN; i++) {
        bool is_in_doubt = PRODUCT(sums, i) >= bounds.least;
#ifdef COUNTS
        is_in_doubt &= PRODUCT(sums, i) < bounds.sure;
#endif
        if (is_in_doubt) {
            queue[length].place = first_place + COLUMN(i) * MOST_WARP_QUERIES;
            queue[length].product = PRODUCT(sums, i);
            length++;
        }
    }
    return length;
}

/* Sifts `spans` of one slot's products, the first of which is at `position`. Returns the queue's
 * new length. A pointer in its place hangs NVIDIA's compiler. */
INLINE uint sift(struct waiting_pair *queue, uint length, const uint *sums, uint spans,
                 struct bounds bounds, uint slot, uint position, uint *sure_hits) {
    UNROLL
    for (uint span = 0; span < spans; span++)
        length = sift_span(queue, length, sums + nth_in_row(span * SPAN, 0), bounds,
                           (position + COLUMN(span * SPAN)) * MOST_WARP_QUERIES + slot * HALF_ROWS +
                               lane_row(),
                           sure_hits);
    return length;
}

/* A tile's description is loaded before the multiply and needed after. If every lane asked for the
 * same word, the compiler would wait for it at once, to move it to a warp-wide register. */
INLINE uint request_tile(struct search search, uint tile) {
    return ((global const uint *)(search.tiles + tile))[get_local_id(0) % 4];
}

INLINE uint4 receive_tile(uint requested) {
    uint4 tile = (uint4)(bitmill_warp_read(requested, 0), bitmill_warp_read(requested, 1), 0, 0);
#if defined(COUNTS) || defined(VECTOR_BOUND) || defined(ESTIMATE)
    tile.zw = (uint2)(bitmill_warp_read(requested, 2), bitmill_warp_read(requested, 3));
#endif
    return tile;
}

INLINE struct bounds bounds_for(struct search search, struct probe probe, uint query,
                                uint tile_number, uint4 tile) {
    return (struct bounds){.least = tile_bound(search, probe, tile),
                           .sure = sure_bound(search, probe, query, tile_number, tile)};
}

/* The bounds that another lane worked out. */
INLINE struct bounds bounds_of_lane(struct bounds own, uint lane) {
    struct bounds bounds = {.least = bitmill_warp_read(own.least, lane), .sure = NEVER};
#ifdef COUNTS
    bounds.sure = bitmill_warp_read(own.sure, lane);
#endif
    return bounds;
}

/* Each warp has WARP_BATCH places of it. */
#define DECLARE_POOL(pool)                                                                         \
    local struct waiting_pair pool##_of_group[GROUP * BATCH];                                      \
    local struct waiting_pair *pool = pool##_of_group + get_local_id(0) / 32 * WARP_BATCH

INLINE bool is_time_to_drain(uint length) {
    return bitmill_warp_sum(length) >= DRAIN_AT;
}

/* Offers the first `count` pairs of the pool, of which a lane takes every 32nd. Each step is taken
 * for all of those before the next. Returns false if some list had no room. */
INLINE bool offer_pool(struct search search, uint warp_query, local const struct waiting_pair *pool,
                       uint count) {
    ulong hits[BATCH];
    uint queries[BATCH], places[BATCH];
    bool wanted[BATCH], had_room = true;
    UNROLL
    for (uint i = 0; i < BATCH; i++) {
        struct waiting_pair pair = pool[min(32 * i + own_lane(), count - 1)];
        queries[i] = warp_query + pair.place % MOST_WARP_QUERIES;
        wanted[i] =
            score_pair(search, queries[i], pair.place / MOST_WARP_QUERIES, pair.product, &hits[i]);
    }
    UNROLL
    for (uint i = 0; i < BATCH; i++)
        places[i] =
            wanted[i] & (32 * i + own_lane() < count) ? claim_place(search, queries[i]) : UINT_MAX;
    UNROLL
    for (uint i = 0; i < BATCH; i++)
        had_room &= store_hit(search, queries[i], places[i], hits[i]) | (places[i] == UINT_MAX);
    return had_room;
}

/* The whole warp must call it. Returns false if some list had no room. */
INLINE bool drain(struct search search, uint warp_query, const struct waiting_pair *queue,
                  uint length, local struct waiting_pair *pool) {
    uint start = 0, total = length; /* of the warp's queues, end to end */
    UNROLL
    for (uint distance = 1; distance < 32; distance *= 2) {
        uint others = bitmill_warp_swap(total, distance);
        start += own_lane() & distance ? others : 0;
        total += others;
    }
    bool had_room = true;
    UNROLL_BY(1)
    for (uint first = 0; first < total; first += WARP_BATCH) {
        uint end = min(first + WARP_BATCH, start + length);
        UNROLL_BY(2)
        for (uint at = max(first, start); at < end; at++)
            pool[at - first] = queue[at - start];
        bitmill_warp_barrier();
        had_room &= offer_pool(search, warp_query, pool, min(total - first, (uint)WARP_BATCH));
        bitmill_warp_barrier();
    }
    return had_room;
}

#endif
