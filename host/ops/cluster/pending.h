/* A shrinking set of rows, such as those without a cluster, and searches among them.
 *
 * The searches use a filter of the set. Making a filter is costly, so it is not made again for each
 * row that leaves. Such stale rows are still scanned, and their hits are listed and then dropped.
 * The filter is renewed once that has wasted as much time as a new one costs. As in the ski rental
 * problem, this rule takes at most twice the time of the best choice in hindsight. */
#ifndef CLUSTER_PENDING_H
#define CLUSTER_PENDING_H

#include "space.h"

struct pending {
    struct space *space;
    bool *has; /* for each row number */
    size_t count;

    bitmill_filter *filter; /* NULL while it would hold the whole index */
    size_t filter_rows;
    size_t waste; /* the cost (see space.h) of stale rows since the filter was made */

    size_t batch;        /* how many queries the next search may take */
    row_number *scratch; /* room for all rows */
};

/* Starts with these rows. Call pending_close even after a failure. */
bool pending_open(struct pending *pending, struct space *space, const row_number *rows,
                  size_t count);
void pending_close(struct pending *pending);

static inline void pending_remove(struct pending *pending, row_number row) {
    pending->count -= pending->has[row];
    pending->has[row] = false;
}

/* Receives a row's neighbours among the rows that are pending at that moment. It may remove any
 * rows from the set, and returns false to end the search. */
typedef bool neighbour_handler(void *user, row_number row, const row_number *neighbours,
                               size_t count);

/* Searches for the pending neighbours of the first `batch` of `rows`, or fewer. Returns how many
 * rows the handler was called for, which is at least one unless the job failed. */
size_t find_pending_neighbours(struct pending *pending, const row_number *rows, size_t count,
                               neighbour_handler *handle, void *user);

#endif
