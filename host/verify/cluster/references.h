/* The references of clustering and picking, which follow the definitions one row at a time. Where
 * the comparison's budget does not reach that far, they test what must hold of a sample of rows. */
#ifndef CLUSTER_REFERENCES_H
#define CLUSTER_REFERENCES_H

#include "search/brute_force.h"

/* `args` has all three results. A mismatch has the row, or else the cluster, as its index. */
void compare_clusters(const struct searched_rows *searched, uint64_t next_row,
                      const bitmill_cluster_args *args, struct comparison *comparison);

/* A mismatch has the place among the picks as its index. */
void compare_picks(const struct searched_rows *searched, const bitmill_pick_args *args,
                   struct comparison *comparison);

#endif
