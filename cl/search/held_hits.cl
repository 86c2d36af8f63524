/* Hits that a CPU's work-item holds back, so that it can append several to a query's list at once.
 * Each claim on a list takes the query's state out of every other core's cache. */
#ifndef SEARCH_HELD_HITS_CL
#define SEARCH_HELD_HITS_CL

#include "search/scan.cl"

#define MOST_HELD_HITS 15

struct held_hits {
    uint count;
    ulong hits[MOST_HELD_HITS];
};

/* Returns false if the list had no room. */
INLINE bool append_held_hits(struct search search, uint query, struct held_hits *held) {
    bool has_room = true;
    uint first = held->count > 0 ? atomic_add(&search.states[query].count, held->count) : 0;
    for (uint i = 0; i < held->count; i++)
        has_room = store_hit(search, query, first + i, held->hits[i]);
    held->count = 0;
    return has_room;
}

/* As offer_pair, but the hit may wait in `held`. */
INLINE bool hold_pair(struct search search, uint query, uint position, int product,
                      struct held_hits *held) {
    ulong hit;
    bool is_wanted = score_pair(search, query, position, product, &hit);
    held->hits[held->count] = hit;
    held->count += is_wanted;
    return held->count < MOST_HELD_HITS || append_held_hits(search, query, held);
}

#endif
