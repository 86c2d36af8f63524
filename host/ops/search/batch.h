/* Finding the hits of a batch of queries in every segment of an index. */
#ifndef SEARCH_BATCH_H
#define SEARCH_BATCH_H

#include "problem.h"

/* A validated call. */
struct search {
    struct job *job;
    bitmill_search_args args;
    const bitmill_index *index;
    size_t k;        /* 0 where it limits nothing */
    uint64_t cutoff; /* as the worst hit that meets it */
    bool keeps_hits; /* or only counts them */
};

/* One query's hits in one segment, in order. `hits` is NULL where only the count is known. */
struct list {
    const uint64_t *hits;
    size_t count;
};

struct batch {
    struct search *search;
    size_t first_query;
    struct raw_rows queries;
    uint32_t *weights;   /* only where there is a cutoff */
    struct list *lists;  /* [query][segment] */
    struct view answers; /* set where the hits went straight to the caller's array */
    struct block {
        struct block *next;
        uint64_t *hits;
    } * blocks; /* what the lists point into, newest first */
};

/* The most queries in a batch. */
size_t batch_size(const struct search *search);

/* Finds every count, and the hits unless there are too many to hold. Close it even after
 * a failure. */
void batch_open(struct batch *batch, struct search *search, size_t first_query, size_t count);

/* Finds the missing hits of as many queries from `first` on as memory allows, at least one.
 * Returns the end of that range. */
size_t batch_complete(struct batch *batch, size_t first);

/* Frees the blocks that were added after `newest_kept`. */
void batch_forget(struct batch *batch, const struct block *newest_kept);
void batch_close(struct batch *batch);

static inline struct list *lists_of(const struct batch *batch, size_t query) {
    return batch->lists + query * batch->search->index->segment_count;
}

#endif
