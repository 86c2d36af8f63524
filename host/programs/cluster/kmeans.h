/* `bitmill cluster --method kmeans`. Whatever does not fit ends the program. */
#ifndef CLUSTER_KMEANS_H
#define CLUSTER_KMEANS_H

#include "options.h"

#define KMEANS_OPTIONS OPTION_K, OPTION_ITERATIONS, OPTION_SEED, OPTION_INIT, OPTION_CENTRES

enum {
    DEFAULT_ITERATIONS = 25
};

/* Whether --method names it. If not, its options are refused. */
bool wants_kmeans(const struct options *options);

void cluster_by_kmeans(const struct options *options);

#endif
