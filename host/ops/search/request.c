#include "request.h"

#include "chain.h"
#include "hit_arrays.h"
#include "index/deferred.h"
#include "index/placement.h"
#include "plan.h"

#include <stdlib.h>

/* ---- Shards ---- */

static void extend(struct shard *shard, const struct row_block *block) {
    shard->is_consecutive &=
        !block->numbers && block->first_row == shard->first_number + shard->rows;
    if (!shard->is_consecutive)
        shard->first_number = 0;
    shard->rows += block->count;
    shard->segment_count++;
}

/* Adds shards for segments of one device. Returns the place after the last. */
static struct shard *add_shards(const struct device *device, const struct segment *segments,
                                size_t count, struct shard *next) {
    struct shard *shard = NULL;
    for (const struct segment *segment = segments; segment < segments + count; segment++) {
        if (!shard || shard->rows + segment->block.count > most_shard_rows(device)) {
            shard = next++;
            *shard = (struct shard){.segments = segment,
                                    .is_consecutive = true,
                                    .first_number = segment->block.first_row};
        }
        extend(shard, &segment->block);
    }
    return next;
}

static struct shard *list_shards(struct job *job, const bitmill_index *index, size_t *count) {
    /* One allocation holds the shards and, after them, their segments sorted by device. */
    struct shard *shards =
        allocate(&job->error, index->segment_count, sizeof(struct shard) + sizeof(struct segment));
    *count = 0;
    if (!shards)
        return NULL;
    struct segment *sorted = (struct segment *)(shards + index->segment_count);
    struct shard *next = shards;
    for (size_t device = 0; device < job_device_count(job); device++) {
        size_t own = 0;
        for (size_t i = 0; i < index->segment_count; i++)
            if (index->segments[i].device == device)
                sorted[own++] = index->segments[i];
        next = add_shards(job_device_at(job, device), sorted, own, next);
        sorted += own;
    }
    *count = (size_t)(next - shards);
    return shards;
}

size_t shard_rows_below(const struct shard *shard, uint64_t number, bool *is_here) {
    *is_here = shard->is_consecutive && number - shard->first_number < shard->rows;
    if (*is_here)
        return number - shard->first_number;
    size_t below = 0;
    for (size_t i = 0; i < shard->segment_count; i++) {
        const struct row_block *block = &shard->segments[i].block;
        size_t own = rows_below(block, number);
        below += own;
        if (own < block->count) {
            *is_here = number_at(block, own) == number;
            break;
        }
    }
    return below;
}

void number_hits(const struct shard *shard, any_hit *hits, size_t count) {
    for (size_t i = 0; !shard->is_consecutive && i < count; i++) {
        const struct segment *segment = shard->segments;
        size_t ordinal = hits[i].row;
        while (ordinal >= segment->block.count)
            ordinal -= segment++->block.count;
        hits[i].row = number_at(&segment->block, ordinal);
    }
}

/* ---- Validation ---- */

static bool may_flush(const struct job *job) {
    bool may = false;
    for (size_t device = 0; device < job_device_count(job); device++)
        may |= !job_device_at(job, device)->keeps_subnormals;
    return may;
}

/* Every vector is validated before any result is written. Those in a buffer stay there, unless the
 * device cannot inspect them, other devices need them too, or a copy costs less than a launch. */
/* A GPU validates a batch of queries and finds their scales in a tenth of the host's time. */
static bool is_worth_uploading_queries(const struct job *job, const struct request *request) {
    size_t bytes = request->args.query_count * row_bytes_of(&request->query_format);
    return job->device->info.type == BITMILL_DEVICE_GPU && job_device_count(job) == 1 &&
           request->facts->format.code_bits == 8 && bytes >= 32 * small_copy_bytes(job->device) &&
           bytes <= job_budget(job, 64 * MIB) &&
           can_inspect_vectors(job, &request->query_format, (struct raw_rows){0});
}

static bool validate_query_vectors(struct job *job, struct request *request) {
    bitmill_search_args *args = &request->args;
    const struct row_format *format = &request->query_format;
    if (args->queries.host && is_worth_uploading_queries(job, request)) {
        struct region rows = {0, row_bytes_of(format), args->query_count, args->query_bytes};
        struct view copy = job_read(job, args->queries, rows);
        args->queries = (bitmill_input){.buffer = copy.buffer, .offset = copy.offset};
        args->query_bytes = rows.row_bytes;
    }
    if (args->queries.buffer) {
        struct raw_rows given = {.view = {args->queries.buffer, args->queries.offset},
                                 .count = args->query_count,
                                 .pitch = args->query_bytes};
        size_t bytes = rows_extent(format, given.count, given.pitch);
        if (bytes > small_copy_bytes(job->device) && job_device_count(job) == 1 &&
            can_inspect_vectors(job, format, given)) {
            if (has_scales(format))
                given.scales = job_scratch(job, given.count * sizeof(struct scale));
            request->query_scales = given.scales;
            return inspect_vectors(job, format, given, "queries", 0);
        }
        request->query_copy = allocate(&job->error, bytes, 1);
        job_receive(job, given.view, request->query_copy, bytes);
        args->queries = (bitmill_input){.host = request->query_copy};
    }
    struct host_vectors queries = given_vectors(request);
    if (!job_reach_host(job) || !validate_vectors(job, queries, "queries"))
        return false;
    request->has_tiny_queries = may_flush(job) && has_tiny_elements(&queries);
    return true;
}

static bool validate_queries(struct job *job, struct request *request) {
    bitmill_search_args *args = &request->args;
    const struct index_facts *facts = request->facts;
    request->query_format = facts->format;
    if (args->unique_pairs && !args->all_pairs)
        return REJECT(&job->error, "unique_pairs is set; it needs all_pairs");
    if (args->earlier && (!args->all_pairs || args->unique_pairs))
        return REJECT(&job->error, "earlier is set; it needs all_pairs, without unique_pairs");
    if (args->all_pairs) {
        if (is_given(args->queries) || (args->query_count && args->query_count != facts->next_row))
            return REJECT(&job->error, "all_pairs is set; leave queries and query_count zero");
        args->query_count = facts->next_row;
        for (size_t i = 0; i < args->index->segment_count;
             i++) /* only a device's rows were looked at */
            request->has_tiny_queries |= may_flush(job) && (!args->index->segments[i].raw_owner ||
                                                            args->index->segments[i].raw.has_tiny);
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
    return validate_rows(job, &request->query_format, "queries", args->queries, args->query_count,
                         "query_bytes", &args->query_bytes) &&
           (!are_vectors || args->query_count == 0 || validate_query_vectors(job, request));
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

static bool validate_metric(struct request *request, bitmill_error *error) {
    const bitmill_search_args *args = &request->args;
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

static bool validate_results(struct request *request, bitmill_error *error) {
    const bitmill_search_args *args = &request->args;
    const char *kind = request->metric->for_vectors ? "float_" : "";
    size_t array_bytes = size_product(size_product(args->k, args->query_count), sizeof(any_hit));
    if (!request->scoring.has_cutoff && args->k == 0)
        return REJECT(error, "k is 0 and there is no cutoff; give one or both");
    if (!args->hit_rows != !args->hit_scores || (args->hit_rows && hit_array(args)))
        return REJECT(error, "set both hit_rows and hit_scores, or neither, and not beside %shits",
                      kind);
    if (has_arrays(args) && (args->k == 0 || array_bytes > PTRDIFF_MAX))
        return REJECT(error,
                      "%s%s is set and k is %zu; it needs a k for which queries x k fits in memory",
                      args->hit_rows ? "" : kind, args->hit_rows ? "hit_rows" : "hits", args->k);
    request->keeps_hits = has_arrays(args) || args->on_hits || args->on_float_hits;
    if (!request->keeps_hits && !args->counts && args->query_count > 0)
        return REJECT(error, "counts, %shits and on_%shits are all NULL; set at least one", kind,
                      kind);
    return true;
}

static bool validate_matrix(struct job *job, struct request *request) {
    const bitmill_scores_args *args = request->matrix;
    size_t count = size_product(request->args.query_count, request->facts->next_row);
    request->keeps_hits = true;
    request->matrix_stays_on_device =
        args->scores.buffer && request->metric->for_vectors && job_device_count(job) == 1 &&
        !may_flush(job) && index_live_rows(request->args.index) == request->facts->next_row;
    if (!args->on_scores)
        return job_check_operand(job, "scores", as_input(args->scores), count,
                                 score_bytes(args->metric));
    return !is_given(as_input(args->scores)) ||
           REJECT(&job->error, "both scores and on_scores are set; set one");
}

static bool resolve_candidates(struct request *request, size_t rows, bitmill_error *error) {
    enum {
        CANDIDATES_PER_HIT = 10,
        FEWEST_CANDIDATES = 100
    };
    const bitmill_search_args *args = &request->args;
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

/* Sets `k` and `list_k`, given how many rows can be hits. */
static bool resolve_k(struct request *request, size_t rows, bitmill_error *error) {
    const bitmill_search_args *args = &request->args;
    if (request->scoring.kernel == ESTIMATE_KERNEL)
        return resolve_candidates(request, rows, error);
    if (args->candidates)
        return REJECT(error, "candidates is %zu, but the index is exact: its code_bits are 8",
                      args->candidates);
    bool k_limits = args->k > 0 && args->k < rows;
    /* A count up to k needs no selection, unless pairs that were found twice are then dropped. */
    request->keeps_hits |= args->k && args->unique_pairs;
    request->k = k_limits && request->keeps_hits ? args->k : 0;
    /* If all rows are hits, it pays to know how many each list will have. */
    if (!k_limits && !request->scoring.has_cutoff && !skips_lower_rows(request) &&
        request->keeps_hits)
        request->k = rows;
    request->list_k = request->k;
    return true;
}

/* ---- Filters ---- */

static bool validate_filter(const bitmill_search_args *args, const bitmill_filter *filter,
                            size_t query, bitmill_error *error) {
    if (!filter)
        return REJECT(error, "filters[%zu] is NULL; every query needs one", query);
    return filter->lineage == args->index->lineage ||
           REJECT(error, "the filter was made for another index");
}

static int compare_addresses(const void *left, const void *right) {
    uintptr_t a = *(const uintptr_t *)left, b = *(const uintptr_t *)right;
    return (a > b) - (a < b);
}

static size_t count_different(const bitmill_filter *const *filters, size_t count,
                              bitmill_error *error) {
    uintptr_t *sorted = allocate(error, count, sizeof *sorted);
    size_t different = 0;
    for (size_t i = 0; sorted && i < count; i++)
        sorted[i] = (uintptr_t)filters[i];
    if (sorted)
        qsort(sorted, count, sizeof *sorted, compare_addresses);
    for (size_t i = 0; sorted && i < count; i++)
        different += i == 0 || sorted[i] != sorted[i - 1];
    free(sorted);
    return different;
}

static bool resolve_filters(struct job *job, struct request *request) {
    const bitmill_search_args *args = &request->args;
    if (args->filter && args->filters)
        return REJECT(&job->error, "both filter and filters are set; set one");
    const bitmill_filter *const *filters = args->filters ? args->filters : &args->filter;
    size_t count = args->filters ? args->query_count : args->filter != NULL;
    double passing = 0;
    for (size_t i = 0; i < count; i++) {
        if (!validate_filter(args, filters[i], i, &job->error))
            return false;
        passing += (double)filters[i]->count;
    }
    request->passing_fraction = 1;
    if (count == 0)
        return true;
    request->filter_count = count_different(filters, count, &job->error);
    request->passing_fraction =
        (passing + 1) / ((double)count * (double)args->index->facts.next_row + 1);
    return job_ok(job);
}

static bool resolve_targets(struct job *job, struct request *request,
                            const bitmill_index *targets) {
    free(request->shards);
    request->shards = NULL;
    if (job_ok(job) && resolve_k(request, index_live_rows(targets), &job->error))
        request->shards = list_shards(job, targets, &request->shard_count);
    return job_ok(job);
}

/* Replaces a filter that all queries share with an index of its rows, if that is faster. */
static void consider_gathering(struct job *job, struct request *request) {
    const bitmill_search_args *args = &request->args;
    if (request->filter_count != 1 ||
        !is_worth_gathering(request, job->device, filter_of(request, 0)->count,
                            device_allowance(job, args->index)))
        return;
    request->gathered = gather_filtered_rows(job, args->index, filter_of(request, 0),
                                             !too_few_to_quantise_for(args->query_count));
    request->filter_count = 0;
    request->passing_fraction = 1;
    resolve_targets(job, request, request->gathered);
}

bool request_open(struct job *job, struct request *request) {
    bitmill_search_args *args = &request->args;
    if (!validate_index(job, args->index))
        return false;
    args->index = index_for_search(job, args->index);
    if (!args->index)
        return false;
    request->facts = &args->index->facts;
    if (!validate_metric(request, &job->error) || !validate_queries(job, request) ||
        !outputs_open(job, args, &request->outputs) ||
        !(request->matrix ? validate_matrix(job, request)
                          : validate_results(request, &job->error)) ||
        !resolve_filters(job, request))
        return false;
    if (resolve_targets(job, request, args->index))
        consider_gathering(job, request);
    return job_ok(job);
}

void request_close(struct job *job, struct request *request) {
    if (request->gathered)
        job_wait(job); /* after a failure, kernels may still be reading its rows from the host */
    bitmill_index_destroy(request->gathered);
    for (size_t s = 0; request->shards && s < request->shard_count; s++) {
        const struct shard *shard = &request->shards[s];
        for (size_t i = 0; shard->heads && i < shard->segment_count; i++)
            shared_release(shard->heads[i].heads.owner);
        free(shard->heads);
    }
    free(request->shards);
    free(request->query_copy);
    outputs_close(&request->outputs);
}
