/* Hits in the library's own form, which bitmill.dask sends between machines to be merged. */
#include "bridge.h"

#include "search/criteria.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(bitmill_hit) == sizeof(bitmill_float_hit), "one list holds either");

struct collector {
    bridge_list *list;
    size_t capacity;
    bool is_out_of_memory;
};

static bool collect(struct collector *collector, const void *hits, size_t count) {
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

static bool on_hits(void *collector, uint64_t query, const bitmill_hit *hits, size_t count) {
    (void)query;
    return collect(collector, hits, count);
}

static bool on_float_hits(void *collector, uint64_t query, const bitmill_float_hit *hits,
                          size_t count) {
    (void)query;
    return collect(collector, hits, count);
}

bitmill_status bridge_list_hits(bitmill_context *context, const bitmill_search_args *args,
                                bridge_list *list, const bitmill_call *call, bitmill_error *error) {
    struct collector collector = {.list = list};
    bitmill_search_args search = *args;
    search.user = &collector;
    if (compares_vectors(args->metric))
        search.on_float_hits = on_float_hits;
    else
        search.on_hits = on_hits;
    bitmill_status status = bitmill_search(context, &search, call, error);
    if (!collector.is_out_of_memory)
        return status;
    snprintf(error->message, sizeof error->message, "the hits do not fit in this machine's memory");
    return error->status = BITMILL_OUT_OF_MEMORY;
}

void bridge_free_list(bridge_list *list) {
    free(list->hits);
}
