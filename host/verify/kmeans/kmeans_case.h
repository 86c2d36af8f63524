/* A case of k-means. */
#ifndef KMEANS_CASE_H
#define KMEANS_CASE_H

#include "search/search_case.h"

#include <bitmill/kmeans.h>

/* It begins with a search over all pairs, whose rows and history it takes. */
struct kmeans_case {
    struct search_case search;
    bitmill_kmeans_args args; /* k, the iterations and the start; the suite fills in the rest */

    /* Starts from given centres. Every other one repeats the one before, and is so left empty. */
    bool repeats_centres;
};

#endif
