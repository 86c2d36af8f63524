/* Sifts a tensor-core product, in registers, for the few pairs that reach their bound.
 *
 * Scoring a pair takes several trips to memory, during which the tensor cores would stand idle. So
 * pairs wait in a queue of the item's own, and a warp scores its queues together, BATCH at a time.
 */
#ifndef SEARCH_SIEVE_CL
#define SEARCH_SIEVE_CL

#include "lib/team.cl"
#include "search/problem.cl"

#define BATCH 4
#define QUEUE_ROOM (128 + BATCH) /* an item has 128 sums, and all may pass */

/* A waiting pair is its row's position (x), and its query within the tile over its common bits (y).
 */
#define QUERY_SHIFT 20

/* Takes one query's row of 16 x 8 tiles (see lib/mma.cl). `sums` points at the item's first sum of
 * that row, and `position` is that sum's. Returns the queue's new end. */
INLINE uint2 *sift(uint2 *end, const uint *sums, uint tiles, int fewest, uint query,
                   uint position) {
    UNROLL
    for (uint first = 0; first < tiles; first += 8) {
        int most = 0;
        UNROLL
        for (uint j = first; j < first + 8; j++)
            most = max(most, max((int)sums[4 * j], (int)sums[4 * j + 1]));
        if (most < fewest)
            continue;
        UNROLL
        for (uint j = 2 * first; j < 2 * first + 16; j++)
            if ((int)sums[j / 2 * 4 + j % 2] >= fewest)
                *end++ = (uint2)(position + j / 2 * 8 + j % 2,
                                 query << QUERY_SHIFT | sums[j / 2 * 4 + j % 2]);
    }
    return end;
}

/* Each step is taken for a whole batch before the next, so that their waits overlap. */
INLINE void drain(struct search search, uint first_query, const uint2 *queue, uint count) {
    UNROLL_BY(1)
    for (uint first = 0; first < count; first += BATCH) {
        ulong hits[BATCH];
        uint queries[BATCH], places[BATCH];
        bool wanted[BATCH];
        UNROLL
        for (uint i = 0; i < BATCH; i++) {
            uint2 pair = queue[min(first + i, count - 1)];
            queries[i] = first_query + (pair.y >> QUERY_SHIFT);
            wanted[i] =
                score_pair(search, queries[i], pair.x, pair.y % (1 << QUERY_SHIFT), &hits[i]) &
                (first + i < count);
        }
        UNROLL
        for (uint i = 0; i < BATCH; i++)
            places[i] = wanted[i] ? claim_place(search, queries[i]) : UINT_MAX;
        UNROLL
        for (uint i = 0; i < BATCH; i++)
            store_hit(search, queries[i], places[i], hits[i]);
    }
}

#endif
