/* Reranking: giving the candidates that a scan of codes has listed their true fp32 scores. That
 * happens on the device if it can, and otherwise on the host. */
#ifndef SEARCH_RERANK_H
#define SEARCH_RERANK_H

#include "launch.h"

/* Whether the rows' vectors are on the device, and it would get every score right. */
bool can_score_on_device(const struct raw_queries *queries, const struct raw_rows *rows);

/* Puts the pass's queries in the form from which true scores are computed: in fp32, padded to whole
 * steps, and for cosine of unit length. */
void normalise_queries(struct job *job, struct pass *pass);

/* Queries that are vectors, in host memory. They are copied there if need be. */
struct host_vectors queries_on_host(struct job *job, struct raw_queries *queries);

/* Scores those hits of every list whose rows are in the set. */
void rerank(struct job *job, const struct request *request, const struct pass *pass,
            const struct row_set *rows);

#endif
