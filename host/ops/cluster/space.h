/* A metric space: an index and a metric, as clustering and picking see them. Everything here goes
 * through the calls on a whole index, so the methods work for any metric, wherever the rows are.
 *
 * Each function is a step of the space's job, and reports its progress as part of that job's. */
#ifndef CLUSTER_SPACE_H
#define CLUSTER_SPACE_H

#include "job.h"
#include "search/metrics.h"
#include "search/plan.h"

/* Half the size of the public type, since lists of neighbours take most of the memory. */
typedef uint32_t row_number;

struct space {
    struct job *job;
    const bitmill_index *index;
    bitmill_index_info info;
    const struct row_format *format;
    const struct metric *metric;
    struct scoring scoring;
    bitmill_search_args criteria; /* the index, metric and cutoff, which each search starts from */
    size_t most_queries;          /* in any search so far; the report names that search's variant */
};

/* Validates the criteria, which must have a cutoff if `needs_cutoff`, and fills `space`. */
bool space_open(struct space *space, struct job *job, bitmill_search_args criteria,
                bool needs_cutoff);

/* The rows that were not removed, sorted. Free the result. */
row_number *list_live_rows(const struct space *space);

/* Receives each query's hits in turn, and returns false to end the search. */
struct hit_handler {
    bool (*handle)(void *user, size_t query, const any_hit *hits, size_t count);
    void *user;
    bool takes_any_order; /* of unique pairs; see search_index */
};

#define NO_HANDLER ((struct hit_handler){0})

/* Runs a search. Its results go to the handler, or with NO_HANDLER to the arrays in `args`. */
void space_search(struct space *space, bitmill_search_args args, struct hit_handler handler);

/* Like space_search, with these rows of the space as the queries. */
void search_from_rows(struct space *space, bitmill_search_args args, const row_number *rows,
                      size_t count, struct hit_handler handler);

/* Like space_search, for all pairs of these rows. Queries and hits are numbered by their positions
 * in `rows`. */
void search_among_rows(struct space *space, bitmill_search_args args, const row_number *rows,
                       size_t count, struct hit_handler handler);

/* Copies these rows to the host, side by side. */
void read_space_rows(const struct space *space, const row_number *rows, size_t count, void *output);

/* Adds copies of these rows to `*index`, which is created if it is NULL. The caller destroys it. */
void copy_to_index(struct space *space, const row_number *rows, size_t count,
                   bitmill_index **index);

/* A filter that passes only these rows, for the caller to destroy. NULL on failure. */
bitmill_filter *filter_of_rows(struct space *space, const row_number *rows, size_t count);

/* ---- Costs ----
 *
 * The unit is the time that a search takes to score one pair of rows. These figures only choose
 * between ways to the same result, so they need only be right within a small factor. */

enum {
    /* Copying a row into a filter takes about as long as listing this many hits. */
    HITS_PER_ROW = 4,

    /* A search, however small, takes about as long as listing this many. */
    HITS_PER_CALL = 4096
};

static inline size_t hit_cost(const struct space *space) {
    return queries_worth_retiling(space->job->device) / HITS_PER_ROW;
}

static inline size_t filter_cost(const struct space *space, size_t rows) {
    return (rows * HITS_PER_ROW + HITS_PER_CALL) * hit_cost(space);
}

/* The most rows to read back and use as queries at once: enough to fill the device, and at most
 * 32 MiB. */
static inline size_t most_batch_rows(const struct space *space) {
    size_t enough = smaller(8 * queries_worth_retiling(space->job->device), 32 * KIB);
    return smaller(enough, 32 * MIB / space->info.row_bytes);
}

#endif
