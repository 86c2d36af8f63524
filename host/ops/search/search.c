/* bitmill_search: checks the arguments, and hands each query's hits to the caller in order. */
#include "batch.h"

#include <stdlib.h>

static bool validate_queries(struct job *job, bitmill_search_args *args) {
    const bitmill_index *index = args->index;
    if (!index)
        return REJECT(&job->error, "index is NULL");
    if (index->opencl != job->context->opencl)
        return REJECT(&job->error, "index belongs to another context");
    if (args->unique_pairs && !args->all_pairs)
        return REJECT(&job->error, "unique_pairs is set; it needs all_pairs");
    if (args->all_pairs &&
        (is_given(args->queries) || (args->query_count && args->query_count != index->args.rows)))
        return REJECT(&job->error, "all_pairs is set; leave queries and query_count zero");
    if (!admit_rows(job, &index->args, "queries", args->queries,
                    args->all_pairs ? 0 : args->query_count, "query_bytes", &args->query_bytes))
        return false;
    args->query_count = args->all_pairs ? index->args.rows : args->query_count;
    return true;
}

static bool validate_request(struct job *job, const bitmill_search_args *args) {
    bitmill_score cutoff = args->cutoff;
    bool has_cutoff = cutoff.numerator || cutoff.denominator;
    if (args->metric != BITMILL_HAMMING && args->metric != BITMILL_TANIMOTO)
        return REJECT(&job->error, "metric is %d; it must be a bitmill_metric", args->metric);
    if (has_cutoff && args->metric == BITMILL_HAMMING && cutoff.denominator != 1)
        return REJECT(&job->error, "cutoff is %u/%u; a Hamming radius must have the denominator 1",
                      cutoff.numerator, cutoff.denominator);
    if (args->metric == BITMILL_TANIMOTO && cutoff.numerator > cutoff.denominator)
        return REJECT(&job->error, "cutoff is %u/%u; a Tanimoto threshold must be from 0 to 1",
                      cutoff.numerator, cutoff.denominator);
    if (!has_cutoff && args->k == 0)
        return REJECT(&job->error, "k is 0 and there is no cutoff; give one or both");
    if (args->hits && (args->k == 0 || size_product(size_product(args->k, args->query_count),
                                                    sizeof(bitmill_hit)) > PTRDIFF_MAX))
        return REJECT(&job->error,
                      "hits is set and k is %zu; it needs a k for which queries x k fits in memory",
                      args->k);
    if (!args->hits && !args->counts && !args->on_hits && args->query_count > 0)
        return REJECT(&job->error, "counts, hits and on_hits are all NULL; set at least one");
    return true;
}

/* The worst hit that meets the cutoff. A threshold becomes the lowest score at or above it that
 * rows of this length can have, which fits a hit's fields and changes no answer. */
static uint64_t cutoff_as_hit(const bitmill_search_args *args, uint64_t bits) {
    bitmill_score cutoff = args->cutoff;
    if (cutoff.denominator == 0)
        return make_hit(0, 1, HIT_ROW_MASK);
    if (args->metric == BITMILL_HAMMING)
        return make_hit(bits - smaller(cutoff.numerator, bits), 1, HIT_ROW_MASK);
    uint64_t numerator = 1, denominator = 1;
    for (uint64_t either = 1; either <= bits; either++) {
        uint64_t common = divide_up(either * cutoff.numerator, cutoff.denominator);
        if (common * denominator < numerator * either) {
            numerator = common;
            denominator = either;
        }
    }
    return make_hit(numerator, denominator, HIT_ROW_MASK);
}

static bool scores_higher(uint64_t x, uint64_t y) {
    bitmill_score a = score_of(x), b = score_of(y);
    return (uint64_t)a.numerator * b.denominator > (uint64_t)b.numerator * a.denominator;
}

/* The segment whose next hit is the best. Earlier segments have lower rows, so they win ties. */
static size_t best_list(const struct list *lists, size_t segments) {
    size_t best = 0;
    for (size_t s = 1; s < segments; s++)
        if (lists[s].count &&
            (!lists[best].count || scores_higher(*lists[s].hits, *lists[best].hits)))
            best = s;
    return best;
}

/* Merges a query's lists, using them up, until `count` hits were taken. Returns how many
 * it wrote. */
static size_t merge(const struct search *search, struct list *lists, size_t count,
                    uint64_t lowest_row, bitmill_hit *to) {
    const bitmill_index *index = search->index;
    uint32_t hamming_bits = search->args.metric == BITMILL_HAMMING ? (uint32_t)index->args.bits : 0;
    bitmill_hit *next = to;
    for (size_t run = index->segment_count == 1 ? count : 1; count > 0; count -= run) {
        size_t best = best_list(lists, index->segment_count),
               first_row = index->segments[best].first_row;
        for (const uint64_t *hit = lists[best].hits, *end = hit + run; hit < end; hit++) {
            bitmill_hit found = {first_row + (*hit & HIT_ROW_MASK), score_of(*hit)};
            if (hamming_bits)
                found.score.numerator = hamming_bits - found.score.numerator;
            if (found.row >= lowest_row)
                *next++ = found;
        }
        lists[best].hits += run;
        lists[best].count -= run;
    }
    return (size_t)(next - to);
}

/* Room for one query's hits, where the caller gave none. */
struct spare {
    bitmill_hit *hits;
    size_t capacity;
};

static bitmill_hit *room_for(struct job *job, struct spare *spare, size_t count) {
    if (!spare->hits || count > spare->capacity) {
        free(spare->hits);
        spare->capacity = count + count / 2;
        spare->hits = allocate(&job->error, spare->capacity, sizeof(bitmill_hit));
    }
    return spare->hits;
}

/* Returns whether to go on. */
static bool deliver(const struct batch *batch, size_t query, struct spare *spare) {
    const struct search *search = batch->search;
    const bitmill_search_args *args = &search->args;
    struct list *lists = lists_of(batch, query);
    size_t number = batch->first_query + query, count = 0;
    for (size_t s = 0; s < search->index->segment_count; s++)
        count += lists[s].count;
    count = args->k ? smaller(count, args->k) : count;

    bitmill_hit *hits = NULL;
    if (batch->answers.buffer) {
        hits = args->hits + number * args->k;
    } else if (search->keeps_hits) {
        hits = args->hits ? args->hits + number * args->k : room_for(search->job, spare, count);
        if (!hits)
            return false;
        count = merge(search, lists, count, args->unique_pairs ? number : 0, hits);
        for (size_t i = count; args->hits && i < args->k; i++)
            hits[i] = (bitmill_hit){BITMILL_NO_ROW, {0, 1}};
    }
    if (args->counts)
        args->counts[number] = count;
    return !args->on_hits || args->on_hits(args->user, number, hits, count);
}

static bool deliver_batch(struct batch *batch, struct spare *spare) {
    struct job *job = batch->search->job;
    const struct block *first_found = batch->blocks;
    for (size_t query = 0; query < batch->queries.count && job_ok(job);) {
        for (size_t end = batch_complete(batch, query); query < end && job_ok(job); query++)
            if (!deliver(batch, query, spare))
                return false;
        batch_forget(batch, first_found);
    }
    return job_ok(job);
}

static void run(struct job *job, const bitmill_search_args *args) {
    const bitmill_index *index = args->index;
    bool limits = args->k > 0 && args->k < index->args.rows;
    /* Counting needs no selection, unless every pair would be counted or hits are dropped
     * after it. */
    bool keeps_hits = args->hits || args->on_hits ||
                      (limits && (args->unique_pairs || !args->cutoff.denominator));
    struct search search = {job,
                            *args,
                            index,
                            limits && keeps_hits ? args->k : 0,
                            cutoff_as_hit(args, index->args.bits),
                            keeps_hits};
    struct spare spare = {0};
    size_t step = batch_size(&search);
    job_choose(job, &search_operation, &(struct search_problem){smaller(step, args->query_count)});
    bool goes_on = job_ok(job);
    const char *variant = job->report.variant;
    for (size_t first = 0; first < args->query_count && goes_on; first += step) {
        struct batch batch;
        batch_open(&batch, &search, first, smaller(step, args->query_count - first));
        goes_on = deliver_batch(&batch, &spare);
        batch_close(&batch);
    }
    job->report.variant = variant; /* a few retried queries may have taken another */
    free(spare.hits);
}

bitmill_status bitmill_search(bitmill_context *context, const bitmill_search_args *args,
                              const bitmill_call *call, bitmill_error *error) {
    struct job job;
    bitmill_search_args own;
    if (job_begin(&job, context, call, &own, sizeof own, args) && validate_queries(&job, &own) &&
        validate_request(&job, &own))
        run(&job, &own);
    return job_end(&job, error);
}
