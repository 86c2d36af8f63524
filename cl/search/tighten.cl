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
    struct scale scale;
    global ulong *hits;
    uint count;
};

/* Deals the list into `shares` and takes the best hit of each. At least `keep` hits reach the
 * keep-th best of those, and with twice as many shares not many more do. */
INLINE void take_bests(struct list list, uint shares, local ulong *taken) {
    for (uint share = get_local_id(0); share < shares; share += GROUP) {
        ulong best = list.hits[share];
        UNROLL_BY(4)
        for (uint at = share + shares; at < list.count; at += shares) {
            ulong hit = list.hits[at];
            best = is_better(list.scale, hit, best) ? hit : best;
        }
        taken[share] = best;
    }
}

/* Where `keep` is too large for that, an even sample gives a pivot that will very likely do. */
INLINE void take_sample(struct list list, uint size, local ulong *taken) {
    for (uint at = get_local_id(0); at < size; at += GROUP)
        taken[at] = list.hits[(ulong)at * list.count / size];
}

/* Where in the sorted sample that is: three standard deviations past the expected place. */
INLINE uint place_in_sample(uint keep, uint count, uint size) {
    float expected = (float)keep * size / max(count, 1u);
    return min((uint)(expected + 3 * sqrt(expected)) + 1, size - 1);
}

/* How many of the first `count` hits reach the pivot. */
INLINE uint count_reaching(struct list list, uint count, struct rank pivot, local uint *tally) {
    uint own = 0;
    reset_tally(tally);
    for (uint at = get_local_id(0); at < count; at += GROUP)
        own += reaches(rank_of(list.scale, list.hits[at]), pivot);
    if (own > 0)
        tally_up(tally, own);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *tally;
}

/* A hit that `keep` or a few more of the list reach, if that is tighter than `limit`; otherwise the
 * limit. It sorts only `shares` hits to find it. */
INLINE struct rank find_pivot(struct list list, uint keep, uint shares, struct rank limit,
                              local ulong *taken, local uint *tally) {
    uint size = keep > 0 && list.count >= keep ? min(shares, list.count) : 0;
    bool samples = 2 * keep > shares && list.count > shares;
    uint place = samples ? place_in_sample(keep, list.count, shares) : keep - 1;
    take_bests(list, samples ? 0 : size, taken);
    take_sample(list, samples ? size : 0, taken);
    barrier(CLK_LOCAL_MEM_FENCE);
    sort_local(list.scale, taken, size, min(place + 1, size));
    struct rank pivot = size > 0 ? rank_of(list.scale, taken[place]) : limit;
    bool is_sound =
        count_reaching(list, samples ? list.count : 0, pivot, tally) >= keep || !samples;
    return is_sound && reaches(pivot, limit) ? pivot : limit;
}

/* Copies up to `room` of the hits that reach the limit, and returns how many. `to` may be the list
 * itself: each turn reads its hits before any are written, and writes none past those. */
#define HITS_PER_TURN 4
INLINE uint copy_reaching(struct list list, struct rank limit, global ulong *to, uint room,
                          local uint *tally) {
    reset_tally(tally);
    for (uint first = 0; first < list.count; first += HITS_PER_TURN * GROUP) {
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
            bool stays = at < list.count && reaches(rank_of(list.scale, own[i]), limit);
            uint place = stays ? tally_up(tally, 1) : room;
            if (place < room)
                to[place] = own[i];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    return min(*tally, room);
}

/* Ends a round: raises the limit to a pivot, and drops the hits that do not reach it. With `keep` 0
 * the limit stays. The pivot is the list's own, or else that of the query's leaders.
 *
 * With `gives_up`, a list that overflowed is emptied: its hits may be provisional. */
KERNEL void tighten(SEARCH, uint first_query, uint keep, uint shares, uint gives_up,
                    INPUT(leader_states), OUTPUT(leaders)) {
    local ulong taken[STEPS];
    local uint tally;
    const struct search search = SEARCH_ARGUMENTS;
    uint query = first_query + get_group_id(0);
    const struct query_state state = list_state(search, query);
    struct list list = {
        .scale = scale_for(search, query),
        .hits = search.lists + state.first,
        .count = gives_up && has_overflowed(state) ? 0 : min(state.count, state.capacity)};
    struct list best = list;
    if (IS_GIVEN(leaders)) {
        best.hits = AT(ulong, leaders) + AT(const struct query_state, leader_states)[query].first;
        best.count = AT(const struct query_state, leader_states)[query].count;
    }
    struct rank limit = find_pivot(best, keep, shares, state.limit, taken, &tally);
    uint count = copy_reaching(list, limit, list.hits, list.count, &tally);
    if (get_local_id(0) == 0) {
        set_limit(search.states + query, limit);
        search.states[query].count = count;
        search.states[query].overflowed = has_overflowed(state);
    }
}

#ifdef PROVISIONAL_HITS
/* Only true scores can raise a limit, and scoring every provisional hit would cost too much. So the
 * `keep` or so that promise most, the leaders, are copied to a list of their own to be scored. */
KERNEL void pick_leaders(SEARCH, uint first_query, uint keep, uint shares, uint room,
                         OUTPUT(leader_states), OUTPUT(leaders)) {
    local ulong taken[STEPS];
    local uint tally;
    const struct search search = SEARCH_ARGUMENTS;
    uint query = first_query + get_group_id(0);
    const struct query_state state = list_state(search, query);
    struct list list = {.scale = scale_for(search, query),
                        .hits = search.lists + state.first,
                        .count = has_overflowed(state) || state.count < keep ? 0 : state.count};
    struct rank pivot = find_pivot(list, keep, shares, state.limit, taken, &tally);
    uint count = copy_reaching(list, pivot, AT(ulong, leaders) + query * room, room, &tally);
    if (get_local_id(0) == 0) {
        global struct query_state *own = AT(struct query_state, leader_states) + query;
        own->first = query * room;
        own->capacity = room;
        own->count = count;
        own->overflowed = false;
    }
}
#endif

#endif
