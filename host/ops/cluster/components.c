/* Connected components, or single-linkage clustering at one cutoff. A union-find structure joins
 * each pair of neighbours as a search lists it, so no pair is stored.
 *
 * A dense group of n rows that are all alike has n^2 / 2 pairs, which are too many even to list,
 * and only n - 1 of them join anything. So when the listing meets such a group, it changes to a
 * breadth-first search. That looks only among the rows that it has not reached yet, and so lists
 * each row once. */
#include "clustering.h"
#include "pending.h"

#include <stdlib.h>

enum {
    /* A breadth-first search needs a call per level, which fewer neighbours would not repay. */
    FEWEST_DENSE_NEIGHBOURS = 256
};

struct components {
    struct space *space;

    /* The union-find forest. Each root is its tree's lowest row, and has the tree's size. */
    row_number *parents;
    uint32_t *sizes;

    bool *is_listed; /* by row number: all of the row's pairs have been joined */

    /* The rows whose pairs among each other may still be unknown. */
    struct pending open;
    row_number *queue; /* of the breadth-first search */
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

/* Whether the row is in a dense group. It is if listing this many neighbours for each row of its
 * tree would cost more than a breadth-first search, which costs about as much as two filters. */
static bool is_in_dense_group(struct components *state, row_number row, size_t neighbours) {
    const struct space *space = state->space;
    size_t traversal_hits = 2 * filter_cost(space, space->info.rows) / hit_cost(space);
    return neighbours >= FEWEST_DENSE_NEIGHBOURS &&
           neighbours * state->sizes[root_of(state, row)] > traversal_hits;
}

static bool join_listed_pairs(void *user, size_t query, const any_hit *hits, size_t count) {
    struct components *state = user;
    for (size_t i = 0; i < count; i++)
        join(state, (row_number)query, (row_number)hits[i].row);
    state->is_listed[query] = true;
    return !is_in_dense_group(state, (row_number)query, count);
}

static bool visit_neighbours(void *user, row_number row, const row_number *neighbours,
                             size_t count) {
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
    if (!is_in_dense_group(state, row, count))
        return true;
    visit_neighbours(state, row, neighbours, count);
    return false;
}

/* Joins the open rows' pairs in batches, with a breadth-first search through each dense group. */
static void join_remaining_pairs(struct components *state, const row_number *rows, size_t count,
                                 row_number *batch) {
    struct job *job = state->space->job;
    struct pending *open = &state->open;
    size_t first_open = 0, dequeued = 0;
    while (open->count > 0 && job_ok(job)) {
        size_t all = state->space->info.rows;
        size_t unfinished = open->count + state->queued - dequeued;
        struct phase outer = job_enter_phase(job, all - unfinished, 0, all);
        if (dequeued < state->queued) {
            dequeued += find_pending_neighbours(open, state->queue + dequeued,
                                                state->queued - dequeued, visit_neighbours, state);
        } else {
            while (!open->has[rows[first_open]])
                first_open++;
            size_t taken = 0;
            for (size_t i = first_open; i < count && taken < open->batch; i++)
                if (open->has[rows[i]])
                    batch[taken++] = rows[i];
            find_pending_neighbours(open, batch, taken, join_open_rows, state);
        }
        job_leave_phase(job, outer);
    }
}

static void join_unlisted_rows(struct components *state, const row_number *rest, size_t count) {
    struct space *space = state->space;
    row_number *batch = allocate(&space->job->error, most_batch_rows(space), sizeof *batch);
    state->queue = allocate(&space->job->error, count, sizeof *state->queue);
    if (pending_open(&state->open, space, rest, count))
        join_remaining_pairs(state, rest, count, batch);
    pending_close(&state->open);
    free(state->queue);
    free(batch);
}

static void join_all_pairs(struct components *state, const row_number *live) {
    struct space *space = state->space;
    /* One search for all pairs is fastest, since no row leaves the device. It stops at the first
     * dense group. */
    if (estimate_density(space, live).is_sparse) {
        bitmill_search_args args = space->criteria;
        args.all_pairs = true;
        args.unique_pairs = true;
        space_search(space, args,
                     (struct hit_handler){join_listed_pairs, state, .takes_any_order = true});
    }
    row_number *rest = allocate(&space->job->error, space->info.rows, sizeof *rest);
    size_t count = 0;
    for (size_t i = 0; rest && i < space->info.rows; i++)
        if (!state->is_listed[live[i]])
            rest[count++] = live[i];
    if (count > 0)
        join_unlisted_rows(state, rest, count);
    free(rest);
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
                               .sizes = allocate(error, space->info.next_row, sizeof(uint32_t)),
                               .is_listed = allocate(error, space->info.next_row, sizeof(bool))};
    if (state.parents && state.sizes && state.is_listed) {
        for (row_number row = 0; row < space->info.next_row; row++) {
            state.parents[row] = row;
            state.sizes[row] = 1;
        }
        join_all_pairs(&state, clustering->live);
        label_trees(&state, clustering);
    }
    free(state.parents);
    free(state.sizes);
    free(state.is_listed);
}
