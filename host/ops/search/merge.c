/* The runs form a binary heap, with the one whose next hit is the best on top. */
#include "merge.h"

static bool comes_first(const struct metric *metric, struct hit_run a, struct hit_run b) {
    if (a.count == 0 || b.count == 0)
        return a.count > 0;
    int order = metric->compare(a.hits, b.hits);
    return order ? order > 0 : a.hits->row < b.hits->row;
}

static void sink(const struct metric *metric, struct hit_run *heap, size_t size, size_t at) {
    struct hit_run run = heap[at];
    for (size_t child = 2 * at + 1; child < size; child = 2 * at + 1) {
        child += child + 1 < size && comes_first(metric, heap[child + 1], heap[child]);
        if (!comes_first(metric, heap[child], run))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = run;
}

size_t merge_hits(const struct metric *metric, struct hit_run *runs, size_t run_count, size_t most,
                  any_hit *to) {
    for (size_t at = run_count / 2; at-- > 0;)
        sink(metric, runs, run_count, at);
    size_t written = 0;
    while (written < most && run_count > 0 && runs->count > 0) {
        to[written++] = *runs->hits++;
        runs->count--;
        sink(metric, runs, run_count, 0);
    }
    return written;
}
