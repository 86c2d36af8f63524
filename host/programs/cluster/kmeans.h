/* `bitmill cluster --method kmeans`. These functions exit on bad input. */
#ifndef CLUSTER_KMEANS_H
#define CLUSTER_KMEANS_H

#include "options.h"

#define KMEANS_OPTIONS OPTION_K, OPTION_ITERATIONS, OPTION_SEED, OPTION_INIT, OPTION_CENTRES

enum {
    DEFAULT_ITERATIONS = 25
};

/* Whether --method is kmeans. For any other method, the options of k-means are errors. */
bool wants_kmeans(const struct options *options);

void cluster_by_kmeans(const struct options *options);

#endif
