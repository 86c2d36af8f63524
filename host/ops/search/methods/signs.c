/* Vectors, approximately, by RaBitQ's codes of one bit to a dimension. A scan finds the rows with
 * the best estimated scores, and only those candidates are reranked in fp32. */
#include "index/rabitq.h"
#include "parallel.h"
#include "search/rerank.h"
#include "search/shard.h"
#include "search/tables.h"

#include <stdlib.h>

/* The arguments of encode_some_queries. */
struct encoder {
    struct rabitq rabitq;
    struct host_vectors queries;
    const uint32_t *members;
    size_t line_bytes, plane_bytes;
    uint8_t *planes;
    struct query_terms *terms;
};

static void encode_some_queries(void *user, size_t first, size_t end) {
    const struct encoder *encoder = user;
    for (size_t i = first; i < end; i++)
        encoder->terms[i] = code_query(
            &encoder->rabitq, &encoder->queries, encoder->members ? encoder->members[i] : i,
            encoder->planes + i * encoder->line_bytes, encoder->plane_bytes);
}

/* The host encodes each query as QUERY_PLANES lines of bits, and the device packs those. */
static void start_pass(struct job *job, const struct request *request, struct pass *pass) {
    const struct row_format *format = &request->facts->format;
    normalise_queries(job, pass);

    struct encoder encoder = {.rabitq = rabitq_open(request->facts, &job->error),
                              .members = pass->members,
                              .line_bytes = sign_bytes(format),
                              .plane_bytes = pass->count * sign_bytes(format)};
    encoder.queries = queries_on_host(job, pass->queries);
    encoder.planes = allocate(&job->error, QUERY_PLANES, encoder.plane_bytes);
    encoder.terms = allocate(&job->error, pass->count, sizeof *encoder.terms);
    if (job_ok(job))
        parallel_for(pass->count, rabitq_grain(format), encode_some_queries, &encoder);

    struct row_format bits = signs_as_bits(format);
    struct packed shape = packed_shape(pass->count, QUERY_PLANES, encoder.line_bytes);
    struct view planes = job_read_host(job, encoder.planes, QUERY_PLANES * encoder.plane_bytes);
    pass->encoded.terms = job_read_host(job, encoder.terms, pass->count * sizeof *encoder.terms);
    pass->encoded.packed = packed_place(shape, job_scratch(job, packed_bytes(shape)));
    for (size_t plane = 0; plane < QUERY_PLANES; plane++) {
        struct raw_rows raw = {.view = view_at(planes, plane * encoder.plane_bytes),
                               .count = pass->count,
                               .pitch = encoder.line_bytes};
        struct packed one = pass->encoded.packed;
        one.data = view_at(one.data, plane * packed_data_bytes(shape) / QUERY_PLANES);
        arrange_bits(job, &bits, raw, (struct view){0}, 0, one);
    }
    free(encoder.planes);
    free(encoder.terms);
    rabitq_close(&encoder.rabitq);
}

/* Cuts each list down to its best estimates, and replaces those with true scores. The true scores
 * get fresh states, since the host needs the old ones to see whether a query must be retried. */
static void rerank_candidates(struct job *job, const struct request *request, struct pass *pass) {
    struct rank cutoff = request->scoring.candidate_cutoff;
    struct view fresh = job_scratch(job, pass->count * sizeof(struct query_state));
    if (pass->has_new_hits)
        update_thresholds(job, request, pass, request->list_k, false);
    LAUNCH_ON_LISTS(job, request, pass, &no_rows, STEPS_PER_SORTED_HIT, "keep_candidates",
                    U32(request->list_k), U32(cutoff.numerator), U32(cutoff.row), VIEW(fresh));
    job_receive_later(job, pass->states, pass->first_states,
                      pass->count * sizeof(struct query_state));
    pass->states = fresh;
    pass->select = choose_select(job, request, pass->scan, VECTOR_KERNEL, pass->count);

    struct row_set rows = {0};
    for (size_t i = 0; i < pass->shard->segment_count; i++) {
        rows.segment = &pass->shard->segments[i];
        rows.raw = rows.segment->raw;
        rows.count = rows.segment->block.count;
        rerank(job, request, pass, &rows, false);
        rows.base_row += rows.count;
    }
    update_thresholds(job, request, pass, request->k, false);
}

const struct method signs_method = {
    .description = "estimate scores by one-bit codes, in rounds, and rerank in fp32",
    .search_shard = search_on_device,
    .start_pass = start_pass,
    .update_thresholds = update_by_scores,
    .finish_pass = rerank_candidates,
    .lists = ESTIMATED_SCORES};

const struct method estimates_method = {.search_shard = search_on_device,
                                        .start_pass = start_pass,
                                        .update_thresholds = update_by_scores,
                                        .lists = TRUE_SCORES};
