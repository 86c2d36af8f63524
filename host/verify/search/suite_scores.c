/* The test cases of the score matrix. Each takes its index and queries from a case of search. */
#include "case_makers.h"
#include "harness.h"
#include "hit_arrays.h"
#include "search_state.h"

#include <string.h>

static struct test_case matrix_of(size_t rows, size_t queries, size_t length,
                                  enum row_pattern pattern, bitmill_metric metric) {
    return with_results(nearest(rows, queries, length, pattern, metric, 0), AS_COUNTS);
}

static void list_cases(const struct case_request *request) {
    offer(request, matrix_of(40, 3, 70, VARIED_ROWS, BITMILL_TANIMOTO));
    offer(request, matrix_of(40, 3, 19, ZERO_ROWS, BITMILL_COSINE));
    offer(request, matrix_of(70, 20, 9, RANDOM_ROWS, BITMILL_L2));
    if (request->quick)
        return;
    struct test_case kinds[] = {matrix_of(600, 70, 521, VARIED_ROWS, BITMILL_HAMMING),
                                matrix_of(600, 70, 521, SPARSE_ROWS, BITMILL_DICE),
                                matrix_of(600, 70, 33, VARIED_ROWS, BITMILL_DOT)};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        offer(request, streamed(kinds[i], 32 * KIB));
        offer(request, all_pairs(thinned(grown(kinds[i], 9, 31), i == 1 ? 0.05 : 0.4), false));
    }
    offer(request, thinned(kinds[0], 1));
    offer(request, matrix_of(0, 2, 8, RANDOM_ROWS, BITMILL_HAMMING));
    offer(request, matrix_of(2, 0, 8, RANDOM_ROWS, BITMILL_L2));
    offer(request, matrix_of(300, 5, 40, TINY_ROWS, BITMILL_L2));
    offer(request, matrix_of(20, 3, BITMILL_MAX_SEARCH_BITS, VARIED_ROWS, BITMILL_TANIMOTO));
    offer(request, matrix_of(1300, 1100, 16, RANDOM_ROWS, BITMILL_TANIMOTO)); /* several pieces */

    struct test_case weighted = matrix_of(300, 40, 14, VARIED_ROWS, BITMILL_TVERSKY);
    offer(request, tversky(weighted, 997, 100));
    offer(request, tversky(weighted, 1000, 0));
    offer(request, tversky(weighted, 0, 0));

    struct test_case halves = matrix_of(300, 17, 48, CLUSTERED_ROWS, BITMILL_COSINE);
    halves.search.rows.element = BITMILL_ELEMENT_FLOAT16;
    halves.search.rows.code_bits = 1;
    halves.search.padding = 3;
    offer(request, halves);
}

static void describe(const struct test_case *whole, FILE *label) {
    struct test_case test = with_results(*whole, AS_ARRAY); /* which adds nothing to the label */
    search_suite.describe(&test, label);
}

static size_t line_bytes(const struct search_case *test) {
    return test->rows.rows * score_bytes(test->args.metric);
}

/* The matrix takes the place of the search's hits. */
static void prepare(struct trial *trial) {
    search_suite.prepare(trial);
    struct search_case *test = &trial->test.search;
    size_t bytes = size_product(queries_of(test), line_bytes(test));
    if (test->state && (test->state->hits = trial_memory(trial, bytes)))
        memset(test->state->hits, POISON & 0xFF, bytes);
}

static bitmill_status run(bitmill_context *context, struct trial *trial, const bitmill_call *call) {
    bitmill_scores_args args = scores_args_of(&trial->test.search.args);
    args.scores.host = trial->test.search.state->hits;
    bitmill_status status = bitmill_scores(context, &args, call, &trial->error);
    call->report->device_seconds = 0; /* 0 selects the wall clock, which includes the host's work */
    return status;
}

static void compare(const struct trial *trial, struct comparison *comparison) {
    const struct search_case *test = &trial->test.search;
    const struct searched_rows *searched = &test->state->searched;
    FOR_SAMPLE(query, comparison, queries_of(test), queries_within_budget(searched, comparison))
        compare_score_line(searched, &test->args, query,
                           test->state->hits + query * line_bytes(test), test->rows.rows,
                           comparison);
}

const struct suite scores_suite = {.operation = &scores_operation,
                                   .unit = "pair/s",
                                   .borrows_kernels = true,
                                   .list_cases = list_cases,
                                   .describe = describe,
                                   .prepare = prepare,
                                   .run = run,
                                   .compare = compare,
                                   .release = release_search,
                                   .annotate = annotate_search};
