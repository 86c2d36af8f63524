/* What happens to the lists between scans and after them. A group owns one query, and has room for
 * STEPS hits in local memory.
 *
 * Loops here run no turns rather than being skipped, since PoCL miscompiles barriers under
 * a branch. */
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
        for (uint at = share + shares; at < list.count; at += shares)
            best = is_better(list.scale, list.hits[at], best) ? list.hits[at] : best;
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

INLINE uint count_reaching(struct list list, struct rank pivot, local uint *tally) {
    uint own = 0;
    reset_tally(tally);
    for (uint at = get_local_id(0); at < list.count; at += GROUP)
        own += reaches(rank_of(list.scale, list.hits[at]), pivot);
    tally_up(tally, own);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *tally;
}

/* Moves the hits that reach the limit to the front, and returns their number. Each turn reads its
 * hits before any are written, and writes none past those that it read. */
#define HITS_PER_TURN 4
INLINE uint drop_beaten(struct list list, struct rank limit, local uint *tally) {
    reset_tally(tally);
    for (uint first = 0; first < list.count; first += HITS_PER_TURN * GROUP) {
        ulong own[HITS_PER_TURN];
        UNROLL
        for (uint i = 0; i < HITS_PER_TURN; i++)
            own[i] = list.hits[min(first + i * GROUP + (uint)get_local_id(0), list.count - 1)];
        barrier(CLK_GLOBAL_MEM_FENCE);
        UNROLL
        for (uint i = 0; i < HITS_PER_TURN; i++)
            if (first + i * GROUP + get_local_id(0) < list.count &&
                reaches(rank_of(list.scale, own[i]), limit))
                list.hits[tally_up(tally, 1)] = own[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    return *tally;
}

/* Ends a round: raises the limit to a hit that `keep` or a few more reach, and drops the others.
 * It sorts only `shares` hits to find it. */
KERNEL void tighten(SEARCH, uint first_query, uint keep, uint shares) {
    local ulong taken[STEPS];
    local uint tally;
    const struct search search = SEARCH_ARGUMENTS;
    uint query = first_query + get_group_id(0);
    const struct query_state state = search.states[query];
    struct list list = {.scale = scale_for(search, query),
                        .hits = search.lists + state.first,
                        .count = min(state.count, state.capacity)};

    uint size = list.count >= keep ? min(shares, list.count) : 0;
    bool samples = 2 * keep > shares && list.count > shares;
    uint place = samples ? place_in_sample(keep, list.count, shares) : keep - 1;
    take_bests(list, samples ? 0 : size, taken);
    take_sample(list, samples ? size : 0, taken);
    barrier(CLK_LOCAL_MEM_FENCE);
    sort_local(list.scale, taken, size, min(place + 1, size));
    struct rank pivot = size > 0 ? rank_of(list.scale, taken[place]) : state.limit;

    struct list to_check = list;
    to_check.count = samples ? list.count : 0;
    bool is_sound = count_reaching(to_check, pivot, &tally) >= keep || !samples;
    struct rank limit = is_sound ? pivot : state.limit;

    uint count = drop_beaten(list, limit, &tally);
    if (get_local_id(0) == 0) {
        search.states[query].limit = limit;
        search.states[query].count = count;
        search.states[query].overflowed |= state.count > state.capacity;
    }
}

#define NOT_PUBLISHED UINT_MAX

/* Ends a pass: writes each query's best k, or all if k is 0, in order and in the caller's form.
 *
 * With a `pitch`, each list goes where `members` says, and is padded to that length. Without, lists
 * follow each other in the order in which their groups reach `used`, for as long as `room` lasts.
 * A list that overflowed is of no use, and keeps just its count. */
KERNEL void publish(SEARCH, uint first_query, uint k, INPUT(members), OUTPUT(answers), uint pitch,
                    OUTPUT(used), uint room, ulong first_number, uint2 missing_score) {
    local ulong nearby[STEPS];
    local uint start;
    const struct search search = SEARCH_ARGUMENTS;
    uint item = get_local_id(0), query = first_query + get_group_id(0);
    const struct query_state state = search.states[query];
    struct scale scale = scale_for(search, query);
    global ulong *hits = search.lists + state.first;
    bool is_whole = !state.overflowed && state.count <= state.capacity;
    uint kept = k ? min(state.count, k) : state.count;

    barrier(CLK_GLOBAL_MEM_FENCE); /* all have read the state */
    if (item == 0) {
        uint member = IS_GIVEN(members) ? AT(const uint, members)[query] : query;
        uint first = pitch ? member * pitch : atomic_add(AT(uint, used), is_whole ? kept : 0);
        start = is_whole && (pitch || first + kept <= room) ? first : NOT_PUBLISHED;
        search.states[query].first = start;
        search.states[query].count = kept;
        search.states[query].overflowed = !is_whole;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    uint count = start == NOT_PUBLISHED ? 0 : state.count;
    uint near_count = count <= STEPS ? count : 0, far_count = count - near_count;
    for (uint at = item; at < near_count; at += GROUP)
        nearby[at] = hits[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    sort_local(scale, nearby, near_count, min(kept, near_count));
    sort_global(scale, hits, far_count, min(kept, far_count));

    uint length = start == NOT_PUBLISHED ? 0 : max(kept, pitch);
    for (uint at = item; at < length; at += GROUP) {
        uint4 answer = (uint4)(UINT_MAX, UINT_MAX, missing_score);
        if (at < kept) {
            ulong hit = far_count ? hits[at] : nearby[at];
            answer = (uint4)(as_uint2(first_number + row_of(hit)), public_score(scale, hit));
        }
        AT(uint4, answers)[start + at] = answer;
    }
}

/* Whether a row of this weight could meet the cutoff, even if one of the two held the other. */
INLINE bool could_match(struct search search, struct probe probe, uint query, uint weight) {
    int most_common = min(search.queries.sums[query], weight);
    return most_common >= tile_bound(search, probe, (uint4)(weight, 0, weight, 0));
}

/* The first tile that is not too light or, with `finds_end`, the first that is too heavy. */
INLINE uint band_edge(struct search search, struct probe probe, uint query, bool finds_end) {
    uint own_weight = search.queries.sums[query];
    uint low = 0, high = tile_count(search);
    while (low < high) {
        uint middle = (low + high) / 2;
        uint4 tile = search.tiles[middle];
        uint weight = finds_end ? LOWEST_WEIGHT(tile) : HIGHEST_WEIGHT(tile);
        bool matches = could_match(search, probe, query, weight);
        bool is_before =
            finds_end ? matches || weight <= own_weight : !matches && weight < own_weight;
        low = is_before ? middle + 1 : low;
        high = is_before ? high : middle;
    }
    return low;
}

/* The BitBound of Swamidass and Baldi: only rows whose weight is near the query's can meet a
 * cutoff, and in a sorted segment their tiles form a band. An item owns one query. */
KERNEL void find_bands(SEARCH, uint2 cutoff) {
    const struct search search = SEARCH_ARGUMENTS;
    struct rank limit = {.numerator = cutoff.x, .denominator = cutoff.y, .row = INT_MAX};
    uint query = get_global_id(0);
    if (query >= search.queries.lines)
        return;
    struct probe probe = probe_for(search, query, limit);
    search.states[query].first_tile = band_edge(search, probe, query, false);
    search.states[query].end_tile = band_edge(search, probe, query, true);
}
