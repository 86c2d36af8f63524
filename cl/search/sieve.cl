/* Sifts a tensor-core product, in registers, for the few pairs that reach their bound.
 *
 * Scoring a pair takes several trips to memory, during which the tensor cores would stand idle. So
 * pairs wait in a queue of the item's own, and a warp scores its queues together, BATCH at
 * a time. */
#ifndef SEARCH_SIEVE_CL
#define SEARCH_SIEVE_CL

#include "lib/team.cl"
#include "search/problem.cl"

#define BATCH 4
#define QUEUE_ROOM(sums) ((sums) + BATCH) /* all of an item's sums may pass at once */

/* A waiting pair is the position of the item's first column (x), and (y) its common bits, how many
 * eights of queries it is below the item's first, and how far right of that column. All but the
 * common bits are then constants, which cost no registers. */
INLINE uint2 waiting_pair(uint position, uint common, uint eights_down, uint right) {
    return (uint2)(position, common * 2048 + (eights_down * 256 + right));
}

/* Takes one query's row of 16 x 8 tiles (see lib/mma.cl). `sums` points at the item's first sum of
 * that row. Returns the queue's new end. */
INLINE uint2 *sift(uint2 *end, const uint *sums, uint tiles, int fewest, uint eights_down,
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
                *end++ =
                    waiting_pair(position, sums[j / 2 * 4 + j % 2], eights_down, j / 2 * 8 + j % 2);
    }
    return end;
}

/* A tile's description is loaded before the multiply and needed after. If every lane asked for the
 * same word, the compiler would wait for it at once, to move it to a warp-wide register. */
INLINE uint request_tile(struct search search, uint tile) {
    return ((global const uint *)(search.tiles + tile))[get_local_id(0) % 2];
}

INLINE uint2 receive_tile(uint requested) {
    return (uint2)(warp_read(requested, 0), warp_read(requested, 1));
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
            queries[i] = first_query + pair.y / 256 % 8 * 8;
            wanted[i] =
                score_pair(search, queries[i], pair.x + pair.y % 256, pair.y / 2048, &hits[i]) &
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
