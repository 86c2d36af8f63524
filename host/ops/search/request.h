/* A search whose arguments have been checked. */
#ifndef SEARCH_REQUEST_H
#define SEARCH_REQUEST_H

#include "shard.h"

struct request {
    struct job *job;
    bitmill_search_args args;
    const struct index_facts *facts;
    const struct metric *metric;
    struct scoring scoring;

    /* The rows that can be hits: the filter's, or else the index's. */
    struct shard *shards;
    size_t shard_count;

    size_t k;        /* 0 where it limits nothing */
    bool keeps_hits; /* or only counts them */
    any_hit *array;  /* the caller's, of either type */
};

/* Checks `request->args`, and fills in the rest. Close it even after a failure. */
bool request_open(struct request *request);
void request_close(struct request *request);

/* Finds the hits, and hands each query's to the caller in order. */
void answer_request(const struct request *request);

#endif
