/* bitmill_search, as far as checking its arguments. */
#include "request.h"

#include <stdlib.h>

static bool admit_queries(struct job *job, bitmill_search_args *args) {
    const struct index_facts *facts = &args->index->facts;
    if (args->unique_pairs && !args->all_pairs)
        return REJECT(&job->error, "unique_pairs is set; it needs all_pairs");
    if (args->all_pairs &&
        (is_given(args->queries) || (args->query_count && args->query_count != facts->next_row)))
        return REJECT(&job->error, "all_pairs is set; leave queries and query_count zero");
    if (!admit_rows(job, &facts->format, "queries", args->queries,
                    args->all_pairs ? 0 : args->query_count, "query_bytes", &args->query_bytes))
        return false;
    args->query_count = args->all_pairs ? facts->next_row : args->query_count;
    return true;
}

/* The name of a field that is set, and is for the other kind of rows; or NULL. */
static const char *misplaced_field(const bitmill_search_args *args, bool for_vectors) {
    const struct {
        const char *name;
        bool is_set, for_vectors;
    } fields[] = {
        {"cutoff", args->cutoff.numerator || args->cutoff.denominator, false},
        {"hits", args->hits != NULL, false},
        {"on_hits", args->on_hits != NULL, false},
        {"float_cutoff", args->float_cutoff != NULL, true},
        {"float_hits", args->float_hits != NULL, true},
        {"on_float_hits", args->on_float_hits != NULL, true},
        {"query_element", args->query_element != BITMILL_ELEMENT_BIT, true},
        {"candidates", args->candidates != 0, true},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].is_set && fields[i].for_vectors != for_vectors)
            return fields[i].name;
    return NULL;
}

static bool admit_metric(struct request *request) {
    const bitmill_search_args *args = &request->args;
    bitmill_error *error = &request->job->error;
    const struct metric *metric = metric_for(args->metric, &request->facts->format, error);
    if (!metric)
        return false;
    request->metric = metric;
    const char *misplaced = misplaced_field(args, metric->for_vectors);
    if (misplaced)
        return REJECT(error, "%s is set, but the index holds %s", misplaced,
                      metric->for_vectors ? "vectors" : "bits");
    if ((args->alpha || args->beta) && metric->id != BITMILL_TVERSKY)
        return REJECT(error, "alpha is %u and beta is %u; they are for tversky, not for %s",
                      args->alpha, args->beta, metric->name);
    if (!metric->prepare(args, request->facts, &request->scoring, error))
        return false;
    if (args->unique_pairs && !request->scoring.is_symmetric)
        return REJECT(error,
                      "unique_pairs needs a symmetric metric, but alpha is %u and beta is %u",
                      args->alpha, args->beta);
    if (args->exclusive && !request->scoring.has_cutoff)
        return REJECT(error, "exclusive is set; it needs a cutoff");
    return true;
}

static bool admit_results(struct request *request) {
    const bitmill_search_args *args = &request->args;
    bitmill_error *error = &request->job->error;
    const char *kind = request->metric->for_vectors ? "float_" : "";
    request->array = args->hits ? (any_hit *)args->hits : (any_hit *)args->float_hits;
    size_t array_bytes = size_product(size_product(args->k, args->query_count), sizeof(any_hit));
    if (!request->scoring.has_cutoff && args->k == 0)
        return REJECT(error, "k is 0 and there is no cutoff; give one or both");
    if (request->array && (args->k == 0 || array_bytes > PTRDIFF_MAX))
        return REJECT(
            error, "%shits is set and k is %zu; it needs a k for which queries x k fits in memory",
            kind, args->k);
    request->keeps_hits = request->array || args->on_hits || args->on_float_hits;
    if (!request->keeps_hits && !args->counts && args->query_count > 0)
        return REJECT(error, "counts, %shits and on_%shits are all NULL; set at least one", kind,
                      kind);
    return true;
}

bool request_open(struct request *request) {
    struct job *job = request->job;
    bitmill_search_args *args = &request->args;
    if (!job_admit_index(job, args->index))
        return false;
    request->facts = &args->index->facts;
    if (args->filter && args->filter->source_serial != args->index->serial)
        return REJECT(&job->error, "filter was made for another index, or another version of it");
    if (!admit_metric(request) || !admit_queries(job, args) || !admit_results(request))
        return false;

    const bitmill_index *targets = args->filter ? args->filter->rows : args->index;
    bool k_limits = args->k > 0 && args->k < index_live_rows(targets);
    /* A count up to k needs no selection, unless hits are dropped after it. */
    request->keeps_hits |= k_limits && args->unique_pairs;
    request->k = k_limits && request->keeps_hits ? args->k : 0;
    request->shards = list_shards(job, targets, &request->shard_count);
    return job_ok(job);
}

void request_close(struct request *request) {
    free(request->shards);
}

bitmill_status bitmill_search(bitmill_context *context, const bitmill_search_args *args,
                              const bitmill_call *call, bitmill_error *error) {
    struct job job;
    struct request request = {.job = &job};
    if (job_begin(&job, context, call, &request.args, sizeof request.args, args) &&
        request_open(&request))
        answer_request(&request);
    request_close(&request);
    return job_end(&job, error);
}
