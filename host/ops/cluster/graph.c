#include "graph.h"

#include <stdlib.h>

enum {
    SAMPLE_ROWS = 64,

    /* Where more than one pair in this many is of neighbours, the first few centres take most rows,
     * and finding their neighbours alone is faster. */
    DENSE_SHARE = 16,

    /* A pair takes 12 bytes while the graph is built: so 200 MB, or 400 bytes for a row. */
    PAIRS_IN_ANY_CASE = 1 << 24,
    PAIRS_PER_ROW = 32
};

static size_t most_pairs(const struct space *space) {
    size_t rows = space->info.rows;
    size_t affordable = larger(PAIRS_IN_ANY_CASE, PAIRS_PER_ROW * rows);
    return smaller(affordable, rows * rows / 2 / DENSE_SHARE);
}

bool looks_sparse(struct space *space, const row_number *live) {
    size_t rows = space->info.rows, count = smaller(SAMPLE_ROWS, rows);
    row_number sample[SAMPLE_ROWS];
    uint64_t degrees[SAMPLE_ROWS] = {0};
    for (size_t i = 0; i < count; i++)
        sample[i] = live[i * rows / count];

    bitmill_search_args args = space->criteria;
    args.counts = degrees;
    struct share outer = job_enter_share(space->job, 0, 0, 1);
    search_from_rows(space, args, sample, count, (struct listener){0});
    job_leave_share(space->job, outer);

    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += degrees[i];
    return job_ok(space->job) && total / larger(count, 1) * rows / 2 <= most_pairs(space);
}

/* Each pair once: the higher neighbours of one row after another. */
struct pairs {
    row_number *higher;
    size_t count, room;
    uint32_t *higher_counts, *lower_counts; /* for each row */
    bool are_too_many;
};

static bool keep_pairs(void *user, size_t row, const any_hit *hits, size_t count) {
    struct pairs *pairs = user;
    pairs->are_too_many = count > pairs->room - pairs->count;
    if (pairs->are_too_many)
        return false;
    pairs->higher_counts[row] = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        pairs->higher[pairs->count++] = (row_number)hits[i].row;
        pairs->lower_counts[hits[i].row]++;
    }
    return true;
}

/* A row's list is its lower neighbours, filled from the back, and then its higher ones. */
static void enter_both_ways(struct space *space, const struct pairs *pairs, struct graph *graph) {
    size_t rows = space->info.next_row;
    graph->starts = allocate(&space->job->error, rows + 1, sizeof *graph->starts);
    graph->neighbours = allocate(&space->job->error, 2 * pairs->count, sizeof *graph->neighbours);
    if (!graph->starts || !graph->neighbours)
        return;
    size_t end = 0;
    for (size_t row = 0; row < rows; row++) {
        graph->starts[row] = end + pairs->lower_counts[row];
        end = graph->starts[row] + pairs->higher_counts[row];
    }
    graph->starts[rows] = end;

    const row_number *higher = pairs->higher;
    for (row_number row = 0; row < rows && job_poll(space->job); row++) {
        row_number *own = graph->neighbours + graph->starts[row] + pairs->lower_counts[row];
        for (size_t i = 0; i < pairs->higher_counts[row]; i++, higher++) {
            own[i] = *higher;
            graph->neighbours[--graph->starts[*higher]] = row;
        }
    }
}

bool list_graph(struct space *space, struct graph *graph) {
    bitmill_error *error = &space->job->error;
    size_t rows = space->info.next_row;
    /* Pages that no pair reaches are never touched, and so take no memory. */
    struct pairs pairs = {.higher = allocate(error, most_pairs(space), sizeof(row_number)),
                          .room = most_pairs(space),
                          .higher_counts = allocate(error, rows, sizeof(uint32_t)),
                          .lower_counts = allocate(error, rows, sizeof(uint32_t))};
    bitmill_search_args args = space->criteria;
    args.all_pairs = true;
    args.unique_pairs = true;
    space_search(space, args, (struct listener){keep_pairs, &pairs});

    *graph = (struct graph){0};
    if (job_ok(space->job) && !pairs.are_too_many)
        enter_both_ways(space, &pairs, graph);
    free(pairs.higher);
    free(pairs.higher_counts);
    free(pairs.lower_counts);
    if (!job_ok(space->job))
        graph_free(graph);
    return graph->starts != NULL;
}

void graph_free(struct graph *graph) {
    free(graph->starts);
    free(graph->neighbours);
    *graph = (struct graph){0};
}
