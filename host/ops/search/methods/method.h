/* A method is a way to find the hits of a batch in a shard. Each has a file in this folder and a
 * row in the table in search.c, and plan.c chooses among them. */
#ifndef SEARCH_METHOD_H
#define SEARCH_METHOD_H

#include "search/batch.h"
#include "search/launch.h"

struct method {
    const char *description;

    /* Fills the members' lists for a shard of the job's device. */
    void (*search_shard)(struct job *job, const struct request *request,
                         const struct method *method, struct batch *batch,
                         const struct shard *shard, struct members members);

    enum strategy strategy;

    /* The rest is for the methods whose `search_shard` is search_on_device. These are the steps in
     * which they differ, in the order in which schedule.c calls them. */

    /* Sets `pass->encoded`, and takes any other scratch that the method needs. */
    void (*start_pass)(struct job *job, const struct request *request, struct pass *pass);

    /* Only in the methods that scan heads: sets `pass->encoded_heads` for rows that have them. */
    void (*start_heads)(struct job *job, const struct request *request, struct pass *pass,
                        const struct heads *heads);

    /* Optional: in place of the rounds, and of the next two steps. */
    void (*scan_rows)(struct job *job, const struct request *request, struct pass *pass,
                      const struct row_set *rows);

    /* Between two rounds: raises each query's threshold to a score that `keep` hits reach. */
    void (*update_thresholds)(struct job *job, const struct request *request, struct pass *pass,
                              const struct row_set *rows, size_t keep);

    /* Optional: after the last round over some rows, and after the last rows of the shard. */
    void (*finish_rows)(struct job *job, const struct request *request, struct pass *pass,
                        const struct row_set *rows);
    void (*finish_pass)(struct job *job, const struct request *request, struct pass *pass);

    /* What the scan writes to the lists. */
    enum list_contents {
        TRUE_SCORES,      /* from the codes, which are exact */
        FP32_SCORES,      /* true scores too, but from the raw vectors */
        UPPER_BOUNDS,     /* of candidates, each of which needs reranking */
        ESTIMATED_SCORES, /* which only choose the candidates */
    } lists;

    /* Takes over the queries for which the upper bounds rule out too few rows. */
    const struct method *fallback;
};

extern const struct method bits_method, bytes_method, floats_method, signs_method, heads_method,
    head_matrix_method, bit_matrix_method, byte_matrix_method, fp32_matrix_method, listed_method,
    host_method;

/* Steps that several methods share: the three ways to start a pass, the heads of the queries, and
 * the update of thresholds for lists that hold only true scores. */
void pack_queries(struct job *job, const struct request *request, struct pass *pass);
void quantise_queries(struct job *job, const struct request *request, struct pass *pass);
void keep_queries_in_fp32(struct job *job, const struct request *request, struct pass *pass);
void quantise_query_heads(struct job *job, const struct request *request, struct pass *pass,
                          const struct heads *heads);
void update_by_scores(struct job *job, const struct request *request, struct pass *pass,
                      const struct row_set *rows, size_t keep);

/* The first half of signs_method: its candidates are the hits, and their estimates the scores. */
extern const struct method estimates_method;

#endif
