/* Every row's neighbours, for when they are few enough to keep. */
#ifndef CLUSTER_GRAPH_H
#define CLUSTER_GRAPH_H

#include "space.h"

/* In compressed sparse rows: those of `row` are from `starts[row]` to `starts[row + 1]`. */
struct graph {
    size_t *starts;
    row_number *neighbours;
};

/* The most pairs of neighbours that are worth listing. */
size_t most_pairs(const struct space *space);

/* What a sample of the live rows foretells. */
struct forecast {
    bool is_sparse;      /* all pairs of neighbours are worth listing */
    double centre_share; /* of the rows, which sphere exclusion makes centres */
};

struct forecast sample_neighbours(struct space *space, const row_number *live);

/* False if the job failed, or if the pairs prove too many. There is then nothing to free. */
bool list_graph(struct space *space, struct graph *graph);
void graph_free(struct graph *graph);

static inline size_t degree_in(const struct graph *graph, row_number row) {
    return graph->starts[row + 1] - graph->starts[row];
}

#endif
