/* A case of clustering or of picking. */
#ifndef CLUSTER_CASE_H
#define CLUSTER_CASE_H

#include "search/search_case.h"

#include <bitmill/cluster.h>

/* It begins with a search over all pairs, whose rows, history and criteria it takes. */
struct cluster_case {
    struct search_case search;
    bitmill_cluster_args clustering; /* the method, and the suite fills in the rest */
    bitmill_pick_args picking;       /* the counts, which shrink to the live rows */
};

struct case_request;
void list_cluster_cases(const struct case_request *request);
void list_pick_cases(const struct case_request *request);

#endif
