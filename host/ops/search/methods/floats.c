/* Vectors, with every pair scored in fp32. It is the fallback for data on which codes rule out too
 * few rows, such as rows that are nearly equal. */
#include "search/rerank.h"
#include "search/shard.h"

void keep_queries_in_fp32(struct job *job, const struct request *request, struct pass *pass) {
    pass->encoded.packed = packed_shape(pass->count, 1, request->facts->format.length);
    normalise_queries(job, pass);
}

const struct method floats_method = {.description = "score every pair in fp32, in rounds",
                                     .search_shard = search_on_device,
                                     .start_pass = keep_queries_in_fp32,
                                     .update_thresholds = update_by_scores,
                                     .lists = FP32_SCORES};
