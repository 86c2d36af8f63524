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
    size_t list_k;   /* what a scan's lists must keep: k, or the candidates of one-bit codes */
    bool keeps_hits; /* or only counts them */
    any_hit *array;  /* the caller's, of either type */

    /* With one-bit codes: the candidates are the hits, and their estimates the scores. */
    bool stops_at_candidates;

    struct row_format query_format;
    void *query_copy; /* of vectors that were given in a buffer */
};

/* Checks `request->args`, and fills in the rest. Close it even after a failure. */
bool request_open(struct request *request);
void request_close(struct request *request);

static inline bool rescores_candidates(const struct request *request) {
    return request->scoring.kernel == ESTIMATE_KERNEL && !request->stops_at_candidates;
}

/* The caller's queries, if they are vectors. */
static inline struct host_vectors given_vectors(const struct request *request) {
    const bitmill_search_args *args = &request->args;
    return (struct host_vectors){.format = request->query_format,
                                 .at = (const char *)args->queries.host + args->queries.offset,
                                 .count = args->query_count,
                                 .pitch = args->query_bytes};
}

/* Finds the hits, and hands each query's to the caller in order. */
void answer_request(const struct request *request);

#endif
