/* bitmill_search, as far as checking its arguments. */
#include "request.h"

#include "chain.h"
#include "vectors/survey.h"

#include <stdlib.h>

/* The host must check every vector before any result is written. */
static bool admit_query_vectors(struct request *request) {
    struct job *job = request->job;
    bitmill_search_args *args = &request->args;
    if (args->queries.buffer) {
        size_t bytes = rows_extent(&request->query_format, args->query_count, args->query_bytes);
        struct view buffer = {.buffer = args->queries.buffer, .offset = args->queries.offset};
        request->query_copy = allocate(&job->error, bytes, 1);
        job_receive(job, buffer, request->query_copy, bytes);
        args->queries = (bitmill_input){.host = request->query_copy};
    }
    return job_reach_host(job) && admit_vectors(job, given_vectors(request), "queries");
}

static bool admit_queries(struct request *request) {
    struct job *job = request->job;
    bitmill_search_args *args = &request->args;
    const struct index_facts *facts = request->facts;
    request->query_format = facts->format;
    if (args->unique_pairs && !args->all_pairs)
        return REJECT(&job->error, "unique_pairs is set; it needs all_pairs");
    if (args->all_pairs) {
        if (is_given(args->queries) || (args->query_count && args->query_count != facts->next_row))
            return REJECT(&job->error, "all_pairs is set; leave queries and query_count zero");
        args->query_count = facts->next_row;
        job->blocking = true;
        return true;
    }
    bool are_vectors = holds_vectors(&facts->format);
    if (are_vectors)
        request->query_format.element =
            args->query_element ? args->query_element : BITMILL_ELEMENT_FLOAT32;
    if (are_vectors && !element_bytes(request->query_format.element))
        return REJECT(&job->error, "query_element is %d; it must be a bitmill_element",
                      args->query_element);
    return admit_rows(job, &request->query_format, "queries", args->queries, args->query_count,
                      "query_bytes", &args->query_bytes) &&
           (!are_vectors || args->query_count == 0 || admit_query_vectors(request));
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
    if ((args->alpha_thousandths || args->beta_thousandths) && metric->id != BITMILL_TVERSKY)
        return REJECT(
            error,
            "alpha_thousandths is %u and beta_thousandths is %u; they are for tversky, not for %s",
            args->alpha_thousandths, args->beta_thousandths, metric->name);
    if (!metric->prepare(args, request->facts, &request->scoring, error))
        return false;
    if (args->unique_pairs && !request->scoring.is_symmetric)
        return REJECT(error,
                      "unique_pairs needs a symmetric metric, but alpha_thousandths is %u and "
                      "beta_thousandths is %u",
                      args->alpha_thousandths, args->beta_thousandths);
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

static bool settle_candidates(struct request *request, size_t rows) {
    enum {
        CANDIDATES_PER_HIT = 10,
        FEWEST_CANDIDATES = 100
    };
    const bitmill_search_args *args = &request->args;
    bitmill_error *error = &request->job->error;
    if (args->k == 0 || (!request->keeps_hits && args->query_count > 0))
        return REJECT(error,
                      "the index has codes of one bit, which can find the best k but can neither "
                      "count nor list all hits; give k, and float_hits or on_float_hits");
    if (args->candidates && args->candidates < args->k)
        return REJECT(error, "candidates is %zu; it must be at least k, %zu", args->candidates,
                      args->k);
    size_t usual = larger(size_product(args->k, CANDIDATES_PER_HIT), FEWEST_CANDIDATES);
    request->k = smaller(args->k, rows);
    request->list_k = smaller(args->candidates ? args->candidates : usual, rows);
    return true;
}

/* `rows` can be hits. */
static bool settle_k(struct request *request, size_t rows) {
    const bitmill_search_args *args = &request->args;
    if (request->scoring.kernel == ESTIMATE_KERNEL)
        return settle_candidates(request, rows);
    if (args->candidates)
        return REJECT(&request->job->error,
                      "candidates is %zu, but the index is exact: its code_bits are 8",
                      args->candidates);
    bool k_limits = args->k > 0 && args->k < rows;
    /* A count up to k needs no selection, unless hits are dropped after it. */
    request->keeps_hits |= k_limits && args->unique_pairs;
    request->k = k_limits && request->keeps_hits ? args->k : 0;
    request->list_k = request->k;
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
    const bitmill_index *targets = args->filter ? args->filter->rows : args->index;
    if (!admit_metric(request) || !admit_queries(request) || !admit_results(request) ||
        !settle_k(request, index_live_rows(targets)))
        return false;
    request->shards = list_shards(job, targets, &request->shard_count);
    return job_ok(job);
}

void request_close(struct request *request) {
    free(request->shards);
    free(request->query_copy);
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
