/* Between rounds: a tighter limit, and a shorter list. */
#ifndef SEARCH_TIGHTEN_CL
#define SEARCH_TIGHTEN_CL

#include "search/sort_hits.cl"

/* Adds to a count in local memory, and returns what it was. */
INLINE uint tally_up(local uint *tally, uint amount) {
#if GROUP == 1
    *tally += amount;
    return *tally - amount;
#else
    return atomic_add(tally, amount);
#endif
}

INLINE void reset_tally(local uint *tally) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        *tally = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
}

struct list {
    struct search search;
    uint query;
    struct scale scale;
    global ulong *hits;
    uint count;
    uint settled; /* the hits from here on are provisional */
};

/* A hit that the row in this place is sure to reach. */
INLINE ulong sure_hit(struct list list, uint at) {
#ifdef PROVISIONAL_HITS
    if (at >= list.settled)
        return worst_case(list.search, list.query, list.hits[at]);
#endif
    return list.hits[at];
}

INLINE bool may_reach(struct list list, uint at, ulong hit, struct rank limit) {
#ifdef PROVISIONAL_HITS
    if (at >= list.settled)
        return key_of(hit) >= limit.numerator;
#endif
    return reaches(rank_of(list.scale, hit), limit);
}

/* Deals the list into `shares` and takes the best hit of each. At least `keep` hits reach the
 * keep-th best of those, and with twice as many shares not many more do. */
INLINE void take_bests(struct list list, uint shares, local ulong *taken) {
    for (uint share = get_local_id(0); share < shares; share += GROUP) {
        ulong best = sure_hit(list, share);
        for (uint at = share + shares; at < list.count; at += shares) {
            ulong hit = sure_hit(list, at);
            best = is_better(list.scale, hit, best) ? hit : best;
        }
        taken[share] = best;
    }
}

/* Where `keep` is too large for that, an even sample gives a pivot that will very likely do. */
INLINE void take_sample(struct list list, uint size, local ulong *taken) {
    for (uint at = get_local_id(0); at < size; at += GROUP)
        taken[at] = sure_hit(list, (ulong)at * list.count / size);
}

/* Where in the sorted sample that is: three standard deviations past the expected place. */
INLINE uint place_in_sample(uint keep, uint count, uint size) {
    float expected = (float)keep * size / max(count, 1u);
    return min((uint)(expected + 3 * sqrt(expected)) + 1, size - 1);
}

/* How many of the first `count` hits are sure to reach the pivot. */
INLINE uint count_reaching(struct list list, uint count, struct rank pivot, local uint *tally) {
    uint own = 0;
    reset_tally(tally);
    for (uint at = get_local_id(0); at < count; at += GROUP)
        own += reaches(rank_of(list.scale, sure_hit(list, at)), pivot);
    tally_up(tally, own);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *tally;
}

/* Of the hits from `start` on, moves up those that may reach the limit. Returns the new count. Each
 * turn reads its hits before any are written, and writes none past those that it read. */
#define HITS_PER_TURN 4
INLINE uint drop_beaten(struct list list, uint start, struct rank limit, local uint *tally) {
    reset_tally(tally);
    for (uint first = start; first < list.count; first += HITS_PER_TURN * GROUP) {
        ulong own[HITS_PER_TURN];
        UNROLL
        for (uint i = 0; i < HITS_PER_TURN; i++) {
            uint at = first + i * GROUP + get_local_id(0);
            own[i] = at < list.count ? list.hits[at] : 0;
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
        UNROLL
        for (uint i = 0; i < HITS_PER_TURN; i++) {
            uint at = first + i * GROUP + get_local_id(0);
            if (at < list.count && may_reach(list, at, own[i], limit))
                list.hits[start + tally_up(tally, 1)] = own[i];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    return start + *tally;
}

/* Ends a round: raises the limit to a hit that `keep` or a few more reach, and drops the others. It
 * sorts only `shares` hits to find that pivot. With `keep` 0 the limit stays. `all_settled` says
 * that no hit is provisional. */
KERNEL void tighten(SEARCH, uint first_query, uint keep, uint shares, uint all_settled) {
    local ulong taken[STEPS];
    local uint tally;
    const struct search search = SEARCH_ARGUMENTS;
    uint query = first_query + get_group_id(0);
    const struct query_state state = list_state(search, query);
    bool overflows = state.overflowed || state.count > state.capacity;
    bool gives_up = overflows && !all_settled;
    uint count = gives_up ? 0 : min(state.count, state.capacity);
    struct list list = {.search = search,
                        .query = query,
                        .scale = scale_for(search, query),
                        .hits = search.lists + state.first,
                        .count = count,
                        .settled = all_settled ? count : min(state.settled, count)};

    uint size = keep > 0 && count >= keep ? min(shares, count) : 0;
    bool samples = 2 * keep > shares && count > shares;
    uint place = samples ? place_in_sample(keep, count, shares) : keep - 1;
    take_bests(list, samples ? 0 : size, taken);
    take_sample(list, samples ? size : 0, taken);
    barrier(CLK_LOCAL_MEM_FENCE);
    sort_local(list.scale, taken, size, min(place + 1, size));
    struct rank pivot = size > 0 ? rank_of(list.scale, taken[place]) : state.limit;
    bool is_sound = count_reaching(list, samples ? count : 0, pivot, &tally) >= keep || !samples;
    struct rank limit = is_sound && reaches(pivot, state.limit) ? pivot : state.limit;

    /* Settled hits must stay in front of provisional ones. */
    count = drop_beaten(list, all_settled ? 0 : list.settled, limit, &tally);
    if (get_local_id(0) == 0) {
        set_limit(search.states + query, limit);
        search.states[query].count = count;
        search.states[query].settled = all_settled ? count : list.settled;
        search.states[query].overflowed = overflows;
    }
}

#endif
