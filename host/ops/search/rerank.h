/* Reranking: giving the candidates that a scan of codes has listed their true fp32 scores. That
 * happens on the device if it can, and otherwise on the host. */
#ifndef SEARCH_RERANK_H
#define SEARCH_RERANK_H

#include "launch.h"

/* Whether the rows' vectors are on the device, and it would get every score right. */
bool can_score_on_device(const struct raw_queries *queries, const struct raw_rows *rows);

/* Takes the scratch for the pass's queries in the form from which true scores are computed: in
 * fp32, padded to whole steps, and for cosine of unit length. */
void reserve_unit_queries(struct job *job, struct pass *pass);

/* Writes them, unless the host has. */
void normalise_queries(struct job *job, struct pass *pass);

/* The queries in host memory. They are copied there if need be. */
struct host_vectors queries_on_host(struct job *job, struct raw_queries *queries);

/* What reranking a row costs, in the steps of job_launch_steps. */
static inline size_t rerank_steps(const struct job *job, const struct request *request) {
    return request->facts->format.length * (job->device->info.type == BITMILL_DEVICE_CPU ? 1 : 4);
}

/* Among how many groups `rerank` divides each list. */
size_t slices_to_rerank(const struct job *job, const struct request *request,
                        const struct pass *pass);

/* Scores the candidates of every list whose rows are in the set: all of them, or only the top
 * candidates that the kernel pick_top_candidates has chosen. */
void rerank(struct job *job, const struct request *request, const struct pass *pass,
            const struct row_set *rows, bool only_top);

#endif
