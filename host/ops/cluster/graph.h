/* The graph of neighbours, for data where its edges are few enough to keep in memory. */
#ifndef CLUSTER_GRAPH_H
#define CLUSTER_GRAPH_H

#include "space.h"

/* In compressed sparse row (CSR) form: a row's neighbours are from `starts[row]` up to
 * `starts[row + 1]`. */
struct graph {
    size_t *starts;
    row_number *neighbours;
};

/* The most pairs of neighbours that are worth listing. */
size_t most_pairs(const struct space *space);

/* How dense the graph is, as estimated from the degrees of a sample of rows. */
struct density {
    bool is_sparse;         /* all pairs of neighbours are worth listing */
    double centre_fraction; /* of the rows that sphere exclusion would make centres */
};

struct density estimate_density(struct space *space, const row_number *live);

/* Builds the graph by a search for all pairs. Returns false, with nothing to free, if the job
 * failed or there are more than most_pairs. */
bool list_graph(struct space *space, struct graph *graph);
void graph_free(struct graph *graph);

static inline size_t degree_in(const struct graph *graph, row_number row) {
    return graph->starts[row + 1] - graph->starts[row];
}

#endif
