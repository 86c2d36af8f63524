/* Sorting hits, best first, with a whole group. No two hits compare equal, so the order in which
 * they arrived leaves no trace.
 *
 * OpenCL C 1.2 has no pointer that serves both local and global memory, so DEFINE_SORT writes the
 * function for each. It puts the best `kept` of `count` hits in order at the front. */
#ifndef SEARCH_SORT_HITS_CL
#define SEARCH_SORT_HITS_CL

#include "search/metric.cl"

#if GROUP == 1
/* Heapsort, on a heap of the best `kept` whose worst hit is on top. */
#define DEFINE_SORT(name, space, fence)                                                            \
    INLINE void name##_sink(struct scale scale, space ulong *heap, uint size, uint at,             \
                            ulong hit) {                                                           \
        for (uint child = 2 * at + 1; child < size; child = 2 * at + 1) {                          \
            child += child + 1 < size && is_better(scale, heap[child], heap[child + 1]);           \
            if (!is_better(scale, hit, heap[child]))                                               \
                break;                                                                             \
            heap[at] = heap[child];                                                                \
            at = child;                                                                            \
        }                                                                                          \
        heap[at] = hit;                                                                            \
    }                                                                                              \
                                                                                                   \
    INLINE void name(struct scale scale, space ulong *hits, uint count, uint kept) {               \
        for (uint at = kept / 2; at-- > 0;)                                                        \
            name##_sink(scale, hits, kept, at, hits[at]);                                          \
        for (uint at = kept; kept > 0 && at < count; at++)                                         \
            if (is_better(scale, hits[at], hits[0]))                                               \
                name##_sink(scale, hits, kept, 0, hits[at]);                                       \
        for (uint size = kept; size-- > 1;) {                                                      \
            ulong worst = hits[0];                                                                 \
            name##_sink(scale, hits, size, 0, hits[size]);                                         \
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
    INLINE void name(struct scale scale, space ulong *hits, uint count, uint kept) {               \
        for (struct step step = {1, 1}; step.run < count; step = next_step(step)) {                \
            for (uint pair = get_local_id(0); lower_of_pair(step, pair) < count; pair += GROUP) {  \
                uint lower = lower_of_pair(step, pair);                                            \
                uint upper = partner_of(step, lower);                                              \
                if (upper < count && is_better(scale, hits[upper], hits[lower])) {                 \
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

#endif
