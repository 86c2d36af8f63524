#include "graph.h"

#include "parallel.h"

#include <stdlib.h>

enum {
    SAMPLE_ROWS = 64,

    /* If more than one pair in this many are neighbours, the first few centres take most rows.
     * Finding only their neighbours is then faster than listing all pairs. */
    PAIRS_PER_DENSE_EDGE = 16,

    /* A pair takes 12 bytes while the graph is built. These limits allow 200 MB, or 400 bytes for
     * each row if that is more. */
    PAIRS_IN_ANY_CASE = 1 << 24,
    PAIRS_PER_ROW = 32,

    /* Threads divide the rows into bands. Each band costs a pass over all pairs, so they are few.
     */
    BANDS = 12,
    LEAST_BAND_ROWS = 512
};

size_t most_pairs(const struct space *space) {
    size_t rows = space->info.rows;
    size_t affordable = larger(PAIRS_IN_ANY_CASE, PAIRS_PER_ROW * rows);
    return smaller(affordable, rows * rows / 2 / PAIRS_PER_DENSE_EDGE);
}

struct density estimate_density(struct space *space, const row_number *live) {
    size_t rows = space->info.rows, count = smaller(SAMPLE_ROWS, rows);
    row_number sample[SAMPLE_ROWS];
    uint64_t degrees[SAMPLE_ROWS] = {0};
    for (size_t i = 0; i < count; i++)
        sample[i] = live[i * rows / count];

    bitmill_search_args args = space->criteria;
    args.counts = degrees;
    struct phase outer = job_enter_phase(space->job, 0, 0, 1);
    search_from_rows(space, args, sample, count, NO_HANDLER);
    job_leave_phase(space->job, outer);

    /* These degrees count the row itself. A group of n rows that are all alike gets one centre, so
     * a row of degree n counts as 1/n of a centre. */
    struct density density = {0};
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += degrees[i];
        density.centre_fraction += 1 / (double)(larger(degrees[i], 1) * count);
    }
    density.is_sparse = total / larger(count, 1) * rows / 2 <= most_pairs(space);
    return density;
}

/* The upper triangle of the graph: each row's neighbours with higher numbers, in row order. */
struct pairs {
    row_number *higher;
    size_t count, room;
    uint32_t *higher_counts; /* for each row */
    bool are_too_many;
};

static bool keep_pairs(void *user, size_t row, const any_hit *hits, size_t count) {
    struct pairs *pairs = user;
    pairs->are_too_many = count > pairs->room - pairs->count;
    if (pairs->are_too_many)
        return false;
    pairs->higher_counts[row] = (uint32_t)count;
    for (size_t i = 0; i < count; i++)
        pairs->higher[pairs->count++] = (row_number)hits[i].row;
    return true;
}

/* The full graph also lists each pair under its higher row. That is a sparse transposition, whose
 * writes land anywhere. To need no locks, each thread takes a band of rows, reads all pairs in
 * order, and writes only the lists of its own band. */
struct transposition {
    const struct pairs *pairs;
    struct graph *graph;
};

static bool is_in_band(row_number row, size_t first, size_t end) {
    return row - first < end - first;
}

/* Writes the degree of each row of the band to `starts`. */
static void count_band(void *user, size_t first, size_t end) {
    const struct transposition *task = user;
    const row_number *higher = task->pairs->higher;
    size_t *degrees = task->graph->starts, count = task->pairs->count;
    for (size_t row = first; row < end; row++)
        degrees[row] = task->pairs->higher_counts[row];
    for (size_t i = 0; i < count; i++)
        if (is_in_band(higher[i], first, end))
            degrees[higher[i]]++;
}

/* On entry, `starts` holds the end of each list. Filling a list backwards moves that to its start.
 */
static void fill_band(void *user, size_t first, size_t end) {
    const struct transposition *task = user;
    const row_number *higher = task->pairs->higher;
    row_number *neighbours = task->graph->neighbours;
    size_t *starts = task->graph->starts;
    for (row_number row = 0; row < end; row++) {
        const row_number *last = higher + task->pairs->higher_counts[row];
        for (; higher < last; higher++) {
            if (row >= first)
                neighbours[--starts[row]] = *higher;
            if (is_in_band(*higher, first, end))
                neighbours[--starts[*higher]] = row;
        }
    }
}

static void add_lower_triangle(struct space *space, const struct pairs *pairs,
                               struct graph *graph) {
    size_t rows = space->info.next_row, band = larger(divide_up(rows, BANDS), LEAST_BAND_ROWS);
    graph->starts = allocate(&space->job->error, rows + 1, sizeof *graph->starts);
    graph->neighbours = allocate(&space->job->error, 2 * pairs->count, sizeof *graph->neighbours);
    if (!graph->starts || !graph->neighbours)
        return;
    struct transposition task = {.pairs = pairs, .graph = graph};
    parallel_for(rows, band, count_band, &task);
    for (size_t row = 1; row <= rows; row++)
        graph->starts[row] += graph->starts[row - 1];
    if (job_poll(space->job))
        parallel_for(rows, band, fill_band, &task);
}

bool list_graph(struct space *space, struct graph *graph) {
    bitmill_error *error = &space->job->error;
    size_t rows = space->info.next_row;
    /* Pages that no pair reaches are never touched, and so take no memory. */
    struct pairs pairs = {.higher = allocate(error, most_pairs(space), sizeof(row_number)),
                          .room = most_pairs(space),
                          .higher_counts = allocate(error, rows, sizeof(uint32_t))};
    bitmill_search_args args = space->criteria;
    args.all_pairs = true;
    args.unique_pairs = true;
    space_search(space, args, (struct hit_handler){keep_pairs, &pairs});

    *graph = (struct graph){0};
    if (job_ok(space->job) && !pairs.are_too_many)
        add_lower_triangle(space, &pairs, graph);
    free(pairs.higher);
    free(pairs.higher_counts);
    if (!job_ok(space->job))
        graph_free(graph);
    return graph->starts != NULL;
}

void graph_free(struct graph *graph) {
    free(graph->starts);
    free(graph->neighbours);
    *graph = (struct graph){0};
}
