/* A clustering as it forms, and the methods that form it. */
#ifndef CLUSTER_CLUSTERING_H
#define CLUSTER_CLUSTERING_H

#include "graph.h"

#define NO_CLUSTER (-1)

struct clustering {
    struct space *space;
    const row_number *live; /* all rows, rising */
    int64_t *labels;        /* for each row number */
    uint64_t *centres;      /* or NULL */
    size_t count;
};

static inline bool is_free(const struct clustering *clustering, row_number row) {
    return clustering->labels[row] == NO_CLUSTER;
}

/* Begins the next cluster, and puts the free ones of these rows into it. */
static inline void form_cluster(struct clustering *clustering, row_number centre,
                                const row_number *rows, size_t count) {
    int64_t label = (int64_t)clustering->count++;
    if (clustering->centres)
        clustering->centres[label] = centre;
    clustering->labels[centre] = label;
    for (size_t i = 0; i < count; i++)
        if (is_free(clustering, rows[i]))
            clustering->labels[rows[i]] = label;
}

/* Goes through `order`, which holds free rows, and makes each that is still free a centre. Other
 * free rows must not be neighbours of these. */
void exclude_spheres(struct clustering *clustering, const row_number *order, size_t count);

void cluster_by_leaders(struct clustering *clustering);

void cluster_by_butina(struct clustering *clustering, bool reorder);

/* Butina's second half with reordering, given each row's number of neighbours. The graph has no
 * `starts` if it was too large to keep. The contents of both are used up. */
void cluster_by_free_neighbours(struct clustering *clustering, uint64_t *degrees,
                                const struct graph *graph);

void cluster_by_components(struct clustering *clustering);

#endif
