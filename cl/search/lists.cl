/* A query's list of hits, and what a whole group can do with it: find a threshold, drop the hits
 * below it, sort them, and write them as results.
 *
 * Every item of the group must call these functions, and all get the same answers. Loops run no
 * turns rather than being skipped, since PoCL miscompiles barriers under a branch. */
#ifndef SEARCH_LISTS_CL
#define SEARCH_LISTS_CL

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

/* ---- A list, and the group's local memory ---- */

struct list {
    struct decoder decoder;
    struct rank threshold;
    global ulong *hits;
    uint count, capacity;
    uint found; /* `count`, and the hits that had no room */
    uint overflowed, longest;
};

/* With `drops_overflow`, a list that has overflowed counts as empty. A list of candidates must,
 * since its keys are no scores that a threshold could rest on. */
INLINE struct list open_list(struct search search, uint query, bool drops_overflow) {
    global const struct query_state *state = search.states + query;
    uint overflowed = state->overflowed || state->count > state->capacity;
    bool has_threshold = state->threshold.numerator > key_of_float(-INFINITY);
    return (struct list){.decoder = decoder_for(search, query),
                         .threshold = threshold_of(search, query),
                         .hits = search.lists + state->first,
                         .count =
                             drops_overflow && overflowed ? 0 : min(state->count, state->capacity),
                         .capacity = state->capacity,
                         .found = state->count,
                         .overflowed = overflowed,
                         .longest = max(has_threshold ? state->count : 0, (uint)state->longest)};
}

INLINE void close_list(struct search search, uint query, struct list list) {
    barrier(CLK_GLOBAL_MEM_FENCE); /* all items have read the state */
    if (get_local_id(0) == 0) {
        set_threshold(search.states + query, list.threshold);
        search.states[query].count = list.count;
        search.states[query].overflowed = list.overflowed;
        search.states[query].longest = min(list.longest, (uint)USHRT_MAX);
    }
}

/* Each function here leaves it free for the next. */
struct workspace {
    union {
        ulong hits[STEPS];
        uint words[2 * STEPS];
    } buffer;
    float exchange[GROUP];
    uint tallies[3];
};

/* Adds to a count in local memory, and returns what it was. */
INLINE uint add_to_tally(local uint *tally, uint amount) {
#if GROUP == 1
    *tally += amount;
    return *tally - amount;
#else
    return atomic_add(tally, amount);
#endif
}

INLINE void reset_tallies(local struct workspace *work) {
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); /* the list may now be written again */
    if (get_local_id(0) == 0)
        work->tallies[0] = work->tallies[1] = work->tallies[2] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* The sums of three counts over the group. */
INLINE uint3 group_sums(uint3 own, local struct workspace *work) {
#if GROUP == 1
    return own;
#else
    reset_tallies(work);
    if (own.x > 0)
        atomic_add(work->tallies, own.x);
    if (own.y > 0)
        atomic_add(work->tallies + 1, own.y);
    if (own.z > 0)
        atomic_add(work->tallies + 2, own.z);
    barrier(CLK_LOCAL_MEM_FENCE);
    return (uint3)(work->tallies[0], work->tallies[1], work->tallies[2]);
#endif
}

/* ---- A threshold from a sample of the hits ---- */

/* Deals the list into `piles` and takes the best hit of each. At least `keep` hits reach the
 * keep-th best of those, and with twice as many piles as `keep`, not many more do. */
INLINE void take_best_of_piles(struct list list, uint piles, local ulong *sample) {
    for (uint pile = get_local_id(0); pile < piles; pile += GROUP) {
        ulong best = list.hits[pile];
        UNROLL_BY(4)
        for (uint at = pile + piles; at < list.count; at += piles) {
            ulong hit = list.hits[at];
            best = is_better(list.decoder, hit, best) ? hit : best;
        }
        sample[pile] = best;
    }
}

/* Where `keep` is too large for that, an even sample gives a pivot that will very likely do. */
INLINE void take_even_sample(struct list list, uint size, local ulong *sample) {
    for (uint at = get_local_id(0); at < size; at += GROUP)
        sample[at] = list.hits[(ulong)at * list.count / size];
}

/* Where in the sorted sample that is: three standard deviations past the expected place. */
INLINE uint place_in_sample(uint keep, uint count, uint size) {
    float expected = (float)keep * size / max(count, 1u);
    return min((uint)(expected + 3 * sqrt(expected)) + 1, size - 1);
}

/* How many of the first `count` hits reach the pivot. */
INLINE uint count_reaching(struct list list, uint count, struct rank pivot,
                           local struct workspace *work) {
    uint own = 0;
    for (uint at = get_local_id(0); at < count; at += GROUP)
        own += reaches(rank_of(list.decoder, list.hits[at]), pivot);
    return group_sums((uint3)(own, 0, 0), work).x;
}

/* Raises the threshold to a hit that `keep` or a few more of the list reach. It sorts only
 * `sample_size` hits to find that. The list must hold no candidates. With `keep` 0, nothing
 * changes. */
INLINE void raise_threshold(struct list *list, uint keep, uint sample_size,
                            local struct workspace *work) {
    local ulong *sample = work->buffer.hits;
    uint size = keep > 0 && list->count >= keep ? min(sample_size, list->count) : 0;
    bool is_even = size > 0 && 2 * keep > sample_size && list->count > sample_size;
    uint place = is_even ? place_in_sample(keep, list->count, sample_size) : keep - 1;
    take_best_of_piles(*list, is_even ? 0 : size, sample);
    take_even_sample(*list, is_even ? size : 0, sample);
    barrier(CLK_LOCAL_MEM_FENCE);
    sort_local(list->decoder, sample, size, min(place + 1, size));
    struct rank pivot = size > 0 ? rank_of(list->decoder, sample[place]) : list->threshold;
    bool is_sound =
        count_reaching(*list, is_even ? list->count : 0, pivot, work) >= keep || !is_even;
    if (is_sound && reaches(pivot, list->threshold))
        list->threshold = pivot;
}

/* Drops the hits that do not reach the threshold. It works in place: each turn reads its hits
 * before any are written, and writes none past those. */
#define HITS_PER_TURN 4
INLINE void drop_worse_hits(struct list *list, local struct workspace *work) {
    reset_tallies(work);
    for (uint first = 0; first < list->count; first += HITS_PER_TURN * GROUP) {
        ulong own[HITS_PER_TURN];
        UNROLL
        for (uint i = 0; i < HITS_PER_TURN; i++) {
            uint at = first + i * GROUP + get_local_id(0);
            own[i] = at < list->count ? list->hits[at] : 0;
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
        UNROLL
        for (uint i = 0; i < HITS_PER_TURN; i++) {
            uint at = first + i * GROUP + get_local_id(0);
            if (at < list->count && reaches(rank_of(list->decoder, own[i]), list->threshold))
                list->hits[add_to_tally(work->tallies, 1)] = own[i];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    list->found = list->count = work->tallies[0];
}

/* ---- Results ---- */

/* Sorts the first `count` hits, in local memory if they fit. sorted_hit then reads the best `kept`.
 */
INLINE void sort_list(struct list list, uint count, uint kept, local struct workspace *work) {
    uint local_count = count <= STEPS ? count : 0, global_count = count - local_count;
    for (uint at = get_local_id(0); at < local_count; at += GROUP)
        work->buffer.hits[at] = list.hits[at];
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    sort_local(list.decoder, work->buffer.hits, local_count, min(kept, local_count));
    sort_global(list.decoder, list.hits, global_count, min(kept, global_count));
}

INLINE ulong sorted_hit(struct list list, uint count, uint at, local const struct workspace *work) {
    return count <= STEPS ? work->buffer.hits[at] : list.hits[at];
}

/* Where each query's best k hits go, or all its hits if k is 0.
 *
 * With a `pitch`, each query has a row of that length, which is padded. Without, the lists follow
 * each other in the order in which their groups reach `used`, for as long as `room` lasts. A hit is
 * a row number and two words of score, unless `scores` is given: then `hits` gets only the row
 * numbers, and `scores` the first word. */
struct results {
    global ulong *hits; /* null if no results are to be written yet */
    global uint *scores, *used;
    uint k, pitch, room;
    ulong first_number;
    uint2 missing_score;
};

#define RESULTS                                                                                    \
    OUTPUT(result_hits), OUTPUT(result_scores), OUTPUT(used), uint k, uint pitch, uint room,       \
        ulong first_number, uint2 missing_score
#define RESULTS_ARGUMENTS                                                                          \
    ((struct results){OPTIONAL(ulong, result_hits), OPTIONAL(uint, result_scores), AT(uint, used), \
                      k, pitch, room, first_number, missing_score})
#define NOT_WRITTEN UINT_MAX

/* In place of close_list. The query's state then says where its hits went, and how many they are. A
 * list that overflowed is of no use, and keeps just its count. */
INLINE void write_list(struct search search, uint query, struct list list, struct results results,
                       local struct workspace *work) {
    uint kept = results.k ? min(list.found, results.k) : list.found;
    bool writes = results.hits && !list.overflowed;
    close_list(search, query, list);
    if (get_local_id(0) == 0) {
        uint first =
            results.pitch ? query * results.pitch : atomic_add(results.used, writes ? kept : 0);
        work->tallies[1] =
            writes && (results.pitch || first + kept <= results.room) ? first : NOT_WRITTEN;
        if (results.hits) {
            search.states[query].first = work->tallies[1];
            search.states[query].count = kept;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    uint first = work->tallies[1], count = first == NOT_WRITTEN ? 0 : list.count;
    sort_list(list, count, kept, work);
    uint length = first == NOT_WRITTEN ? 0 : max(kept, results.pitch);
    for (uint at = get_local_id(0); at < length; at += GROUP) {
        ulong hit = at < kept ? sorted_hit(list, count, at, work) : 0;
        ulong row = at < kept ? results.first_number + row_of(hit) : ULONG_MAX;
        uint2 score = at < kept ? public_score(list.decoder, hit) : results.missing_score;
        if (results.scores) {
            results.hits[first + at] = row;
            results.scores[first + at] = score.x;
        } else {
            ((global uint4 *)results.hits)[first + at] = (uint4)(as_uint2(row), score);
        }
    }
}

#endif
