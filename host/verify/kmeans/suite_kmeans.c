/* The cases of k-means, and how one runs. The index is built beforehand, and the call is timed. */
#include "reference_kmeans.h"
#include "search/case_makers.h"
#include "search/search_state.h"

#include <stdlib.h>
#include <string.h>

/* ---- Cases ---- */

static struct test_case clusters(size_t rows, size_t k, size_t dimensions, enum row_pattern pattern,
                                 bitmill_metric metric) {
    struct test_case test = all_pairs(nearest(rows, 0, dimensions, pattern, metric, 0), false);
    return (struct test_case){.on_host = true,
                              .kmeans = {.search = with_results(test, AS_COUNTS).search,
                                         .args = {.k = k, .iterations = 3}}};
}

static struct test_case with_iterations(struct test_case test, size_t iterations) {
    test.kmeans.args.iterations = iterations;
    return test;
}

static struct test_case by_plus_plus(struct test_case test) {
    test.kmeans.args.start = BITMILL_KMEANS_PLUS_PLUS;
    return test;
}

static struct test_case with_empty_clusters(struct test_case test) {
    test.kmeans.repeats_centres = true;
    return test;
}

/* Sizes around the tile edges, and rows that are hard cases for the error bound. */
static void list_scan_cases(const struct case_request *request, bitmill_metric metric) {
    offer(request, clusters(1, 1, 1, RANDOM_ROWS, metric));
    offer(request, clusters(257, 33, 130, RANDOM_ROWS, metric));
    offer(request, with_iterations(clusters(531, 129, 384, CLUSTERED_ROWS, metric), 1));
    offer(request, with_iterations(clusters(270, 140, 417, RANDOM_ROWS, metric), 1));
    offer(request, with_iterations(clusters(1500, 1100, 7, RANDOM_ROWS, metric), 1));
    static const enum row_pattern patterns[] = {
        SPARSE_ROWS, VARIED_ROWS,   NEARLY_EQUAL_ROWS, LAST_BIT_ROWS, WHOLE_ROWS, HUGE_ROW,
        ZERO_ROWS,   DRIFTING_ROWS, HUGE_DIMENSION,    TINY_ROWS,     VAST_ROWS,  ALIGNED_ROWS};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        struct test_case test = clusters(200, 35, 40, patterns[i], metric);
        /* Cosines cannot tell these rows apart, so k-means only agrees to label them. */
        bool are_too_close = metric == BITMILL_COSINE &&
                             (patterns[i] == NEARLY_EQUAL_ROWS || patterns[i] == LAST_BIT_ROWS ||
                              patterns[i] == ALIGNED_ROWS);
        offer(request, are_too_close ? with_iterations(test, 0) : test);
    }
}

/* Cases for the iteration logic, which does not depend on the scan's variant. */
static void list_turn_cases(const struct case_request *request, bitmill_metric metric) {
    struct test_case test = clusters(2000, 20, 24, CLUSTERED_ROWS, metric);
    offer(request, with_iterations(test, 0));
    offer(request, with_iterations(test, 100));
    offer(request, by_plus_plus(clusters(900, 300, 9, RANDOM_ROWS, metric)));
    offer(request, by_plus_plus(clusters(300, 10, 5, ZERO_ROWS, metric)));
    offer(request, clusters(4000, 3, 16, DUPLICATE_ROWS, metric));
    offer(request, clusters(64, 64, 8, RANDOM_ROWS, metric));
    offer(request, with_empty_clusters(clusters(40, 30, 8, VARIED_ROWS, metric)));
    offer(request, with_empty_clusters(clusters(300, 12, 5, ZERO_ROWS, metric)));
    offer(request, with_empty_clusters(thinned(grown(test, 3, 100), 0.1)));
    offer(request, with_empty_clusters(streamed(thinned(test, 0.1), 32 * KIB)));
    for (bitmill_element element = BITMILL_ELEMENT_FLOAT16; element <= BITMILL_ELEMENT_UINT8;
         element++)
        offer(request, made_of(clusters(500, 9, 21, RANDOM_ROWS, element % 2 ? metric : BITMILL_L2),
                               element, 0));
}

static void list_cases(const struct case_request *request) {
    if (request->quick) {
        offer(request, with_iterations(clusters(21, 3, 5, RANDOM_ROWS, BITMILL_L2), 2));
        offer(request, with_iterations(
                           with_empty_clusters(clusters(13, 4, 9, ZERO_ROWS, BITMILL_COSINE)), 1));
        return;
    }
    static const bitmill_metric metrics[] = {BITMILL_L2, BITMILL_COSINE};
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        list_scan_cases(request, metrics[i]);
        if (!request->variant->tensor_cores)
            list_turn_cases(request, metrics[i]);
    }
}

/* ---- Running a case ---- */

static void describe(const struct test_case *whole, FILE *label) {
    const struct kmeans_case *test = &whole->kmeans;
    const struct search_case *search = &test->search;
    fprintf(label, "%zux%zux%zu,%s,%s,iterations=%zu,%.32s", search->rows.rows, test->args.k,
            search->rows.dimensions, bitmill_metric_name(search->args.metric),
            test->repeats_centres ? "repeated" : bitmill_kmeans_start_name(test->args.start),
            test->args.iterations,
            search->given.name ? search->given.name : row_pattern_names[search->pattern]);
    describe_history(search, label);
}

/* The case's rows must be float32. */
static float *repeat_first_rows(struct trial *trial, const bitmill_index_args *rows, size_t k) {
    size_t bytes = rows->dimensions * sizeof(float);
    char *centres = trial_memory(trial, k * bytes);
    for (size_t i = 0; centres && i < k; i++)
        memcpy(centres + i * bytes, (const char *)rows->input.host + i / 2 * rows->row_bytes,
               bytes);
    return (float *)centres;
}

static void prepare(struct trial *trial) {
    search_suite.prepare(trial);
    struct kmeans_case *test = &trial->test.kmeans;
    const bitmill_index_args *rows = &test->search.rows;
    bitmill_kmeans_args *args = &test->args;
    args->struct_size = sizeof *args;
    args->index = test->search.args.index;
    args->seed = random_next(&trial->random);
    if (test->repeats_centres)
        args->first_centres = repeat_first_rows(trial, rows, args->k);
    args->centres = trial_memory(trial, args->k * rows->dimensions * sizeof *args->centres);
    args->labels = trial_memory(trial, rows->rows * sizeof *args->labels);
    args->scores = trial_memory(trial, rows->rows * sizeof *args->scores);
    args->summary = trial_memory(trial, sizeof *args->summary);
}

/* Each row counts as work once per assignment step. The wall clock times the call, as for
 * search. */
static bitmill_status run(bitmill_context *context, struct trial *trial, const bitmill_call *call) {
    const struct kmeans_case *test = &trial->test.kmeans;
    bitmill_status status = bitmill_kmeans(context, &test->args, call, &trial->error);
    trial->work = (double)test->search.rows.rows * (double)(test->args.summary->iterations + 1);
    return status;
}

static void compare(const struct trial *trial, struct comparison *comparison) {
    const struct kmeans_case *test = &trial->test.kmeans;
    compare_kmeans(trial->workspace->context, &test->search.state->searched, &test->args,
                   comparison);
}

static void release(struct trial *trial) {
    const bitmill_kmeans_args *args = &trial->test.kmeans.args;
    free((void *)args->first_centres);
    free(args->centres);
    free(args->labels);
    free(args->scores);
    free(args->summary);
    release_search(trial);
}

const struct suite kmeans_suite = {.operation = &kmeans_operation,
                                   .unit = "row/s",
                                   .list_cases = list_cases,
                                   .describe = describe,
                                   .prepare = prepare,
                                   .run = run,
                                   .compare = compare,
                                   .release = release};
