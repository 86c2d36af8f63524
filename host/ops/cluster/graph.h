/* Every row's neighbours, for when they are few enough to keep. */
#ifndef CLUSTER_GRAPH_H
#define CLUSTER_GRAPH_H

#include "space.h"

/* In compressed sparse rows: those of `row` are from `starts[row]` to `starts[row + 1]`. */
struct graph {
    size_t *starts;
    row_number *neighbours;
};

/* Whether listing all pairs of neighbours looks affordable, by a sample of the live rows. */
bool looks_sparse(struct space *space, const row_number *live);

/* False if the job failed, or if the pairs prove too many. There is then nothing to free. */
bool list_graph(struct space *space, struct graph *graph);
void graph_free(struct graph *graph);

static inline size_t degree_in(const struct graph *graph, row_number row) {
    return graph->starts[row + 1] - graph->starts[row];
}

#endif
