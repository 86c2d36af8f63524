/* A set of rows that only shrinks, and searches among them.
 *
 * The searches use a filter, which is not made again for each row that leaves. Such stale rows are
 * scanned, and their hits listed and dropped, until that has wasted as much as a new filter costs.
 * As in the ski rental problem, this takes at most twice the time of the best choice. */
#ifndef CLUSTER_PENDING_H
#define CLUSTER_PENDING_H

#include "space.h"

struct pending {
    struct space *space;
    bool *has; /* for each row number */
    size_t count;

    bitmill_filter *filter; /* NULL while it would hold the whole index */
    size_t filter_rows;
    size_t waste; /* since the filter was made, as space.h counts */

    size_t batch;        /* how many queries the next search may take */
    row_number *scratch; /* room for all rows */
};

/* Close it even after a failure. */
bool pending_open(struct pending *pending, struct space *space, const row_number *rows,
                  size_t count);
void pending_close(struct pending *pending);

static inline void pending_remove(struct pending *pending, row_number row) {
    pending->count -= pending->has[row];
    pending->has[row] = false;
}

/* Hears a row's neighbours among those that are pending at that moment, and may remove any. */
typedef bool neighbour_listener(void *user, row_number row, const row_number *neighbours,
                                size_t count);

/* Tells the listener of as many of `rows`, from the first on, as suit one search, or until it
 * returns false. Returns how many: at least one, unless the job failed. */
size_t find_pending_neighbours(struct pending *pending, const row_number *rows, size_t count,
                               neighbour_listener *hear, void *user);

#endif
