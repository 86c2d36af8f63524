/* A case of k-means. */
#ifndef KMEANS_CASE_H
#define KMEANS_CASE_H

#include "search/search_case.h"

#include <bitmill/kmeans.h>

/* The first member is an all-pairs search, which supplies the rows and history. */
struct kmeans_case {
    struct search_case search;
    bitmill_kmeans_args args; /* k, the iterations and the start; the suite fills in the rest */

    /* Starts from given centres, each of which appears twice, so that half the clusters start
     * empty. */
    bool repeats_centres;
};

#endif
