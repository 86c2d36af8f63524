/* A case of clustering or of picking. */
#ifndef CLUSTER_CASE_H
#define CLUSTER_CASE_H

#include "search/search_case.h"

#include <bitmill/cluster.h>

/* The first member is an all-pairs search, which supplies the rows, history and criteria. */
struct cluster_case {
    struct search_case search;
    bitmill_cluster_args clustering; /* a case sets the method, and the suite fills in the rest */
    bitmill_pick_args picking;       /* a case sets the counts, which are capped at the live rows */
};

struct case_request;
void list_cluster_cases(const struct case_request *request);
void list_pick_cases(const struct case_request *request);

#endif
