/* The references for clustering and picking, which follow the definitions one row at a time. If
 * that would exceed the comparison's budget, they check necessary conditions on a sample of
 * rows. */
#ifndef CLUSTER_REFERENCES_H
#define CLUSTER_REFERENCES_H

#include "search/brute_force.h"

/* `args` must have all three outputs. A mismatch's index is a row number or a label. */
void compare_clusters(const struct searched_rows *searched, uint64_t next_row,
                      const bitmill_cluster_args *args, struct comparison *comparison);

/* A mismatch's index is the position in the list of picks. */
void compare_picks(const struct searched_rows *searched, const bitmill_pick_args *args,
                   struct comparison *comparison);

#endif
