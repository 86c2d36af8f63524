/* An index under one metric, as clustering and picking see it. They reach it only through the
 * public calls, so they need not know the metric, nor where the rows are kept.
 *
 * Each function is a step of the space's job, and reports progress within the job's share. */
#ifndef CLUSTER_SPACE_H
#define CLUSTER_SPACE_H

#include "job.h"
#include "search/metrics.h"

/* Half the size of the public type, since lists of neighbours are most of the memory. */
typedef uint32_t row_number;

struct space {
    struct job *job;
    const bitmill_index *index;
    bitmill_index_info info;
    const struct metric *metric;
    bitmill_search_args criteria; /* the index, the metric and any cutoff: a search to start from */
    size_t most_queries;          /* of one search so far, whose variant the report names */
};

/* Checks the criteria, and that they have a cutoff if `needs_cutoff`. */
bool space_open(struct space *space, struct job *job, bitmill_search_args criteria,
                bool needs_cutoff);

/* The rows that were not removed, rising. Free them. */
row_number *list_live_rows(const struct space *space);

/* Hears each query's hits in turn, until it returns false. */
struct listener {
    bool (*hear)(void *user, size_t query, const any_hit *hits, size_t count);
    void *user;
};

/* Runs a search whose results go to the listener, or to `args` where there is none. */
void space_search(struct space *space, bitmill_search_args args, struct listener listener);

/* The same, with these rows of the space as the queries. */
void search_from_rows(struct space *space, bitmill_search_args args, const row_number *rows,
                      size_t count, struct listener listener);

/* The same for all pairs of these rows. Queries and hits both go by their places in `rows`. */
void search_among_rows(struct space *space, bitmill_search_args args, const row_number *rows,
                       size_t count, struct listener listener);

/* Adds copies of these rows to an index of the caller's, which is made if it is NULL. */
void copy_to_index(struct space *space, const row_number *rows, size_t count,
                   bitmill_index **index);

/* NULL on failure. */
bitmill_filter *filter_of_rows(struct space *space, const row_number *rows, size_t count);

#endif
