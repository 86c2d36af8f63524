#include "pending.h"

#include <stdlib.h>

bool pending_open(struct pending *pending, struct space *space, const row_number *rows,
                  size_t count) {
    bitmill_error *error = &space->job->error;
    *pending = (struct pending){.space = space,
                                .has = allocate(error, space->info.next_row, sizeof(bool)),
                                .count = count,
                                .filter_rows = space->info.rows,
                                .batch = 1,
                                .scratch = allocate(error, count, sizeof(row_number))};
    for (size_t i = 0; pending->has && i < count; i++)
        pending->has[rows[i]] = true;
    return job_ok(space->job);
}

void pending_close(struct pending *pending) {
    bitmill_filter_destroy(pending->filter);
    free(pending->has);
    free(pending->scratch);
}

static void renew_filter(struct pending *pending) {
    size_t count = 0;
    for (row_number row = 0; count < pending->count; row++)
        if (pending->has[row])
            pending->scratch[count++] = row;
    bitmill_filter_destroy(pending->filter);
    pending->filter = filter_of_rows(pending->space, pending->scratch, count);
    pending->filter_rows = count;
    pending->waste = 0;
}

struct lookup {
    struct pending *pending;
    const row_number *rows;
    neighbour_handler *handle;
    void *user;
    size_t answered;
    size_t stale_hits, most_stale_hits;
};

static bool drop_stale_hits(void *user, size_t query, const any_hit *hits, size_t count) {
    struct lookup *lookup = user;
    struct pending *pending = lookup->pending;
    row_number row = lookup->rows[query];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (pending->has[hits[i].row] && hits[i].row != row)
            pending->scratch[kept++] = (row_number)hits[i].row;
    lookup->stale_hits += count - kept;
    lookup->answered++;
    return lookup->handle(lookup->user, row, pending->scratch, kept) &&
           lookup->stale_hits <= lookup->most_stale_hits;
}

size_t find_pending_neighbours(struct pending *pending, const row_number *rows, size_t count,
                               neighbour_handler *handle, void *user) {
    struct space *space = pending->space;
    count = smaller(count, pending->batch);
    pending->waste += count * (pending->filter_rows - pending->count);
    if (pending->waste >= filter_cost(space, pending->count))
        renew_filter(pending);

    struct lookup lookup = {.pending = pending,
                            .rows = rows,
                            .handle = handle,
                            .user = user,
                            .most_stale_hits =
                                filter_cost(space, pending->count) / hit_cost(space)};
    bitmill_search_args args = space->criteria;
    args.filter = pending->filter;
    search_from_rows(space, args, rows, count, (struct hit_handler){drop_stale_hits, &lookup});
    pending->waste += lookup.stale_hits * hit_cost(space);

    /* A search lists the hits of its whole batch before the handler can remove a row. So a large
     * batch can list many stale hits, and the size doubles only while those are few. */
    if (lookup.answered < count)
        pending->batch = divide_up(lookup.answered, 2);
    else if (2 * lookup.stale_hits <= lookup.most_stale_hits)
        pending->batch = smaller(larger(pending->batch, 2 * count), most_batch_rows(space));
    return lookup.answered;
}
