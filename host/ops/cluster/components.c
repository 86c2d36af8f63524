/* Connected components, by union-find over pairs of neighbours as searches list them.
 *
 * No pair is kept, but a crowd of rows that are all alike has too many even to list, and few of
 * them tell anything new. So a crowd is flooded: a breadth-first search from it looks only at the
 * rows that it has not reached yet. */
#include "clustering.h"
#include "pending.h"

#include <stdlib.h>

enum {
    /* A flood takes a search for each step outwards, which fewer neighbours would not repay. */
    SMALLEST_CROWD = 256
};

struct components {
    struct space *space;

    /* A forest in which each root is its tree's lowest row, and knows the tree's size. */
    row_number *parents;
    uint32_t *sizes;

    size_t listed_rows; /* the first live ones, whose pairs have all been joined */

    /* The rows that may have pairs among themselves that are still unknown. */
    struct pending open;
    row_number *queue; /* of a flood */
    size_t queued;
};

static row_number root_of(struct components *state, row_number row) {
    row_number *parents = state->parents;
    while (parents[row] != row) {
        parents[row] = parents[parents[row]]; /* path halving */
        row = parents[row];
    }
    return row;
}

static void join(struct components *state, row_number a, row_number b) {
    a = root_of(state, a);
    b = root_of(state, b);
    if (a == b)
        return;
    row_number lower = a < b ? a : b, higher = a < b ? b : a;
    state->parents[higher] = lower;
    state->sizes[lower] += state->sizes[higher];
}

/* Whether listing as many neighbours for each row of its tree would cost more than a flood, which
 * takes about two filters. */
static bool is_in_crowd(struct components *state, row_number row, size_t neighbours) {
    const struct space *space = state->space;
    size_t flood_hits = 2 * filter_cost(space, space->info.rows) / hit_cost(space);
    return neighbours >= SMALLEST_CROWD &&
           neighbours * state->sizes[root_of(state, row)] > flood_hits;
}

static bool join_higher_rows(void *user, size_t query, const any_hit *hits, size_t count) {
    struct components *state = user;
    for (size_t i = 0; i < count; i++)
        join(state, (row_number)query, (row_number)hits[i].row);
    state->listed_rows++;
    return !is_in_crowd(state, (row_number)query, count);
}

static bool spread(void *user, row_number row, const row_number *neighbours, size_t count) {
    struct components *state = user;
    for (size_t i = 0; i < count; i++) {
        join(state, row, neighbours[i]);
        pending_remove(&state->open, neighbours[i]);
        state->queue[state->queued++] = neighbours[i];
    }
    return true;
}

static bool join_open_rows(void *user, row_number row, const row_number *neighbours, size_t count) {
    struct components *state = user;
    pending_remove(&state->open, row);
    for (size_t i = 0; i < count; i++)
        join(state, row, neighbours[i]);
    if (!is_in_crowd(state, row, count))
        return true;
    spread(state, row, neighbours, count);
    return false;
}

/* Takes the open rows in batches, and floods each crowd that it meets. */
static void close_rows(struct components *state, const row_number *rows, size_t count,
                       row_number *batch) {
    struct job *job = state->space->job;
    struct pending *open = &state->open;
    size_t first_open = 0, flooded = 0;
    while (open->count > 0 && job_ok(job)) {
        size_t all = state->space->info.rows;
        size_t unfinished = open->count + state->queued - flooded;
        struct share outer = job_enter_share(job, all - unfinished, 0, all);
        if (flooded < state->queued) {
            flooded += find_pending_neighbours(open, state->queue + flooded,
                                               state->queued - flooded, spread, state);
        } else {
            while (!open->has[rows[first_open]])
                first_open++;
            size_t taken = 0;
            for (size_t i = first_open; i < count && taken < open->batch; i++)
                if (open->has[rows[i]])
                    batch[taken++] = rows[i];
            find_pending_neighbours(open, batch, taken, join_open_rows, state);
        }
        job_leave_share(job, outer);
    }
}

static void join_all_pairs(struct components *state, const row_number *live) {
    struct space *space = state->space;
    /* Until it meets a crowd, this is the fastest way: no row leaves the device. */
    if (sample_neighbours(space, live).is_sparse) {
        bitmill_search_args args = space->criteria;
        args.all_pairs = true;
        args.unique_pairs = true;
        space_search(space, args, (struct hit_handler){join_higher_rows, state});
    }
    const row_number *rest = live + state->listed_rows;
    size_t count = space->info.rows - state->listed_rows;
    if (count == 0)
        return;
    row_number *batch = allocate(&space->job->error, most_batch_rows(space), sizeof *batch);
    state->queue = allocate(&space->job->error, count, sizeof *state->queue);
    if (pending_open(&state->open, space, rest, count))
        close_rows(state, rest, count, batch);
    pending_close(&state->open);
    free(state->queue);
    free(batch);
}

static void label_trees(struct components *state, struct clustering *clustering) {
    for (size_t i = 0; i < state->space->info.rows; i++) {
        row_number row = clustering->live[i], root = root_of(state, row);
        if (root == row)
            form_cluster(clustering, row, NULL, 0);
        else
            clustering->labels[row] = clustering->labels[root];
    }
}

void cluster_by_components(struct clustering *clustering) {
    struct space *space = clustering->space;
    bitmill_error *error = &space->job->error;
    struct components state = {.space = space,
                               .parents = allocate(error, space->info.next_row, sizeof(row_number)),
                               .sizes = allocate(error, space->info.next_row, sizeof(uint32_t))};
    if (state.parents && state.sizes) {
        for (row_number row = 0; row < space->info.next_row; row++) {
            state.parents[row] = row;
            state.sizes[row] = 1;
        }
        join_all_pairs(&state, clustering->live);
        label_trees(&state, clustering);
    }
    free(state.parents);
    free(state.sizes);
}
