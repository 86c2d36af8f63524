#include "pairs.h"

#include "index/index.h"
#include "parallel.h"
#include "side_job.h"

#include <stdlib.h>

struct stored_pair {
    uint64_t query;
    any_hit hit;
};

/* ---- Searching by position ---- */

bool can_search_by_position(const struct job *job, const struct request *request) {
    const bitmill_search_args *args = &request->args;
    bool can = args->all_pairs && !args->k && request->keeps_hits &&
               request->scoring.is_symmetric && request->scoring.has_cutoff && !args->filter &&
               !args->filters && job_device_count(job) == 1;
    for (size_t i = 0; can && i < args->index->segment_count; i++) {
        const struct segment *segment = &args->index->segments[i];
        can = is_resident(segment) && (segment->raw_owner || !request->metric->for_vectors);
    }
    return can;
}

struct request request_by_position(const struct request *request) {
    struct request own = *request;
    own.args.unique_pairs = own.args.earlier = false;
    own.by_position = true;
    return own;
}

/* ---- Storing pairs ---- */

static bool make_room(struct pair_store *store, size_t more) {
    if (store->count + more <= store->capacity)
        return true;
    size_t capacity = larger(2 * (store->count + more), 4 * KIB);
    struct stored_pair *grown = realloc(store->pairs, size_product(capacity, sizeof *grown));
    if (!grown)
        return fail(store->error, BITMILL_OUT_OF_MEMORY, "no host memory for %zu pairs", capacity);
    store->pairs = grown;
    store->capacity = capacity;
    return true;
}

static void add_pair(struct pair_store *store, uint64_t query, any_hit hit, uint64_t row) {
    hit.row = row;
    store->pairs[store->count++] = (struct stored_pair){query, hit};
}

/* Whether the pairs so far promise more than are worth storing. The early queries scan the most
 * rows, and are no fair sample, so they get some leeway. */
static bool has_too_many(const struct pair_store *store, size_t more) {
    double done = (double)store->queries / (double)store->request->facts->next_row;
    double allowed = done < 0.375 ? 0.25 + 2 * done : 1;
    return store->most_pairs && (double)(store->count + more) > allowed * (double)store->most_pairs;
}

/* It serves for vectors too, whose hits have the same size and begin with the row. */
static bool store_hits(void *user, uint64_t query, const bitmill_hit *found, size_t count) {
    struct pair_store *store = user;
    const bitmill_search_args *args = &store->request->args;
    const any_hit *hits = (const any_hit *)found;
    size_t copies = args->unique_pairs || args->earlier ? 1 : 2;
    store->queries++;
    store->has_given_up = has_too_many(store, copies * count);
    if (store->has_given_up || !make_room(store, copies * count))
        return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t row = hits[i].row, lower = row < query ? row : query,
                 higher = row < query ? query : row;
        if (!args->earlier)
            add_pair(store, lower, hits[i], higher);
        if (!args->unique_pairs)
            add_pair(store, higher, hits[i], lower);
    }
    return true;
}

struct request request_for_store(struct pair_store *store) {
    struct request own =
        store->request->args.k ? *store->request : request_by_position(store->request);
    own.args.unique_pairs = false;
    own.args.counts = NULL;
    own.args.on_float_hits = NULL;
    own.args.on_hits = store_hits;
    own.args.user = store;
    return own;
}

void pair_store_close(struct pair_store *store) {
    free(store->pairs);
}

/* ---- Sorting them into lists ---- */

#define PAIRS_PER_POLL (256 * KIB)

struct lists {
    const struct metric *metric;
    size_t *starts; /* of each row number's list, and then their end */
    any_hit *hits;
};

/* A counting sort by query. Filling a list from its end moves its entry in `starts` to its start.
 */
static void group_by_query(struct job *job, const struct pair_store *store,
                           const struct lists *lists) {
    for (size_t i = 0; i < store->count && (i % PAIRS_PER_POLL || job_poll(job)); i++)
        lists->starts[store->pairs[i].query]++;
    for (size_t row = 0; row < store->request->facts->next_row; row++)
        lists->starts[row + 1] += lists->starts[row];
    for (size_t i = job_ok(job) ? store->count : 0;
         i-- > 0 && (i % PAIRS_PER_POLL || job_poll(job));)
        lists->hits[--lists->starts[store->pairs[i].query]] = store->pairs[i].hit;
}

/* Shell's sort, since most lists are very short, and qsort's comparison cannot be told the metric.
 */
static void sort_hits(const struct metric *metric, any_hit *hits, size_t count) {
    for (size_t gap = count; gap > 1;) {
        gap = gap / 3 + 1;
        for (size_t i = gap; i < count; i++) {
            any_hit hit = hits[i];
            size_t at = i;
            for (; at >= gap && is_better_hit(metric, &hit, &hits[at - gap]); at -= gap)
                hits[at] = hits[at - gap];
            hits[at] = hit;
        }
    }
}

static void sort_some_lists(void *user, size_t first, size_t end) {
    const struct lists *lists = user;
    for (size_t row = first; row < end; row++)
        sort_hits(lists->metric, lists->hits + lists->starts[row],
                  lists->starts[row + 1] - lists->starts[row]);
}

/* A pair that both of its rows found has the same score both times, so its copies are adjacent. */
static struct hit_list list_without_repeats(const struct lists *lists, size_t row) {
    struct hit_list list = {.hits = lists->hits + lists->starts[row]};
    for (size_t at = lists->starts[row]; at < lists->starts[row + 1]; at++)
        if (list.count == 0 || lists->hits[at].row != list.hits[list.count - 1].row)
            list.hits[list.count++] = lists->hits[at];
    return list;
}

static void sort_lists(struct job *job, const struct lists *lists, size_t rows) {
    const size_t lists_per_thread = 256;
    for (size_t first = 0, end = 0; first < rows && job_poll(job); first = end) {
        while (end < rows && lists->starts[end] - lists->starts[first] < PAIRS_PER_POLL)
            end++;
        struct lists some = {lists->metric, lists->starts + first, lists->hits};
        parallel_for(end - first, lists_per_thread, sort_some_lists, &some);
    }
}

void write_stored_pairs(struct job *job, const struct pair_store *store,
                        struct result_handler *handler) {
    const struct request *request = store->request;
    const bitmill_index *index = request->args.index;
    size_t rows = request->facts->next_row;
    struct lists lists = {.metric = request->metric,
                          .starts = allocate(&job->error, rows + 1, sizeof *lists.starts),
                          .hits = allocate(&job->error, store->count, sizeof *lists.hits)};
    if (lists.starts && lists.hits) {
        group_by_query(job, store, &lists);
        sort_lists(job, &lists, rows);
    }
    for (size_t i = 0; i < index->segment_count && lists.starts && lists.hits; i++) {
        const struct segment *segment = &index->segments[i];
        for (size_t ordinal = 0; ordinal < segment->block.count && goes_on(job, handler);
             ordinal++) {
            uint64_t row = number_at(&segment->block, ordinal);
            if (is_live(segment->mask, ordinal))
                report_query(handler, request, row, list_without_repeats(&lists, row));
        }
    }
    free(lists.starts);
    free(lists.hits);
}
