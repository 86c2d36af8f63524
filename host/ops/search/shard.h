/* A shard: segments of one device that a pass searches together, with one list for each query.
 * Kernels number its rows from 0, as the ordinals of its segments end to end. A device needs a
 * second shard only past 2^30 rows, or if it has little memory. */
#ifndef SEARCH_SHARD_H
#define SEARCH_SHARD_H

#include "index/index.h"
#include "metrics/metric.h"

struct shard {
    const struct segment *segments; /* by rising row number */
    size_t segment_count;
    size_t rows;           /* dead ones too */
    bool is_consecutive;   /* so that a row's number is its place here plus `first_number` */
    uint64_t first_number; /* 0 otherwise */
};

/* For the caller to free. */
struct shard *list_shards(struct job *job, const bitmill_index *index, size_t *count);

/* How many of the shard's rows have a lower number, and whether the next has this one. */
size_t shard_rows_below(const struct shard *shard, uint64_t number, bool *is_here);

/* Gives hits their row numbers, unless the kernels could. */
void number_hits(const struct shard *shard, any_hit *hits, size_t count);

#endif
