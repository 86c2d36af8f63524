/* The state of a clustering in progress, and the methods. A row is free until it has a cluster. */
#ifndef CLUSTER_CLUSTERING_H
#define CLUSTER_CLUSTERING_H

#include "graph.h"

#define NO_CLUSTER (-1)

struct clustering {
    struct space *space;
    const row_number *live; /* the rows that were not removed, sorted */
    int64_t *labels;        /* for each row number */
    uint64_t *centres;      /* for each cluster; NULL if the caller does not want them */
    size_t count;
};

static inline bool is_free(const struct clustering *clustering, row_number row) {
    return clustering->labels[row] == NO_CLUSTER;
}

/* Forms the next cluster from the centre and those of `rows` that are still free. */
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

/* Sphere exclusion. Goes through `order`, and makes each row that is still free a centre, which
 * takes its free neighbours. All of `order` must be free on entry, and no other free row may be a
 * neighbour of those. */
void exclude_spheres(struct clustering *clustering, const row_number *order, size_t count);

void cluster_by_leaders(struct clustering *clustering);

void cluster_by_butina(struct clustering *clustering, bool reorder);

void cluster_by_components(struct clustering *clustering);

#endif
