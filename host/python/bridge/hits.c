/* Collects hits into two arrays for NumPy: the scores and the row numbers. For bitmill.dask,
 * which merges the hits of several machines, it collects them as a list in the library's own form.
 */
#include "bridge.h"

#include "hit_arrays.h"
#include "search/criteria.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(bitmill_hit) == sizeof(bitmill_float_hit), "one list holds either");

static void put_hits(const bridge_hits *hits, size_t first, bitmill_metric metric, const void *list,
                     size_t count) {
    split_hits(metric, list, count, hits->rows, hits->scores, first);
}

void bridge_split_hits(bitmill_metric metric, const void *list, const bridge_hits *hits) {
    put_hits(hits, 0, metric, list, hits->count);
}

static bitmill_status out_of_memory(bitmill_error *error) {
    snprintf(error->message, sizeof error->message, "the hits do not fit in this machine's memory");
    return error->status = BITMILL_OUT_OF_MEMORY;
}

bitmill_status bridge_pick(bitmill_context *context, const bitmill_pick_args *args,
                           const bridge_hits *hits, const bitmill_call *call,
                           bitmill_error *error) {
    void *list = reallocarray(NULL, larger(hits->count, 1), sizeof(bitmill_hit));
    if (!list)
        return out_of_memory(error);
    bitmill_pick_args pick = *args;
    if (compares_vectors(args->metric))
        pick.float_picks = list;
    else
        pick.picks = list;
    bitmill_status status = bitmill_pick(context, &pick, call, error);
    if (status == BITMILL_OK)
        put_hits(hits, 0, args->metric, list, *args->pick_count);
    free(list);
    return status;
}

struct collector {
    bridge_hits *hits; /* the destination is one of these two */
    bridge_list *list;
    bitmill_metric metric;
    size_t capacity;
    bool is_out_of_memory;
};

static bool resize(struct collector *collector, size_t capacity) {
    bridge_hits *hits = collector->hits;
    void *scores = reallocarray(hits->scores, capacity, score_bytes(collector->metric));
    hits->scores = scores ? scores : hits->scores;
    int64_t *rows = reallocarray(hits->rows, capacity, sizeof *rows);
    hits->rows = rows ? rows : hits->rows;
    collector->capacity = capacity;
    collector->is_out_of_memory |= !scores || !rows;
    return !collector->is_out_of_memory;
}

static bool append_to_arrays(struct collector *collector, const void *list, size_t count) {
    bridge_hits *hits = collector->hits;
    size_t needed = hits->count + count;
    if (needed > collector->capacity && !resize(collector, larger(needed, 2 * collector->capacity)))
        return false;
    put_hits(hits, hits->count, collector->metric, list, count);
    hits->count = needed;
    return true;
}

static bool append_to_list(struct collector *collector, const void *hits, size_t count) {
    bridge_list *list = collector->list;
    if (list->count + count > collector->capacity) {
        collector->capacity = larger(list->count + count, 2 * collector->capacity);
        void *grown = reallocarray(list->hits, collector->capacity, sizeof(bitmill_hit));
        collector->is_out_of_memory = !grown;
        if (!grown)
            return false;
        list->hits = grown;
    }
    if (count > 0)
        memcpy((bitmill_hit *)list->hits + list->count, hits, count * sizeof(bitmill_hit));
    list->count += count;
    return true;
}

static bool collect(struct collector *collector, const void *hits, size_t count) {
    return collector->list ? append_to_list(collector, hits, count)
                           : append_to_arrays(collector, hits, count);
}

static bool on_hits(void *collector, uint64_t query, const bitmill_hit *list, size_t count) {
    (void)query;
    return collect(collector, list, count);
}

static bool on_float_hits(void *collector, uint64_t query, const bitmill_float_hit *list,
                          size_t count) {
    (void)query;
    return collect(collector, list, count);
}

static bitmill_status search_into(struct collector *collector, bitmill_context *context,
                                  bitmill_search_args args, const bitmill_call *call,
                                  bitmill_error *error) {
    args.user = collector;
    if (compares_vectors(args.metric))
        args.on_float_hits = on_float_hits;
    else
        args.on_hits = on_hits;
    return bitmill_search(context, &args, call, error);
}

bitmill_status bridge_range_search(bitmill_context *context, const bitmill_search_args *args,
                                   bridge_hits *hits, const bitmill_call *call,
                                   bitmill_error *error) {
    struct collector collector = {.hits = hits, .metric = args->metric};
    bitmill_status status = search_into(&collector, context, *args, call, error);
    if (status == BITMILL_OK && !resize(&collector, larger(hits->count, 1)))
        return out_of_memory(error);
    return status;
}

void bridge_free_hits(bridge_hits *hits) {
    free(hits->scores);
    free(hits->rows);
}

bitmill_status bridge_list_hits(bitmill_context *context, const bitmill_search_args *args,
                                bridge_list *list, const bitmill_call *call, bitmill_error *error) {
    struct collector collector = {.list = list};
    bitmill_status status = search_into(&collector, context, *args, call, error);
    return collector.is_out_of_memory ? out_of_memory(error) : status;
}

void bridge_free_list(bridge_list *list) {
    free(list->hits);
}
