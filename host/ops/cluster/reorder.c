/* Butina's method with reordering, as a lazy greedy algorithm.
 *
 * A row's count of free neighbours only falls, so an old count is an upper bound. A heap holds the
 * rows by their bounds. The top row is counted afresh from its list of neighbours: if its bound was
 * right, no row can beat it, and it is the next centre. Otherwise it sinks.
 *
 * Without a graph, lists are fetched for the rows at the top, a few at a time. In a dense graph one
 * cluster can spoil every bound, so once the lists have cost as much as it would to count all rows
 * again on the device, that is done. */
#include "clustering.h"
#include "heap.h"
#include "pending.h"

#include <stdlib.h>

struct neighbour_list {
    row_number *rows; /* NULL if they are not known */
    size_t count;
};

struct reordering {
    struct clustering *clustering;
    struct heap heap;
    struct neighbour_list *lists; /* for each row number */

    /* The rest is for when there is no graph. */
    struct pending free;
    row_number *fetched; /* the rows that have lists */
    size_t fetched_count;
    row_number *store; /* what the lists point to */
    size_t stored, store_room;

    /* At the last count of all rows: those that were free, and their free neighbours. */
    row_number *counted;
    size_t counted_rows;
    uint64_t *degrees;
    size_t cost_since_count;
};

/* The higher bound comes first, and then the higher row. */
static uint64_t key_of(size_t bound, row_number row) {
    return (uint64_t)bound << 32 | row;
}

static row_number row_of(uint64_t key) {
    return (row_number)key;
}

static size_t bound_of(uint64_t key) {
    return key >> 32;
}

static void rank_rows(struct heap *heap, const row_number *rows, size_t count,
                      const uint64_t *degrees) {
    for (size_t i = 0; i < count; i++)
        heap->keys[i] = key_of(degrees[rows[i]], rows[i]);
    heap_arrange(heap, count);
}

static void drop_taken_rows(const struct clustering *clustering, struct neighbour_list *list) {
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (is_free(clustering, list->rows[i]))
            list->rows[kept++] = list->rows[i];
    list->count = kept;
}

static void take_cluster(struct reordering *state, row_number centre) {
    const struct neighbour_list *list = &state->lists[centre];
    form_cluster(state->clustering, centre, list->rows, list->count);
    if (!state->free.has)
        return;
    pending_remove(&state->free, centre);
    for (size_t i = 0; i < list->count; i++)
        pending_remove(&state->free, list->rows[i]);
}

/* Forms clusters until all rows have one, or the top row's neighbours are not known. */
static void cluster_from_lists(struct reordering *state) {
    struct heap *heap = &state->heap;
    while (heap->count > 0 && job_poll(state->clustering->space->job)) {
        row_number row = row_of(heap->keys[0]);
        size_t bound = bound_of(heap->keys[0]);
        struct neighbour_list *list = &state->lists[row];
        if (!is_free(state->clustering, row)) {
            heap_pop(heap);
            continue;
        }
        if (bound > 0 && !list->rows)
            return;
        drop_taken_rows(state->clustering, list);
        if (list->count < bound)
            heap_replace_top(heap, key_of(list->count, row));
        else
            take_cluster(state, row);
    }
}

static bool keep_list(void *user, row_number row, const row_number *neighbours, size_t count) {
    struct reordering *state = user;
    state->lists[row] = (struct neighbour_list){state->store + state->stored, count};
    for (size_t i = 0; i < count; i++)
        state->store[state->stored++] = neighbours[i];
    return true;
}

/* Forgets the lists so far, and finds those of as many top rows as the store must hold. */
static void fetch_lists(struct reordering *state) {
    const struct space *space = state->clustering->space;
    struct heap *heap = &state->heap;
    for (size_t i = 0; i < state->fetched_count; i++)
        state->lists[state->fetched[i]] = (struct neighbour_list){0};
    state->fetched_count = state->stored = 0;

    /* Keys that are popped go behind the heap, from where they are pushed again. */
    size_t end = heap->count, behind = end, promised = 0;
    while (heap->count > 0 && state->fetched_count < most_batch_rows(space)) {
        uint64_t key = heap->keys[0];
        bool is_wanted = is_free(state->clustering, row_of(key));
        promised += is_wanted ? bound_of(key) : 0;
        if (promised > state->store_room || bound_of(key) == 0)
            break;
        heap_pop(heap);
        if (is_wanted) {
            heap->keys[--behind] = key;
            state->fetched[state->fetched_count++] = row_of(key);
        }
    }
    while (behind < end)
        heap_push(heap, heap->keys[behind++]);

    for (size_t done = 0; done < state->fetched_count && job_ok(space->job);)
        done += find_pending_neighbours(&state->free, state->fetched + done,
                                        state->fetched_count - done, keep_list, state);
    state->cost_since_count += state->fetched_count * state->free.filter_rows +
                               (state->stored + HITS_PER_CALL) * hit_cost(space);
}

static size_t recount_cost(const struct reordering *state) {
    const struct space *space = state->clustering->space;
    size_t taken = state->counted_rows - state->free.count;
    /* A query costs a few rows of a filter, beyond its scan. */
    return space->info.rows * taken + 4 * filter_cost(space, space->info.rows);
}

/* Takes from each degree the neighbours that have joined a cluster since the last count. */
static void recount(struct reordering *state) {
    struct space *space = state->clustering->space;
    uint64_t *lost = allocate(&space->job->error, space->info.next_row, sizeof *lost);
    row_number *taken = state->free.scratch;
    size_t taken_count = 0, free_count = 0;
    for (size_t i = 0; i < state->counted_rows; i++) {
        row_number row = state->counted[i];
        if (is_free(state->clustering, row))
            state->counted[free_count++] = row;
        else
            taken[taken_count++] = row;
    }
    state->counted_rows = free_count;
    state->cost_since_count = 0;

    bitmill_filter *filter = filter_of_rows(space, taken, taken_count);
    bitmill_search_args args = space->criteria;
    args.all_pairs = true;
    args.filter = filter;
    args.counts = lost;
    space_search(space, args, NO_HANDLER);
    for (size_t i = 0; lost && i < free_count; i++)
        state->degrees[state->counted[i]] -= lost[state->counted[i]];
    rank_rows(&state->heap, state->counted, free_count, state->degrees);
    bitmill_filter_destroy(filter);
    free(lost);
}

static void cluster_without_graph(struct reordering *state) {
    struct space *space = state->clustering->space;
    struct job *job = space->job;
    size_t rows = space->info.rows;
    state->fetched = allocate(&job->error, most_batch_rows(space), sizeof *state->fetched);
    state->store_room = HITS_PER_ROW * rows;
    state->store = allocate(&job->error, state->store_room, sizeof *state->store);
    state->counted = list_live_rows(space);
    state->counted_rows = rows;

    pending_open(&state->free, space, state->clustering->live, rows);
    while (state->free.count > 0 && job_ok(job)) {
        struct share outer = job_enter_share(job, rows - state->free.count, 0, rows);
        if (state->cost_since_count >= recount_cost(state))
            recount(state);
        fetch_lists(state);
        cluster_from_lists(state);
        job_leave_share(job, outer);
    }
    pending_close(&state->free);
    free(state->fetched);
    free(state->store);
    free(state->counted);
}

void cluster_by_free_neighbours(struct clustering *clustering, uint64_t *degrees,
                                const struct graph *graph) {
    const struct space *space = clustering->space;
    bitmill_error *error = &space->job->error;
    struct reordering state = {
        .clustering = clustering,
        .heap.keys = allocate(error, space->info.rows, sizeof(uint64_t)),
        .lists = allocate(error, space->info.next_row, sizeof(struct neighbour_list)),
        .degrees = degrees};
    if (state.heap.keys && state.lists) {
        rank_rows(&state.heap, clustering->live, space->info.rows, degrees);
        for (row_number row = 0; graph->starts && row < space->info.next_row; row++)
            state.lists[row] =
                (struct neighbour_list){graph->neighbours + graph->starts[row], degrees[row]};
        if (graph->starts)
            cluster_from_lists(&state);
        else
            cluster_without_graph(&state);
    }
    free(state.heap.keys);
    free(state.lists);
}
