/* Vectors, exactly, by codes of one byte to a dimension. The product of two codes gives an upper
 * bound on the pair's score (docs/bound.md). A scan lists the rows whose bound reaches the
 * threshold, and these candidates are reranked in fp32.
 *
 * A scan of heads (index/heads.h) differs only in the codes that it multiplies. */
#include "search/rerank.h"
#include "search/shard.h"

void quantise_queries(struct job *job, const struct request *request, struct pass *pass) {
    const struct program *program = job_helper(job, &search_encode_helper, NULL);
    struct encoded_queries *encoded = &pass->encoded;
    struct packed shape = packed_shape(pass->count, 1, request->facts->format.length);
    size_t padded = round_up(pass->count, GROUP_LINES);
    encoded->packed = packed_place(shape, job_scratch(job, packed_bytes(shape)));
    encoded->terms = job_scratch(job, padded * sizeof(cl_float4));
    reserve_unit_queries(job, pass);
    if (pass->heads)
        pass->residuals =
            job_scratch(job, padded * padded_length(&request->facts->format) * sizeof(float));
    LAUNCH(job, program, "encode_queries", padded, QUERIES(pass), VIEW(pass->centre),
           PARAMETERS(&request->scoring), U32(pass->scan->geometry.group == 1),
           PACKED(encoded->packed), VIEW(encoded->terms), VIEW(pass->residuals));
}

void quantise_query_heads(struct job *job, const struct request *request, struct pass *pass,
                          const struct heads *heads) {
    const struct row_format *format = &request->facts->format;
    struct encoded_queries *encoded = &pass->encoded_heads;
    struct packed shape = packed_shape(pass->count, 1, heads->length);
    size_t padded = round_up(pass->count, GROUP_LINES);
    *encoded = pass->encoded;
    encoded->packed = packed_place(shape, job_scratch(job, packed_bytes(shape)));
    encoded->terms = job_scratch(job, padded * sizeof(cl_float4));
    struct view components = project(job, format, heads, pass->residuals, pass->count);
    LAUNCH(job, job_helper(job, &search_encode_helper, NULL), "encode_query_heads", pass->count,
           VIEW(components), F32(projection_error(format, heads->length)),
           VIEW(pass->encoded.terms), VIEW(encoded->unit_scales),
           U32(pass->scan->geometry.group == 1), PACKED(encoded->packed), VIEW(encoded->terms));
}

/* Only true scores can raise a threshold, and reranking every candidate would cost too much. So
 * only the `keep` or so with the highest bounds are reranked. A raw scan has true scores already.
 */
static void update_by_top_candidates(struct job *job, const struct request *request,
                                     struct pass *pass, const struct row_set *rows, size_t keep) {
    if (rows->is_raw) {
        update_thresholds(job, request, pass, keep, true);
        return;
    }
    LAUNCH_ON_LISTS(job, request, pass, rows, STEPS_PER_SORTED_HIT, "pick_top_candidates",
                    U32(keep), U32(pass->has_loose_bounds));
    rerank(job, request, pass, rows, true);
    LAUNCH_ON_LISTS(job, request, pass, rows, STEPS_PER_SORTED_HIT, "prune_candidates", U32(keep));
    pass->has_new_hits = false;
}

/* Streamed vectors are gone after their scan, so all their candidates are reranked now. */
static void finish_rows(struct job *job, const struct request *request, struct pass *pass,
                        const struct row_set *rows) {
    if (!rows->is_raw) {
        bool skips_update = !pass->has_loose_bounds &&
                            reranks_without_update(pass->count, pass->select->geometry.group) &&
                            can_score_on_device(pass->queries, &rows->raw);
        if (request->k && !skips_update)
            update_by_top_candidates(job, request, pass, rows, request->k);
        rerank(job, request, pass, rows, false);
    }
    update_thresholds(job, request, pass, request->k, true);
}

const struct method bytes_method = {.description =
                                        "bound scores by int8 codes, in rounds, and rerank in fp32",
                                    .search_shard = search_on_device,
                                    .start_pass = quantise_queries,
                                    .update_thresholds = update_by_top_candidates,
                                    .finish_rows = finish_rows,
                                    .lists = UPPER_BOUNDS,
                                    .fallback = &floats_method};

const struct method heads_method = {
    .description = "bound scores by leading components, in rounds, and rerank in fp32",
    .search_shard = search_on_device,
    .start_pass = quantise_queries,
    .start_heads = quantise_query_heads,
    .update_thresholds = update_by_top_candidates,
    .finish_rows = finish_rows,
    .lists = UPPER_BOUNDS,
    .fallback = &bytes_method};
