/* Butina's method, also known as Taylor-Butina clustering: sphere exclusion that starts from the
 * rows with the most neighbours. A row's number of neighbours is its degree.
 *
 * Where pairs of neighbours are few, one search lists them all as a graph, and the host does the
 * rest. Where they are many, the graph would not fit in memory. A search then only counts the
 * degrees, and later searches list the neighbours of the centres alone. */
#include "clustering.h"
#include "pending.h"

#include <stdlib.h>

/* ---- Without reordering: the degrees are counted once ---- */

/* Sorts the live rows by falling degree, with ties to the higher row, by a counting sort. Free the
 * result. */
static row_number *order_by_degree(const struct clustering *clustering, const uint64_t *degrees) {
    bitmill_error *error = &clustering->space->job->error;
    size_t rows = clustering->space->info.rows;
    row_number *order = allocate(error, rows, sizeof *order);
    size_t highest = 0;
    for (size_t i = 0; i < rows; i++)
        highest = larger(highest, degrees[clustering->live[i]]);
    uint32_t *ends = allocate(error, highest + 1, sizeof *ends);
    if (order && ends) {
        for (size_t i = 0; i < rows; i++)
            ends[degrees[clustering->live[i]]]++;
        for (size_t degree = highest; degree-- > 0;)
            ends[degree] += ends[degree + 1];
        for (size_t i = 0; i < rows; i++)
            order[--ends[degrees[clustering->live[i]]]] = clustering->live[i];
    }
    free(ends);
    return order;
}

static void cluster_by_degree(struct clustering *clustering, const uint64_t *degrees,
                              const struct graph *graph) {
    struct job *job = clustering->space->job;
    size_t rows = clustering->space->info.rows;
    row_number *order = order_by_degree(clustering, degrees);
    if (job_ok(job) && !graph->starts) {
        size_t connected = rows;
        while (connected > 0 && degrees[order[connected - 1]] == 0)
            connected--;
        exclude_spheres(clustering, order, connected);
    }
    for (size_t i = 0; i < rows && job_poll(job); i++) {
        row_number row = order[i];
        if (is_free(clustering, row) && graph->starts)
            form_cluster(clustering, row, graph->neighbours + graph->starts[row], degrees[row]);
        else if (is_free(clustering, row))
            form_cluster(clustering, row, NULL, 0);
    }
    free(order);
}

/* ---- A binary heap, with the highest key first ---- */

struct heap {
    uint64_t *keys;
    size_t count;
};

/* Puts the key in place of the one at `place`, and moves it down as far as it belongs. */
static void sift_down(struct heap *heap, size_t place, uint64_t key) {
    uint64_t *keys = heap->keys;
    for (size_t child = 2 * place + 1; child < heap->count; child = 2 * place + 1) {
        child += child + 1 < heap->count && keys[child + 1] > keys[child];
        if (keys[child] <= key)
            break;
        keys[place] = keys[child];
        place = child;
    }
    keys[place] = key;
}

/* Makes a heap of the first `count` keys. */
static void heap_arrange(struct heap *heap, size_t count) {
    heap->count = count;
    for (size_t place = count / 2; place-- > 0;)
        sift_down(heap, place, heap->keys[place]);
}

static void heap_push(struct heap *heap, uint64_t key) {
    size_t place = heap->count++;
    for (; place > 0 && heap->keys[(place - 1) / 2] < key; place = (place - 1) / 2)
        heap->keys[place] = heap->keys[(place - 1) / 2];
    heap->keys[place] = key;
}

static void heap_pop(struct heap *heap) {
    heap->count--;
    sift_down(heap, 0, heap->keys[heap->count]);
}

/* ---- With reordering: only free neighbours count ----
 *
 * This is a lazy greedy algorithm. A row's number of free neighbours only falls, so an outdated
 * count is an upper bound. A heap orders the rows by their bounds. The top row is counted afresh
 * from its list of neighbours. If its bound was exact, no row can beat it, and it is the next
 * centre. Otherwise it sinks into the heap with its new count.
 *
 * Without a graph, searches fetch the lists of the top rows, a few at a time. In dense data one
 * cluster can outdate every bound. So once fetching has cost as much as counting all rows again on
 * the device would, all rows are counted again. */

struct neighbour_list {
    row_number *rows; /* NULL if the neighbours have not been fetched */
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

    /* The rows that were free when all were last counted, and their degrees at that time. */
    row_number *counted;
    size_t counted_rows;
    uint64_t *degrees;
    size_t cost_since_count;
};

/* A heap key, which orders rows by higher bound and then by higher row number. */
static uint64_t key_of(size_t bound, row_number row) {
    return (uint64_t)bound << 32 | row;
}

static row_number row_of(uint64_t key) {
    return (row_number)key;
}

static size_t bound_of(uint64_t key) {
    return key >> 32;
}

static void build_heap(struct heap *heap, const row_number *rows, size_t count,
                       const uint64_t *degrees) {
    for (size_t i = 0; i < count; i++)
        heap->keys[i] = key_of(degrees[rows[i]], rows[i]);
    heap_arrange(heap, count);
}

static void drop_clustered_rows(const struct clustering *clustering, struct neighbour_list *list) {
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
        drop_clustered_rows(state->clustering, list);
        if (list->count < bound)
            sift_down(heap, 0, key_of(list->count, row));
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

/* Drops the lists that were fetched before, and fetches those of the heap's top rows. It takes as
 * many rows as are sure to fit in the store, going by their bounds. */
static void fetch_lists(struct reordering *state) {
    const struct space *space = state->clustering->space;
    struct heap *heap = &state->heap;
    for (size_t i = 0; i < state->fetched_count; i++)
        state->lists[state->fetched[i]] = (struct neighbour_list){0};
    state->fetched_count = state->stored = 0;

    /* Keep the popped keys at the unused end of the array, and push them back afterwards. */
    size_t end = heap->count, behind = end, most_neighbours = 0;
    while (heap->count > 0 && state->fetched_count < most_batch_rows(space)) {
        uint64_t key = heap->keys[0];
        bool is_wanted = is_free(state->clustering, row_of(key));
        most_neighbours += is_wanted ? bound_of(key) : 0;
        if (most_neighbours > state->store_room || bound_of(key) == 0)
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
    /* Besides its scan, a query costs about as much as four rows of a filter. */
    return space->info.rows * taken + 4 * filter_cost(space, space->info.rows);
}

/* Subtracts from each degree the neighbours that have joined a cluster since the last count. */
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
    build_heap(&state->heap, state->counted, free_count, state->degrees);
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
        struct phase outer = job_enter_phase(job, rows - state->free.count, 0, rows);
        if (state->cost_since_count >= recount_cost(state))
            recount(state);
        fetch_lists(state);
        cluster_from_lists(state);
        job_leave_phase(job, outer);
    }
    pending_close(&state->free);
    free(state->fetched);
    free(state->store);
    free(state->counted);
}

/* `degrees` has each row's number of neighbours. The graph has no `starts` if it was too large to
 * keep. The contents of both are overwritten. */
static void cluster_by_free_neighbours(struct clustering *clustering, uint64_t *degrees,
                                       const struct graph *graph) {
    const struct space *space = clustering->space;
    bitmill_error *error = &space->job->error;
    struct reordering state = {
        .clustering = clustering,
        .heap.keys = allocate(error, space->info.rows, sizeof(uint64_t)),
        .lists = allocate(error, space->info.next_row, sizeof(struct neighbour_list)),
        .degrees = degrees};
    if (state.heap.keys && state.lists) {
        build_heap(&state.heap, clustering->live, space->info.rows, degrees);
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

/* ---- Counting the degrees ---- */

enum {
    /* The percentage of the call's progress that the search over all pairs stands for. */
    LISTING_PERCENT = 90,
    COUNTING_PERCENT = 60
};

struct neighbour_count {
    row_number row;
    size_t others;
};

static bool count_others(void *user, size_t query, const any_hit *hits, size_t count) {
    struct neighbour_count *tally = user;
    (void)query;
    for (size_t i = 0; i < count; i++)
        tally->others += hits[i].row != tally->row;
    return true;
}

/* A shortcut for a cutoff that is far too wide. If the highest row is a neighbour of all others, it
 * wins every tie for the highest degree, and its cluster takes every row. Returns whether that
 * happened. */
static bool highest_row_takes_all(struct clustering *clustering) {
    struct space *space = clustering->space;
    size_t rows = space->info.rows;
    struct neighbour_count tally = {.row = clustering->live[rows - 1]};
    struct phase outer = job_enter_phase(space->job, 0, 0, 1);
    search_from_rows(space, space->criteria, &tally.row, 1,
                     (struct hit_handler){count_others, &tally});
    job_leave_phase(space->job, outer);
    if (tally.others < rows - 1)
        return false;
    form_cluster(clustering, tally.row, clustering->live, rows);
    return true;
}

/* Leaves the graph without `starts` if it is too large. */
static void find_degrees(struct space *space, bool is_sparse, uint64_t *degrees,
                         struct graph *graph) {
    if (is_sparse && list_graph(space, graph)) {
        for (row_number row = 0; row < space->info.next_row; row++)
            degrees[row] = degree_in(graph, row);
        return;
    }
    bitmill_search_args args = space->criteria;
    args.all_pairs = true;
    args.counts = degrees;
    space_search(space, args, NO_HANDLER);
}

void cluster_by_butina(struct clustering *clustering, bool reorder) {
    struct space *space = clustering->space;
    struct job *job = space->job;
    bool is_sparse = estimate_density(space, clustering->live).is_sparse;
    if (!is_sparse && highest_row_takes_all(clustering))
        return;
    uint64_t *degrees = allocate(&job->error, space->info.next_row, sizeof *degrees);
    if (!degrees)
        return;

    struct graph graph = {0};
    size_t percent = is_sparse ? LISTING_PERCENT : COUNTING_PERCENT;
    struct phase outer = job_enter_phase(job, 0, percent, 100);
    find_degrees(space, is_sparse, degrees, &graph);
    job_leave_phase(job, outer);

    outer = job_enter_phase(job, percent, 100 - percent, 100);
    if (job_ok(job) && reorder)
        cluster_by_free_neighbours(clustering, degrees, &graph);
    else if (job_ok(job))
        cluster_by_degree(clustering, degrees, &graph);
    job_leave_phase(job, outer);
    graph_free(&graph);
    free(degrees);
}
