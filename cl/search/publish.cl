/* After the last round: sorted lists. */
#ifndef SEARCH_PUBLISH_CL
#define SEARCH_PUBLISH_CL

#include "search/sort_hits.cl"

/* Sorts a list, in `nearby` if it fits there. sorted_hit then reads the best `kept`. */
INLINE void sort_list(struct scale scale, global ulong *hits, uint count, uint kept,
                      local ulong *nearby) {
    uint near_count = count <= STEPS ? count : 0, far_count = count - near_count;
    for (uint at = get_local_id(0); at < near_count; at += GROUP)
        nearby[at] = hits[at];
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    sort_local(scale, nearby, near_count, min(kept, near_count));
    sort_global(scale, hits, far_count, min(kept, far_count));
}

INLINE ulong sorted_hit(global const ulong *hits, uint count, local const ulong *nearby, uint at) {
    return count <= STEPS ? nearby[at] : hits[at];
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
    const struct query_state state = list_state(search, query);
    struct scale scale = scale_for(search, query);
    global ulong *hits = search.lists + state.first;
    bool is_whole = !has_overflowed(state);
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
    sort_list(scale, hits, count, kept, nearby);

    uint length = start == NOT_PUBLISHED ? 0 : max(kept, pitch);
    for (uint at = item; at < length; at += GROUP) {
        uint4 answer = (uint4)(UINT_MAX, UINT_MAX, missing_score);
        if (at < kept) {
            ulong hit = sorted_hit(hits, count, nearby, at);
            answer = (uint4)(as_uint2(first_number + row_of(hit)), public_score(scale, hit));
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
    sort_list(scale_for(search, query), hits, count, kept, nearby);
    for (uint at = get_local_id(0); at < kept; at += GROUP)
        hits[at] = sorted_hit(hits, count, nearby, at);

    if (get_local_id(0) == 0) {
        global struct query_state *fresh = AT(struct query_state, fresh) + query;
        set_limit(fresh,
                  (struct rank){.numerator = cutoff_key, .denominator = 1, .row = cutoff_row});
        fresh->first = state.first;
        fresh->capacity = state.capacity;
        fresh->count = kept;
        fresh->overflowed = state.overflowed;
    }
}
#endif

#endif
