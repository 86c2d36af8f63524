/* Butina's method: sphere exclusion, from the rows with the most neighbours on.
 *
 * Where pairs of neighbours are few, one search lists them all and the host does the rest. Where
 * they are many, a search only counts them, and later ones list just what the centres need. */
#include "clustering.h"

#include <stdlib.h>

enum {
    /* Of the progress, the hundredths that the search over all pairs stands for. */
    LISTING_PERCENT = 90,
    COUNTING_PERCENT = 60
};

/* By falling degree, ties to the higher row: a counting sort. */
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

struct reach {
    row_number row;
    size_t others;
};

static bool count_others(void *user, size_t query, const any_hit *hits, size_t count) {
    struct reach *reach = user;
    (void)query;
    for (size_t i = 0; i < count; i++)
        reach->others += hits[i].row != reach->row;
    return true;
}

/* A cutoff that is far too wide needs no counting: if the highest row is a neighbour of all others,
 * none can come before it, and it leaves none free. */
static bool highest_row_takes_all(struct clustering *clustering) {
    struct space *space = clustering->space;
    size_t rows = space->info.rows;
    struct reach reach = {.row = clustering->live[rows - 1]};
    struct share outer = job_enter_share(space->job, 0, 0, 1);
    search_from_rows(space, space->criteria, &reach.row, 1,
                     (struct hit_handler){count_others, &reach});
    job_leave_share(space->job, outer);
    if (reach.others < rows - 1)
        return false;
    form_cluster(clustering, reach.row, clustering->live, rows);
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
    bool is_sparse = sample_neighbours(space, clustering->live).is_sparse;
    if (!is_sparse && highest_row_takes_all(clustering))
        return;
    uint64_t *degrees = allocate(&job->error, space->info.next_row, sizeof *degrees);
    if (!degrees)
        return;

    struct graph graph = {0};
    size_t percent = is_sparse ? LISTING_PERCENT : COUNTING_PERCENT;
    struct share outer = job_enter_share(job, 0, percent, 100);
    find_degrees(space, is_sparse, degrees, &graph);
    job_leave_share(job, outer);

    outer = job_enter_share(job, percent, 100 - percent, 100);
    if (job_ok(job) && reorder)
        cluster_by_free_neighbours(clustering, degrees, &graph);
    else if (job_ok(job))
        cluster_by_degree(clustering, degrees, &graph);
    job_leave_share(job, outer);
    graph_free(&graph);
    free(degrees);
}
