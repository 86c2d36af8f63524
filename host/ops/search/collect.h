/* Collects hits on the host: keeps each shard's sorted lists, merges them, and gives the result to
 * the caller. Scores are exact and ties go to the lower row, so the result does not depend on how
 * the rows were divided among shards, devices or machines. */
#ifndef SEARCH_COLLECT_H
#define SEARCH_COLLECT_H

#include "request.h"

/* One query's hits in one shard, best first. */
struct hit_list {
    any_hit *hits; /* NULL if only the count is known */
    size_t count;
    bool is_in_callers_arrays; /* the device wrote the hits and their padding there */
};

/* Memory for hits, as a stack of blocks with the newest first. NULL is an empty arena. */
struct arena {
    struct arena *next;
    any_hit hits[];
};

/* Room for `count` hits, or NULL on failure. */
any_hit *arena_allocate(struct arena **arena, size_t count, bitmill_error *error);

/* Frees the blocks that are newer than `kept`, or all of them if that is NULL. */
void arena_release(struct arena **arena, const struct arena *kept);

/* Moves all blocks of `other` to the arena. */
void arena_adopt(struct arena **arena, struct arena *other);

static inline bool is_better_hit(const struct metric *metric, const any_hit *a, const any_hit *b) {
    int order = metric->compare(a, b);
    return order ? order > 0 : a->row < b->row;
}

/* Writes the best `most` hits of all the lists in order, and returns how many that was. It consumes
 * the lists, and permutes them. */
size_t merge_hits(const struct metric *metric, struct hit_list *lists, size_t list_count,
                  size_t most, any_hit *to);

/* Gives each query's results to the caller: to its arrays, its counts and its callbacks. Queries
 * must come in order. Start it out zero. */
struct result_handler {
    uint64_t next_query; /* all queries before it have their results */
    bool is_stopped;     /* by the caller's callback */
    any_hit *merged;     /* room to merge the lists of several shards */
    size_t merged_capacity;

    /* Only for a search by position, whose queries come in any order: by row number, whether that
     * row has had its turn as a query. */
    bool *is_listed;
};

static inline bool goes_on(struct job *job, const struct result_handler *handler) {
    return !handler->is_stopped && job_poll(job);
}

/* Takes a query's lists, one for each shard, and consumes them. */
void handle_query(struct result_handler *handler, const struct request *request, uint64_t query,
                  struct hit_list *lists, bitmill_error *error);

/* The last step of that: gives the query's final hits to the caller's counts and callbacks. */
void report_query(struct result_handler *handler, const struct request *request, uint64_t query,
                  struct hit_list found);

/* Gives empty results to the queries before `query` that have none yet. In all-pairs search, those
 * are the removed rows. */
void skip_queries_to(struct result_handler *handler, const struct request *request, uint64_t query);

void result_handler_close(struct result_handler *handler);

#endif
