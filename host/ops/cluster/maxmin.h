/* MaxMin picking. */
#ifndef CLUSTER_MAXMIN_H
#define CLUSTER_MAXMIN_H

#include "space.h"

/* Fills `picks`, which start with the rows of `first`. Those are live and differ, and there are
 * from 1 to `count` of them. */
void pick_by_maxmin(struct space *space, const row_number *live, const row_number *first,
                    size_t first_count, any_hit *picks, size_t count);

#endif
