/* A search whose arguments have been validated. Nothing changes it once its heads are chosen. */
#ifndef SEARCH_REQUEST_H
#define SEARCH_REQUEST_H

#include "index/filter.h"
#include "index/heads.h"
#include "metrics.h"
#include "outputs.h"

/* How a search scans a segment's heads. head_plan.h has the estimates behind it. */
struct head_use {
    struct heads heads;
    struct head_plan {
        double saving;      /* in nanoseconds; negative if the heads cost time */
        size_t first_row;   /* rounds scan full codes until the pass has seen so many rows */
        double list_length; /* what the segment adds to a list at its longest, on average */
        double surplus;     /* as in the head_problem */
    } plan;
};

/* Segments of one device that are searched together, with one list of hits for each query. Kernels
 * number a shard's rows from 0, as the ordinals of its segments end to end. A device needs a second
 * shard only beyond 2^30 rows, or if it has little memory. */
struct shard {
    const struct segment *segments; /* by rising row number */
    size_t segment_count;
    size_t rows;            /* including deleted ones */
    bool is_consecutive;    /* a row's number is its place in the shard plus `first_number` */
    uint64_t first_number;  /* 0 unless it is consecutive */
    struct head_use *heads; /* by segment; NULL if the search scans none. See head_choice.h. */
};

struct request {
    bitmill_search_args args;
    const bitmill_scores_args *matrix; /* for bitmill_scores, in place of the hits in `args` */
    const struct index_facts *facts;
    const struct metric *metric;
    struct scoring scoring;

    /* The rows that are scanned: the index's, or those that were gathered for a filter. */
    bitmill_index *gathered;
    struct shard *shards;
    size_t shard_count;

    /* The filters that the scan applies itself: how many differ, and the fraction of rows that
     * pass. */
    size_t filter_count;
    double passing_fraction;

    size_t k;        /* at most the rows; 0 if only the cutoff limits the hits */
    size_t list_k;   /* the hits that a scan must keep: k, or the candidates of one-bit codes */
    bool keeps_hits; /* otherwise they are only counted */

    /* Unique pairs, of which the rows are taken in order of their positions. See pairs.h. */
    bool by_position;

    bool has_tiny_queries; /* as for raw_rows, on some device of the context */
    struct row_format query_format;
    void *query_copy;         /* on the host, of vectors in a buffer that cannot stay there */
    struct view query_scales; /* for cosine, of the vectors in a buffer that do stay */

    struct outputs outputs;
    bool matrix_stays_on_device; /* it is in a buffer, and the host need fill in none of it */
};

static inline double planned_list_length(const struct shard *shard) {
    double length = 0;
    for (size_t i = 0; shard->heads && i < shard->segment_count; i++)
        length += shard->heads[i].plan.list_length;
    return length;
}

/* Validates `request->args` and fills in the rest. Close the request even after a failure. */
bool request_open(struct job *job, struct request *request);
void request_close(struct job *job, struct request *request);

/* How many of the shard's rows have a lower number. `is_here` tells whether it has this one. */
size_t shard_rows_below(const struct shard *shard, uint64_t number, bool *is_here);

/* Replaces each hit's place in the shard with its row number, unless the shard is consecutive, in
 * which case the hits were written with their numbers. */
void number_hits(const struct shard *shard, any_hit *hits, size_t count);

/* The caller's array of queries x k hits, of either type, or NULL. */
static inline any_hit *hit_array(const bitmill_search_args *args) {
    return args->hits ? (any_hit *)args->hits : (any_hit *)args->float_hits;
}

/* Whether the caller wants queries x k results, in one array or in two. */
static inline bool has_arrays(const bitmill_search_args *args) {
    return hit_array(args) || args->hit_rows;
}

/* The filter that the scan must apply for a query, or NULL. */
static inline const bitmill_filter *filter_of(const struct request *request, uint64_t query) {
    if (request->filter_count == 0)
        return NULL;
    return request->args.filters ? request->args.filters[query] : request->args.filter;
}

/* Whether each query can ignore all rows with a lower number than its own. With a k it cannot,
 * since those rows still compete for the k places. */
static inline bool skips_lower_rows(const struct request *request) {
    return request->args.unique_pairs && !request->args.k;
}

/* The caller's queries, if they are vectors. */
static inline struct host_vectors given_vectors(const struct request *request) {
    const bitmill_search_args *args = &request->args;
    return (struct host_vectors){.format = request->query_format,
                                 .at = (const char *)args->queries.host + args->queries.offset,
                                 .count = args->query_count,
                                 .pitch = args->query_bytes};
}

#endif
