/* Ends a round: a group sorts one query's list, keeps the best k, and makes the last of them the
 * limit for the rounds to come. Hits never compare equal, so the order in which they arrived leaves
 * no trace. */
#ifndef SEARCH_SELECT_CL
#define SEARCH_SELECT_CL

#include "search/problem.cl"

#if GROUP == 1
/* Puts `hit` at the top of a heap whose worst hit is on top, and lets it sink. */
INLINE void sink(global ulong *heap, uint size, uint at, ulong hit) {
    for (uint child; (child = 2 * at + 1) < size; at = child) {
        child += child + 1 < size && is_better(heap[child], heap[child + 1]);
        if (!is_better(hit, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = hit;
}

INLINE void sort_best(global ulong *list, uint count, uint kept) {
    for (uint at = kept / 2; at-- > 0;)
        sink(list, kept, at, list[at]);
    for (uint at = kept; at < count; at++)
        if (is_better(list[at], list[0]))
            sink(list, kept, 0, list[at]);
    for (uint size = kept; size-- > 1;) {
        ulong worst = list[0];
        sink(list, size, 0, list[size]);
        list[size] = worst;
    }
}
#else
/* A bitonic network whose every exchange puts the better hit first, so that it needs no padding to
 * a power of two. */
#define SORT(list, count, fence)                                                                   \
    for (uint run = 1, gap = 1; run<(count); gap = gap> 1 ? gap / 2 : (run *= 2)) {                \
        for (uint pair = get_local_id(0), i; (i = 2 * pair - (pair & (gap - 1))) < (count);        \
             pair += GROUP) {                                                                      \
            uint j = i ^ (gap == run ? 2 * gap - 1 : gap);                                         \
            if (j < (count) && is_better(list[j], list[i])) {                                      \
                ulong better = list[j];                                                            \
                list[j] = list[i];                                                                 \
                list[i] = better;                                                                  \
            }                                                                                      \
        }                                                                                          \
        barrier(fence);                                                                            \
    }

#define SAMPLE 256

/* Sorting all of a long list would cost more than finding its hits. This picks, from a sorted
 * sample, a pivot that a few more than k hits should reach, and gathers those in `nearby`. Returns
 * how many, or 0 if that failed or was not worth trying. Loops run no turns rather than being
 * skipped, here and below, since PoCL miscompiles barriers under a branch. */
INLINE uint thin_out(global const ulong *list, uint count, uint k, local ulong *nearby,
                     local uint *gathered, ulong *pivot) {
    uint sampled = k > 0 && count > 2 * k + SAMPLE ? SAMPLE : 0;
    for (uint at = get_local_id(0); at < sampled; at += GROUP)
        nearby[at] = list[(ulong)at * count / SAMPLE];
    if (get_local_id(0) == 0)
        *gathered = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    SORT(nearby, sampled, CLK_LOCAL_MEM_FENCE)
    float rank = (float)k * SAMPLE / max(count, 1u);
    *pivot = sampled ? nearby[(uint)(rank + 3 * sqrt(rank)) + 1] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = get_local_id(0); sampled && at < count; at += GROUP) {
        uint place = is_better(*pivot, list[at]) ? STEPS : atomic_inc(gathered);
        if (place < STEPS)
            nearby[place] = list[at];
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    return *gathered >= k && *gathered <= STEPS ? *gathered : 0;
}

/* Lists of up to STEPS hits are sorted in local memory. */
INLINE void sort_best(global ulong *list, uint count, uint kept, local ulong *nearby,
                      bool is_nearby, bool sorts) {
    uint near_count = count <= STEPS ? count : 0;
    for (uint at = get_local_id(0); !is_nearby && at < near_count; at += GROUP)
        nearby[at] = list[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    SORT(nearby, sorts ? near_count : 0, CLK_LOCAL_MEM_FENCE)
    SORT(list, count - near_count, CLK_GLOBAL_MEM_FENCE)
    for (uint at = get_local_id(0); at < min(near_count, kept); at += GROUP)
        list[at] = nearby[at];
    barrier(CLK_GLOBAL_MEM_FENCE);
}
#endif

/* With k = 0 every hit is wanted, so a list that overflowed is of no use, and keeps just its count.
 * Given `delivered`, the hits are gathered there, in the order in which groups reach `cursor`. */
KERNEL void select_hits(OUTPUT(states), OUTPUT(lists), uint k, uint is_last, OUTPUT(delivered),
                        OUTPUT(cursor)) {
    local uint destination;
    global struct query *state = AT(struct query, states) + get_group_id(0);
    global ulong *list = AT(ulong, lists) + state->first;
    bool overflows = state->count > state->capacity;
    uint count = !overflows ? state->count
                 : k        ? state->capacity
                            : 0,
         kept = k ? min(count, k) : count;
    bool sorts = true;
    ulong pivot = 0;
#if GROUP == 1
    sort_best(list, count, kept);
#else
    local ulong nearby[STEPS];
    local uint gathered;
    uint thinned = thin_out(list, count, k, nearby, &gathered, &pivot);
    /* Between rounds, the pivot will do as the limit. */
    sorts = !thinned || is_last;
    kept = sorts ? kept : thinned;
    sort_best(list, thinned ? thinned : count, kept, nearby, thinned, sorts);
#endif
    if (get_local_id(0) == 0) {
        state->overflowed |= overflows;
        if (k)
            state->count = kept;
        if (k && kept >= k)
            state->limit = sorts ? list[k - 1] : pivot;
        if (IS_GIVEN(delivered))
            state->first = destination = atomic_add(AT(uint, cursor), kept);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = get_local_id(0); IS_GIVEN(delivered) && at < kept; at += GROUP)
        AT(ulong, delivered)[destination + at] = list[at];
}

/* Writes each query's finished list as k of the caller's bitmill_hit, where `order` says. */
KERNEL void publish(INPUT(states), INPUT(lists), INPUT(order), uint k, uint hamming_bits,
                    OUTPUT(answers)) {
    uint slot = get_group_id(0), query = IS_GIVEN(order) ? AT(const uint, order)[slot] : slot;
    struct query state = AT(const struct query, states)[slot];
    for (uint at = get_local_id(0); at < k; at += GROUP) {
        ulong hit = at < state.count ? AT(const ulong, lists)[state.first + at] : 0;
        uint numerator = hamming_bits ? hamming_bits - numerator_of(hit) : numerator_of(hit);
        AT(uint4, answers)
        [(ulong)query * k + at] =
            at < state.count ? (uint4)(as_uint2((ulong)row_of(hit)), numerator, denominator_of(hit))
                             : (uint4)(UINT_MAX, UINT_MAX, 0, 1);
    }
}

#endif
