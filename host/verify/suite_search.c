/* Runs a case of search. The index is built beforehand, and the whole query call is timed. */
#include "search_cases.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What a case owns, and what its callback heard in the run that is verified. */
struct search_state {
    uint8_t *rows;
    bitmill_index *index;
    bool has_run;

    uint64_t *counts;
    bitmill_hit *hits; /* queries x k, or the lists end to end */
    size_t *list_ends, list_count, capacity;
    bool out_of_order, out_of_memory;
};

static size_t query_count(const struct search_case *test) {
    return test->args.all_pairs ? test->rows.rows : test->args.query_count;
}

static void describe(const struct test_case *whole, FILE *label) {
    static const char *const deliveries[] = {"", ",lists", ",count"};
    const struct search_case *test = &whole->search;
    const bitmill_search_args *args = &test->args;
    bool hamming = args->metric == BITMILL_HAMMING;
    fprintf(label, "%zux%zux%zu,%s", test->rows.rows, query_count(test), test->rows.bits,
            hamming ? "hamming" : "tanimoto");
    if (args->cutoff.denominator && hamming)
        fprintf(label, "<=%" PRIu32, args->cutoff.numerator);
    else if (args->cutoff.denominator)
        fprintf(label, ">=%" PRIu32 "/%" PRIu32, args->cutoff.numerator, args->cutoff.denominator);
    if (args->k)
        fprintf(label, ",k=%zu", args->k);
    if (args->all_pairs)
        fputs(args->unique_pairs ? ",unique-pairs" : ",all-pairs", label);
    if (test->pattern != RANDOM_ROWS)
        fprintf(label, ",%s", row_pattern_names[test->pattern]);
    fprintf(label, "%s%s%s", deliveries[test->delivery],
            test->rows.high_bit_first ? ",high-first" : "",
            test->rows.max_device_bytes ? ",streamed" : "");
    if (test->padding)
        fprintf(label, ",padding=%zu", test->padding);
}

static size_t list_start(const struct search_state *state, size_t query) {
    return query ? state->list_ends[query - 1] : 0;
}

/* Timed runs only receive their lists. */
static bool keep_list(void *user, uint64_t query, const bitmill_hit *hits, size_t count) {
    const struct search_case *test = user;
    struct search_state *state = test->state;
    if (state->has_run)
        return true;
    state->out_of_order |= query != state->list_count || query >= query_count(test);
    if (state->out_of_order)
        return false;
    size_t start = list_start(state, query);
    if (start + count > state->capacity) {
        state->capacity = 2 * (start + count);
        bitmill_hit *grown = realloc(state->hits, state->capacity * sizeof *grown);
        state->out_of_memory = !grown;
        if (!grown)
            return false;
        state->hits = grown;
    }
    if (count)
        memcpy(state->hits + start, hits, count * sizeof *hits);
    state->list_ends[state->list_count++] = start + count;
    return true;
}

static void *poisoned_memory(struct trial *trial, size_t count, size_t size) {
    void *memory = trial_memory(trial, size_product(count, size));
    return memory ? memset(memory, POISON & 0xFF, count * size) : NULL;
}

static void add_results(struct trial *trial, struct search_case *test) {
    struct search_state *state = test->state;
    size_t queries = query_count(test);
    test->args.counts = state->counts = poisoned_memory(trial, queries, sizeof *state->counts);
    if (test->delivery == AS_ARRAY)
        test->args.hits = state->hits =
            poisoned_memory(trial, size_product(queries, test->args.k), sizeof *state->hits);
    if (test->delivery == AS_LISTS) {
        state->list_ends = trial_memory(trial, size_product(queries, sizeof *state->list_ends));
        test->args.on_hits = keep_list;
        test->args.user = test;
    }
}

static void build_index(struct trial *trial, struct search_case *test) {
    bitmill_report report = {sizeof report};
    double start = wall_seconds();
    if (bitmill_index_create(trial->workspace->context, &test->rows, &test->state->index,
                             &(bitmill_call){sizeof(bitmill_call), .report = &report},
                             &trial->error))
        return;
    test->args.index = test->state->index;
    trial->index = (struct index_cost){wall_seconds() - start - report.build_seconds,
                                       bitmill_index_bytes(test->args.index)};
    trial->held_bytes = test->rows.rows * divide_up(test->rows.bits, 8);
}

static void prepare(struct trial *trial) {
    struct search_case *test = &trial->test.search;
    size_t rows = test->rows.rows, pitch = divide_up(test->rows.bits, 8) + test->padding;
    test->state = trial_memory(trial, sizeof *test->state);
    if (!test->state)
        return;
    test->rows.struct_size = sizeof test->rows;
    test->rows.row_bytes = pitch;
    test->rows.input.host = test->state->rows = poisoned_memory(trial, rows, pitch);
    test->args.struct_size = sizeof test->args;
    uint8_t *queries = NULL;
    if (!test->args.all_pairs) {
        test->args.query_bytes = pitch;
        size_t span = size_product(test->args.query_count, pitch);
        queries =
            trial_input(trial, "queries", &test->args.queries, span ? span - test->padding : 0, 1);
    }
    add_results(trial, test);
    if (trial->error.status)
        return;

    struct population population = {test->pattern, rows, test->rows.bits, test->rows.high_bit_first,
                                    random_next(&trial->random)};
    generate_rows(&population, false, test->state->rows, rows, pitch, &trial->random);
    if (queries)
        generate_rows(&population, true, queries, test->args.query_count, pitch, &trial->random);
    build_index(trial, test);
    trial->work = (double)rows * (double)query_count(test);
}

static bitmill_status run(bitmill_context *context, struct trial *trial, const bitmill_call *call) {
    struct search_case *test = &trial->test.search;
    bitmill_status status = bitmill_search(context, &test->args, call, &trial->error);
    test->state->has_run = true;
    /* Selection ends on the host, so only the wall clock sees all of it. */
    call->report->device_seconds = 0;
    return status;
}

static void check_padding(const struct search_case *test, size_t query,
                          struct comparison *comparison) {
    for (size_t i = test->state->counts[query]; i < test->args.k; i++) {
        const bitmill_hit *hit = &test->state->hits[query * test->args.k + i];
        expect_bits(comparison, query, BITMILL_NO_ROW, hit->row);
        expect_integer(comparison, query, 0, hit->score.numerator);
        expect_integer(comparison, query, 1, hit->score.denominator);
    }
}

static void check(const struct trial *trial, struct comparison *comparison) {
    const struct search_case *test = &trial->test.search;
    const struct search_state *state = test->state;
    size_t queries = query_count(test);
    comparison->out_of_memory = state->out_of_memory;
    if (test->delivery == AS_LISTS) {
        /* The index is that of the first list to be missing or out of turn. */
        expect_integer(comparison, state->list_count, (int64_t)queries,
                       state->out_of_order ? -1 : (int64_t)state->list_count);
        for (size_t query = 0; query < state->list_count; query++)
            expect_integer(comparison, query,
                           (int64_t)(state->list_ends[query] - list_start(state, query)),
                           (int64_t)state->counts[query]);
    }
    FOR_SAMPLE(query, comparison, queries, affordable_queries(&test->rows, comparison)) {
        const bitmill_hit *hits = state->hits;
        if (hits)
            hits += test->delivery == AS_ARRAY ? query * test->args.k : list_start(state, query);
        compare_search(&test->rows, &test->args, query, hits, state->counts[query], comparison);
        if (test->delivery == AS_ARRAY)
            check_padding(test, query, comparison);
    }
}

static void release(struct trial *trial) {
    struct search_state *state = trial->test.search.state;
    if (!state)
        return;
    bitmill_index_destroy(state->index);
    free(state->rows);
    free(state->counts);
    free(state->hits);
    free(state->list_ends);
    free(state);
}

const struct suite search_suite = {
    &search_operation, "pair/s", list_search_cases, describe, prepare, run, check, release};
