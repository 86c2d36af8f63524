/* Selection: what happens to the lists of hits between scans and after them. A group owns one
 * query, and has room for STEPS hits in local memory.
 *
 * Loops here run no turns rather than being skipped, since PoCL miscompiles barriers under a
 * branch. */
#include "search/metric.cl"

/* ---- Sorting hits, best first ----
 *
 * No two hits compare equal, so the order in which they arrived leaves no trace. OpenCL C 1.2 has
 * no pointer that serves both local and global memory, so DEFINE_SORT writes the function for each.
 * It puts the best `kept` of `count` hits in order at the front. */

#if GROUP == 1
/* Heapsort, on a heap of the best `kept` whose worst hit is on top. */
#define DEFINE_SORT(name, space, fence)                                                            \
    INLINE void name##_sink(struct decoder decoder, space ulong *heap, uint size, uint at,         \
                            ulong hit) {                                                           \
        for (uint child = 2 * at + 1; child < size; child = 2 * at + 1) {                          \
            child += child + 1 < size && is_better(decoder, heap[child], heap[child + 1]);         \
            if (!is_better(decoder, hit, heap[child]))                                             \
                break;                                                                             \
            heap[at] = heap[child];                                                                \
            at = child;                                                                            \
        }                                                                                          \
        heap[at] = hit;                                                                            \
    }                                                                                              \
                                                                                                   \
    INLINE void name(struct decoder decoder, space ulong *hits, uint count, uint kept) {           \
        for (uint at = kept / 2; at-- > 0;)                                                        \
            name##_sink(decoder, hits, kept, at, hits[at]);                                        \
        for (uint at = kept; kept > 0 && at < count; at++)                                         \
            if (is_better(decoder, hits[at], hits[0]))                                             \
                name##_sink(decoder, hits, kept, 0, hits[at]);                                     \
        for (uint size = kept; size-- > 1;) {                                                      \
            ulong worst = hits[0];                                                                 \
            name##_sink(decoder, hits, size, 0, hits[size]);                                       \
            hits[size] = worst;                                                                    \
        }                                                                                          \
    }
#else
/* A step of a bitonic network, which merges sorted runs two by two. The first step of a merge
 * compares the two runs from their ends inwards, and each further one halves the gap:
 *
 *     run 4, gap 4    0-7 1-6 2-5 3-4
 *     run 4, gap 2    0-2 1-3 4-6 5-7
 *     run 4, gap 1    0-1 2-3 4-5 6-7
 *
 * Every exchange puts the better hit first, so a count needs no padding to a power of two. */
struct step {
    uint run, gap;
};

INLINE struct step next_step(struct step step) {
    if (step.gap > 1)
        return (struct step){.run = step.run, .gap = step.gap / 2};
    return (struct step){.run = 2 * step.run, .gap = 2 * step.run};
}

INLINE uint lower_of_pair(struct step step, uint pair) {
    return 2 * pair - (pair & (step.gap - 1));
}

INLINE uint partner_of(struct step step, uint lower) {
    return lower ^ (step.gap == step.run ? 2 * step.gap - 1 : step.gap);
}

#define DEFINE_SORT(name, space, fence)                                                            \
    INLINE void name(struct decoder decoder, space ulong *hits, uint count, uint kept) {           \
        for (struct step step = {1, 1}; step.run < count; step = next_step(step)) {                \
            for (uint pair = get_local_id(0); lower_of_pair(step, pair) < count; pair += GROUP) {  \
                uint lower = lower_of_pair(step, pair);                                            \
                uint upper = partner_of(step, lower);                                              \
                if (upper < count && is_better(decoder, hits[upper], hits[lower])) {               \
                    ulong better = hits[upper];                                                    \
                    hits[upper] = hits[lower];                                                     \
                    hits[lower] = better;                                                          \
                }                                                                                  \
            }                                                                                      \
            barrier(fence);                                                                        \
        }                                                                                          \
    }
#endif

DEFINE_SORT(sort_local, local, CLK_LOCAL_MEM_FENCE)
DEFINE_SORT(sort_global, global, CLK_GLOBAL_MEM_FENCE)

/* ---- Between rounds: a higher threshold, and a shorter list ---- */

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
    struct decoder decoder;
    global ulong *hits;
    uint count;
};

/* Deals the list into `sample_size` piles and takes the best hit of each. At least `keep` hits
 * reach the keep-th best of those, and with twice as many piles as `keep`, not many more do. */
INLINE void take_bests(struct list list, uint sample_size, local ulong *taken) {
    for (uint pile = get_local_id(0); pile < sample_size; pile += GROUP) {
        ulong best = list.hits[pile];
        UNROLL_BY(4)
        for (uint at = pile + sample_size; at < list.count; at += sample_size) {
            ulong hit = list.hits[at];
            best = is_better(list.decoder, hit, best) ? hit : best;
        }
        taken[pile] = best;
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
        own += reaches(rank_of(list.decoder, list.hits[at]), pivot);
    if (own > 0)
        tally_up(tally, own);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *tally;
}

/* A hit that `keep` or a few more of the list reach, if that is higher than `threshold`; otherwise
 * the threshold. It sorts only `sample_size` hits to find it. */
INLINE struct rank find_pivot(struct list list, uint keep, uint sample_size, struct rank threshold,
                              local ulong *taken, local uint *tally) {
    uint size = keep > 0 && list.count >= keep ? min(sample_size, list.count) : 0;
    bool samples = 2 * keep > sample_size && list.count > sample_size;
    uint place = samples ? place_in_sample(keep, list.count, sample_size) : keep - 1;
    take_bests(list, samples ? 0 : size, taken);
    take_sample(list, samples ? size : 0, taken);
    barrier(CLK_LOCAL_MEM_FENCE);
    sort_local(list.decoder, taken, size, min(place + 1, size));
    struct rank pivot = size > 0 ? rank_of(list.decoder, taken[place]) : threshold;
    bool is_sound =
        count_reaching(list, samples ? list.count : 0, pivot, tally) >= keep || !samples;
    return is_sound && reaches(pivot, threshold) ? pivot : threshold;
}

/* Copies up to `room` of the hits that reach the threshold, and returns how many. `to` may be the
 * list itself: each turn reads its hits before any are written, and writes none past those. */
#define HITS_PER_TURN 4
INLINE uint copy_reaching(struct list list, struct rank threshold, global ulong *to, uint room,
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
            bool stays = at < list.count && reaches(rank_of(list.decoder, own[i]), threshold);
            uint place = stays ? tally_up(tally, 1) : room;
            if (place < room)
                to[place] = own[i];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    return min(*tally, room);
}

/* Ends a round: raises the threshold to a pivot, and drops the hits that do not reach it. With
 * `keep` 0 the threshold stays. The pivot is the list's own, or else that of the query's top
 * candidates.
 *
 * With `drops_overflow`, a list that overflowed is emptied: its keys may be mere bounds. */
KERNEL void update_thresholds(SEARCH, uint first_query, uint keep, uint sample_size,
                              uint drops_overflow, INPUT(top_states), OUTPUT(top_candidates)) {
    local ulong taken[STEPS];
    local uint tally;
    const struct search search = SEARCH_ARGUMENTS;
    uint query = first_query + get_group_id(0);
    const struct query_state state = list_state(search, query);
    struct list list = {
        .decoder = decoder_for(search, query),
        .hits = search.lists + state.first,
        .count = drops_overflow && has_overflowed(state) ? 0 : min(state.count, state.capacity)};
    struct list best = list;
    if (IS_GIVEN(top_candidates)) {
        best.hits =
            AT(ulong, top_candidates) + AT(const struct query_state, top_states)[query].first;
        best.count = AT(const struct query_state, top_states)[query].count;
    }
    struct rank threshold = find_pivot(best, keep, sample_size, state.threshold, taken, &tally);
    uint count = copy_reaching(list, threshold, list.hits, list.count, &tally);
    if (get_local_id(0) == 0) {
        set_threshold(search.states + query, threshold);
        search.states[query].count = count;
        search.states[query].overflowed = has_overflowed(state);
    }
}

#ifdef LISTS_UPPER_BOUNDS
/* Only true scores can raise a threshold, and scoring every candidate would cost too much. So the
 * `keep` or so that promise most are copied to a list of their own to be scored. */
KERNEL void pick_top_candidates(SEARCH, uint first_query, uint keep, uint sample_size, uint room,
                                OUTPUT(top_states), OUTPUT(top_candidates)) {
    local ulong taken[STEPS];
    local uint tally;
    const struct search search = SEARCH_ARGUMENTS;
    uint query = first_query + get_group_id(0);
    const struct query_state state = list_state(search, query);
    struct list list = {.decoder = decoder_for(search, query),
                        .hits = search.lists + state.first,
                        .count = has_overflowed(state) || state.count < keep ? 0 : state.count};
    struct rank pivot = find_pivot(list, keep, sample_size, state.threshold, taken, &tally);
    uint count = copy_reaching(list, pivot, AT(ulong, top_candidates) + query * room, room, &tally);
    if (get_local_id(0) == 0) {
        global struct query_state *own = AT(struct query_state, top_states) + query;
        own->first = query * room;
        own->capacity = room;
        own->count = count;
        own->overflowed = false;
    }
}
#endif

/* ---- After the last round: sorted results ---- */

/* Sorts a list, in `nearby` if it fits there. sorted_hit then reads the best `kept`. */
INLINE void sort_list(struct decoder decoder, global ulong *hits, uint count, uint kept,
                      local ulong *nearby) {
    uint near_count = count <= STEPS ? count : 0, far_count = count - near_count;
    for (uint at = get_local_id(0); at < near_count; at += GROUP)
        nearby[at] = hits[at];
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    sort_local(decoder, nearby, near_count, min(kept, near_count));
    sort_global(decoder, hits, far_count, min(kept, far_count));
}

INLINE ulong sorted_hit(global const ulong *hits, uint count, local const ulong *nearby, uint at) {
    return count <= STEPS ? nearby[at] : hits[at];
}

#define NOT_WRITTEN UINT_MAX

/* Ends a pass: writes each query's best k, or all if k is 0, in order and in the caller's form.
 *
 * With a `pitch`, each list goes where `members` says, and is padded to that length. Without, lists
 * follow each other in the order in which their groups reach `used`, for as long as `room` lasts.
 * A list that overflowed is of no use, and keeps just its count. */
KERNEL void write_results(SEARCH, uint first_query, uint k, INPUT(members), OUTPUT(answers),
                          uint pitch, OUTPUT(used), uint room, ulong first_number,
                          uint2 missing_score) {
    local ulong nearby[STEPS];
    local uint start;
    const struct search search = SEARCH_ARGUMENTS;
    uint item = get_local_id(0), query = first_query + get_group_id(0);
    const struct query_state state = list_state(search, query);
    struct decoder decoder = decoder_for(search, query);
    global ulong *hits = search.lists + state.first;
    bool is_whole = !has_overflowed(state);
    uint kept = k ? min(state.count, k) : state.count;

    barrier(CLK_GLOBAL_MEM_FENCE); /* all have read the state */
    if (item == 0) {
        uint member = IS_GIVEN(members) ? AT(const uint, members)[query] : query;
        uint first = pitch ? member * pitch : atomic_add(AT(uint, used), is_whole ? kept : 0);
        start = is_whole && (pitch || first + kept <= room) ? first : NOT_WRITTEN;
        search.states[query].first = start;
        search.states[query].count = kept;
        search.states[query].overflowed = !is_whole;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    uint count = start == NOT_WRITTEN ? 0 : state.count;
    sort_list(decoder, hits, count, kept, nearby);

    uint length = start == NOT_WRITTEN ? 0 : max(kept, pitch);
    for (uint at = item; at < length; at += GROUP) {
        uint4 answer = (uint4)(UINT_MAX, UINT_MAX, missing_score);
        if (at < kept) {
            ulong hit = sorted_hit(hits, count, nearby, at);
            answer = (uint4)(as_uint2(first_number + row_of(hit)), public_score(decoder, hit));
        }
        AT(uint4, answers)[start + at] = answer;
    }
}

#ifdef ESTIMATE
/* Cuts each list down to its best `candidates`, and starts a fresh state for their true scores. The
 * old one stays, for the host to see whether the query must go again. */
KERNEL void keep_candidates(SEARCH, uint first_query, uint candidates, uint cutoff_key,
                            int cutoff_row, OUTPUT(fresh)) {
    local ulong nearby[STEPS];
    const struct search search = SEARCH_ARGUMENTS;
    uint query = first_query + get_group_id(0);
    const struct query_state state = list_state(search, query);
    global ulong *hits = search.lists + state.first;
    uint count = state.overflowed ? 0 : state.count, kept = min(count, candidates);
    sort_list(decoder_for(search, query), hits, count, kept, nearby);
    for (uint at = get_local_id(0); at < kept; at += GROUP)
        hits[at] = sorted_hit(hits, count, nearby, at);

    if (get_local_id(0) == 0) {
        global struct query_state *fresh = AT(struct query_state, fresh) + query;
        set_threshold(fresh,
                      (struct rank){.numerator = cutoff_key, .denominator = 1, .row = cutoff_row});
        fresh->first = state.first;
        fresh->capacity = state.capacity;
        fresh->count = kept;
        fresh->overflowed = state.overflowed;
    }
}
#endif

/* ---- Before a scan of bits: the tiles that can meet a cutoff ---- */

#if defined(HAMMING) || defined(TVERSKY)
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
    struct rank threshold = {.numerator = cutoff.x, .denominator = cutoff.y, .row = INT_MAX};
    uint query = get_global_id(0);
    if (query >= search.queries.lines)
        return;
    struct probe probe = probe_for(search, query, threshold);
    search.states[query].first_tile = band_edge(search, probe, query, false);
    search.states[query].end_tile = band_edge(search, probe, query, true);
}
#endif
