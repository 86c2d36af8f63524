#include "collect.h"

#include "hit_arrays.h"

#include <stdlib.h>

/* ---- Arenas ---- */

any_hit *arena_allocate(struct arena **arena, size_t count, bitmill_error *error) {
    struct arena *block = allocate(error, sizeof *block + count * sizeof(any_hit), 1);
    if (!block)
        return NULL;
    block->next = *arena;
    *arena = block;
    return block->hits;
}

void arena_release(struct arena **arena, const struct arena *kept) {
    while (*arena != kept) {
        struct arena *block = *arena;
        *arena = block->next;
        free(block);
    }
}

void arena_adopt(struct arena **arena, struct arena *other) {
    while (other) {
        struct arena *block = other;
        other = block->next;
        block->next = *arena;
        *arena = block;
    }
}

/* ---- Merging ---- */

/* The lists form a binary heap, with the one whose next hit is the best on top. */
static bool comes_first(const struct metric *metric, struct hit_list a, struct hit_list b) {
    if (a.count == 0 || b.count == 0)
        return a.count > 0;
    return is_better_hit(metric, a.hits, b.hits);
}

static void sink(const struct metric *metric, struct hit_list *heap, size_t size, size_t at) {
    struct hit_list list = heap[at];
    for (size_t child = 2 * at + 1; child < size; child = 2 * at + 1) {
        child += child + 1 < size && comes_first(metric, heap[child + 1], heap[child]);
        if (!comes_first(metric, heap[child], list))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = list;
}

size_t merge_hits(const struct metric *metric, struct hit_list *lists, size_t list_count,
                  size_t most, any_hit *to) {
    for (size_t at = list_count / 2; at-- > 0;)
        sink(metric, lists, list_count, at);
    size_t written = 0;
    while (written < most && list_count > 0 && lists->count > 0) {
        to[written++] = *lists->hits++;
        lists->count--;
        sink(metric, lists, list_count, 0);
    }
    return written;
}

/* ---- The caller's results ---- */

/* Writes a query's hits to the caller's arrays, if there are any, and pads them. */
static void fill_arrays(const struct request *request, uint64_t query, struct hit_list list) {
    const bitmill_search_args *args = &request->args;
    const any_hit *missing = &request->metric->missing;
    size_t first = query * args->k;
    if (hit_array(args)) {
        for (size_t i = 0; i < args->k; i++)
            hit_array(args)[first + i] = i < list.count ? list.hits[i] : *missing;
    } else if (args->hit_rows) {
        split_hits(args->metric, list.hits, list.count, args->hit_rows, args->hit_scores, first);
        for (size_t i = list.count; i < args->k; i++)
            split_hits(args->metric, missing, 1, args->hit_rows, args->hit_scores, first + i);
    }
}

void skip_queries_to(struct result_handler *handler, const struct request *request,
                     uint64_t query) {
    if (!has_arrays(&request->args) && !request->args.counts)
        handler->next_query = query;
    for (; handler->next_query < query; handler->next_query++) {
        fill_arrays(request, handler->next_query, (struct hit_list){0});
        if (request->args.counts)
            request->args.counts[handler->next_query] = 0;
    }
}

static any_hit *room_to_merge(struct result_handler *handler, size_t count, bitmill_error *error) {
    if (!handler->merged || count > handler->merged_capacity) {
        free(handler->merged);
        handler->merged_capacity = count + count / 2;
        handler->merged = allocate(error, handler->merged_capacity, sizeof(any_hit));
    }
    return handler->merged;
}

/* Whether the caller's arrays have the row `wanted` among the results of the query `owner`. */
static bool is_in_arrays(const bitmill_search_args *args, uint64_t owner, uint64_t wanted) {
    for (size_t at = owner * args->k; at < (owner + 1) * args->k; at++)
        if ((args->hit_rows ? (uint64_t)args->hit_rows[at] : hit_array(args)[at].row) == wanted)
            return true;
    return false;
}

/* For unique pairs: drops the hits whose pairs have been listed already, under the other row. */
static size_t drop_listed_pairs(struct result_handler *handler, const struct request *request,
                                uint64_t query, any_hit *hits, size_t count) {
    if (handler->is_listed)
        handler->is_listed[query] = true;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t row = hits[i].row;
        bool is_listed = handler->is_listed
                             ? handler->is_listed[row]
                             : row < query && is_in_arrays(&request->args, row, query);
        if (!is_listed)
            hits[kept++] = hits[i];
    }
    return kept;
}

/* The best `count` hits of a query's lists, without those that unique pairs leave out. */
static struct hit_list best_hits(struct result_handler *handler, const struct request *request,
                                 uint64_t query, struct hit_list *lists, size_t count,
                                 bitmill_error *error) {
    any_hit *hits = request->shard_count == 1 ? lists->hits : room_to_merge(handler, count, error);
    if (!hits)
        count = 0;
    else if (request->shard_count != 1)
        count = merge_hits(request->metric, lists, request->shard_count, count, hits);
    if (handler->is_listed || (request->args.unique_pairs && request->args.k))
        count = drop_listed_pairs(handler, request, query, hits, count);
    return (struct hit_list){.hits = hits, .count = count};
}

void report_query(struct result_handler *handler, const struct request *request, uint64_t query,
                  struct hit_list found) {
    const bitmill_search_args *args = &request->args;
    skip_queries_to(handler, request, query);
    handler->next_query++;
    if (args->counts)
        args->counts[query] = found.count;
    if (args->on_hits)
        handler->is_stopped =
            !args->on_hits(args->user, query, (const bitmill_hit *)found.hits, found.count);
    if (args->on_float_hits)
        handler->is_stopped = !args->on_float_hits(
            args->user, query, (const bitmill_float_hit *)found.hits, found.count);
}

void handle_query(struct result_handler *handler, const struct request *request, uint64_t query,
                  struct hit_list *lists, bitmill_error *error) {
    const bitmill_search_args *args = &request->args;
    skip_queries_to(handler, request, query);

    struct hit_list found = {0};
    for (size_t s = 0; s < request->shard_count; s++)
        found.count += lists[s].count;
    if (args->k)
        found.count = smaller(found.count, args->k);
    if (request->shard_count == 1 && lists->is_in_callers_arrays) {
        found.hits = lists->hits;
        if (request->outputs.is_written)
            request->outputs.is_written[query] = true;
    } else if (request->keeps_hits) {
        found = best_hits(handler, request, query, lists, found.count, error);
        fill_arrays(request, query, found);
    }
    if (!error->status)
        report_query(handler, request, query, found);
}

void result_handler_close(struct result_handler *handler) {
    free(handler->merged);
    free(handler->is_listed);
}

/* ---- bitmill_merge ---- */

static bool validate_part(const bitmill_merge_args *args, size_t at, bitmill_error *error) {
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

static bool validate_parts(const bitmill_merge_args *args, bitmill_error *error) {
    if (!args->limits || (!args->parts && args->part_count > 0))
        return REJECT(error, "%s is NULL", args->limits ? "parts" : "limits");
    for (size_t at = 0; at < args->part_count; at++)
        if (!validate_part(args, at, error))
            return false;
    return true;
}

static struct hit_list list_in(bitmill_hit_lists part, size_t query) {
    size_t count = part.limits[query + 1] - part.limits[query];
    return (struct hit_list){.hits = count ? (any_hit *)part.hits + part.limits[query] : NULL,
                             .count = count};
}

static void merge_parts(const bitmill_merge_args *args, bitmill_error *error) {
    const struct metric *metric = known_metric(args->metric, error);
    struct hit_list *lists = metric ? allocate(error, args->part_count, sizeof *lists) : NULL;
    if (!lists)
        return;
    size_t most = args->k ? args->k : SIZE_MAX, written = 0;
    args->limits[0] = 0;
    for (size_t query = 0; query < args->query_count; query++) {
        for (size_t at = 0; at < args->part_count; at++)
            lists[at] = list_in(args->parts[at], query);
        if (args->hits)
            written +=
                merge_hits(metric, lists, args->part_count, most, (any_hit *)args->hits + written);
        args->limits[query + 1] = written;
    }
    free(lists);
}

bitmill_status bitmill_merge(const bitmill_merge_args *args, bitmill_error *error) {
    bitmill_error outcome = {0};
    bitmill_merge_args own;
    if (import_struct(&own, sizeof own, args, "args", &outcome) && validate_parts(&own, &outcome))
        merge_parts(&own, &outcome);
    return conclude(&outcome, error);
}
