/* The runs form a binary heap, with the one whose next hit is the best on top. */
#include "merge.h"

#include <stdlib.h>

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

static bool admit_part(const bitmill_merge_args *args, size_t at, bitmill_error *error) {
    bitmill_hit_lists part = args->parts[at];
    if (!part.limits)
        return REJECT(error, "parts[%zu].limits is NULL", at);
    for (size_t query = 0; query < args->query_count; query++)
        if (part.limits[query] > part.limits[query + 1])
            return REJECT(error, "parts[%zu].limits falls after query %zu; it must not", at, query);
    bool has_hits = part.limits[args->query_count] > part.limits[0];
    if (has_hits && !part.hits)
        return REJECT(error, "parts[%zu].hits is NULL", at);
    return !has_hits || args->hits || REJECT(error, "hits is NULL");
}

static bool admit_parts(const bitmill_merge_args *args, bitmill_error *error) {
    if (!args->limits || (!args->parts && args->part_count > 0))
        return REJECT(error, "%s is NULL", args->limits ? "parts" : "limits");
    for (size_t at = 0; at < args->part_count; at++)
        if (!admit_part(args, at, error))
            return false;
    return true;
}

static struct hit_run run_in(bitmill_hit_lists part, size_t query) {
    size_t count = part.limits[query + 1] - part.limits[query];
    return (struct hit_run){.hits = count ? (const any_hit *)part.hits + part.limits[query] : NULL,
                            .count = count};
}

static void merge_parts(const bitmill_merge_args *args, bitmill_error *error) {
    const struct metric *metric = known_metric(args->metric, error);
    struct hit_run *runs = metric ? allocate(error, args->part_count, sizeof *runs) : NULL;
    if (!runs)
        return;
    size_t most = args->k ? args->k : SIZE_MAX, written = 0;
    args->limits[0] = 0;
    for (size_t query = 0; query < args->query_count; query++) {
        for (size_t at = 0; at < args->part_count; at++)
            runs[at] = run_in(args->parts[at], query);
        if (args->hits)
            written +=
                merge_hits(metric, runs, args->part_count, most, (any_hit *)args->hits + written);
        args->limits[query + 1] = written;
    }
    free(runs);
}

bitmill_status bitmill_merge(const bitmill_merge_args *args, bitmill_error *error) {
    bitmill_error outcome = {0};
    bitmill_merge_args own;
    if (import_struct(&own, sizeof own, args, "args", &outcome) && admit_parts(&own, &outcome))
        merge_parts(&own, &outcome);
    return conclude(&outcome, error);
}
