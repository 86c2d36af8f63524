/* Vectors, exactly, by codes of one byte to a dimension. The product of two codes gives an upper
 * bound on the pair's score (docs/bound.md). A scan lists the rows whose bound reaches the
 * threshold, and these candidates are reranked in fp32. */
#include "search/plan.h"
#include "search/rerank.h"
#include "search/shard.h"
#include "search/tables.h"

enum {
    QUERY_LEVELS = 127,

    /* A CPU adds pairs of products in 16 bits: see multiply_small_bytes, in cl/lib/bytes.cl. */
    SMALL_QUERY_LEVELS = 64
};

static size_t top_capacity(const struct request *request, const struct pass *pass) {
    return top_candidate_capacity(request->k, pass->places / pass->count);
}

static void start_pass(struct job *job, const struct request *request, struct pass *pass) {
    const struct index_facts *facts = request->facts;
    const struct program *program = job_helper(job, &search_encode_helper, NULL);
    if (request->k) {
        pass->top_states = job_scratch(job, pass->count * sizeof(struct query_state));
        pass->top_candidates =
            job_scratch(job, pass->count * top_capacity(request, pass) * sizeof(uint64_t));
    }
    struct encoded_queries *encoded = &pass->encoded;
    struct packed shape = packed_shape(pass->count, 1, facts->format.length);
    size_t padded = round_up(pass->count, GROUP_LINES);
    encoded->packed = packed_place(shape, job_scratch(job, packed_bytes(shape)));
    encoded->terms = job_scratch(job, padded * sizeof(cl_float4));
    struct view centre = send_centre(job, facts);
    normalise_queries(job, pass);
    LAUNCH(job, program, "encode_queries", padded, VIEW(encoded->units), VIEW(encoded->unit_scales),
           U32(facts->format.length), VIEW(centre), PARAMETERS(&request->scoring),
           F32(pass->scan->geometry.group == 1 ? SMALL_QUERY_LEVELS : QUERY_LEVELS),
           PACKED(encoded->packed), VIEW(encoded->terms));
}

/* A list that overflowed is emptied, since its bounds may not be mistaken for scores. */
static void update_by_scores(struct job *job, const struct request *request, struct pass *pass,
                             const struct row_set *rows, size_t keep, bool of_top_candidates) {
    launch_on_lists(job, request, pass, rows, "update_thresholds", keep, true, of_top_candidates);
    pass->has_new_hits = false;
}

/* Only true scores can raise a threshold, and reranking every candidate would cost too much. So the
 * `keep` or so with the highest bounds are copied to a second list, and only those are reranked. */
static void update_by_top_candidates(struct job *job, const struct request *request,
                                     struct pass *pass, const struct row_set *rows, size_t keep) {
    if (!rows->is_raw) {
        launch_on_lists(job, request, pass, rows, "pick_top_candidates", keep,
                        top_capacity(request, pass), true);
        struct pass top = *pass;
        top.states = pass->top_states;
        top.lists = pass->top_candidates;
        rerank(job, request, &top, rows);
    }
    update_by_scores(job, request, pass, rows, keep, !rows->is_raw);
}

/* Streamed vectors are gone after their scan, so all their candidates are reranked now. */
static void finish_rows(struct job *job, const struct request *request, struct pass *pass,
                        const struct row_set *rows) {
    if (!rows->is_raw) {
        bool skips_update = reranks_without_update(pass->count, pass->select->geometry.group) &&
                            can_score_on_device(pass->queries, &rows->raw);
        if (request->k && !skips_update)
            update_by_top_candidates(job, request, pass, rows, request->k);
        rerank(job, request, pass, rows);
    }
    update_by_scores(job, request, pass, rows, request->k, false);
}

const struct method bytes_method = {.description =
                                        "bound scores by int8 codes, in rounds, and rerank in fp32",
                                    .search_shard = search_in_rounds,
                                    .start_pass = start_pass,
                                    .update_thresholds = update_by_top_candidates,
                                    .finish_rows = finish_rows,
                                    .lists = UPPER_BOUNDS,
                                    .fallback = &floats_method};
