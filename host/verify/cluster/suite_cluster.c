/* Runs a case of clustering or picking. The index is built beforehand, and the call is timed. */
#include "harness.h"
#include "references.h"
#include "search/search_state.h"
#include "search/true_scores.h"

#include <stdlib.h>
#include <string.h>

static void describe_rows(struct search_case test, FILE *label) {
    fprintf(label, "%zux%zu,", test.rows.rows,
            holds_vectors(&test.rows) ? test.rows.dimensions : test.rows.bits);
    test.args.all_pairs = false;
    describe_criteria(&test, label);
    fprintf(label, ",%.32s", test.given.name ? test.given.name : row_pattern_names[test.pattern]);
    describe_history(&test, label);
}

/* Allocates an output, filled with values that no correct call leaves. */
static void *result_memory(struct trial *trial, size_t count, size_t size) {
    void *memory = trial_memory(trial, size_product(count, size));
    return memory ? memset(memory, POISON & 0xFF, count * size) : NULL;
}

/* Much of the work is on the host. A device time of 0 makes the harness use the wall clock. */
static bitmill_status by_wall_clock(const bitmill_call *call, bitmill_status status) {
    call->report->device_seconds = 0;
    return status;
}

static void describe_clustering(const struct test_case *whole, FILE *label) {
    const bitmill_cluster_args *args = &whole->cluster.clustering;
    fprintf(label, "%s,%s", bitmill_cluster_method_name(args->method),
            args->reorder ? "reorder," : "");
    describe_rows(whole->cluster.search, label);
}

static void prepare_clustering(struct trial *trial) {
    search_suite.prepare(trial);
    const bitmill_search_args *criteria = &trial->test.cluster.search.args;
    bitmill_cluster_args *args = &trial->test.cluster.clustering;
    size_t rows = trial->test.cluster.search.rows.rows;
    *args = (bitmill_cluster_args){.struct_size = sizeof *args,
                                   .index = criteria->index,
                                   .metric = criteria->metric,
                                   .alpha_thousandths = criteria->alpha_thousandths,
                                   .beta_thousandths = criteria->beta_thousandths,
                                   .cutoff = criteria->cutoff,
                                   .float_cutoff = criteria->float_cutoff,
                                   .exclusive = criteria->exclusive,
                                   .method = args->method,
                                   .reorder = args->reorder};
    args->labels = result_memory(trial, rows, sizeof *args->labels);
    args->centres = result_memory(trial, rows, sizeof *args->centres);
    args->cluster_count = result_memory(trial, 1, sizeof *args->cluster_count);
    trial->work = (double)rows;
}

static bitmill_status run_clustering(bitmill_context *context, struct trial *trial,
                                     const bitmill_call *call) {
    return by_wall_clock(
        call, bitmill_cluster(context, &trial->test.cluster.clustering, call, &trial->error));
}

static void compare_clustering(const struct trial *trial, struct comparison *comparison) {
    const struct cluster_case *test = &trial->test.cluster;
    compare_clusters(&test->search.state->searched, test->search.rows.rows, &test->clustering,
                     comparison);
}

static void release_clustering(struct trial *trial) {
    bitmill_cluster_args *args = &trial->test.cluster.clustering;
    free(args->labels);
    free(args->centres);
    free(args->cluster_count);
    release_search(trial);
}

const struct suite cluster_suite = {.operation = &cluster_operation,
                                    .unit = "row/s",
                                    .borrows_kernels = true,
                                    .list_cases = list_cluster_cases,
                                    .describe = describe_clustering,
                                    .prepare = prepare_clustering,
                                    .run = run_clustering,
                                    .compare = compare_clustering,
                                    .release = release_clustering,
                                    .annotate = annotate_search};

static void describe_picking(const struct test_case *whole, FILE *label) {
    const bitmill_pick_args *args = &whole->cluster.picking;
    fprintf(label, "n=%zu,", args->count);
    if (args->first_count)
        fprintf(label, "first=%zu,", args->first_count);
    describe_rows(whole->cluster.search, label);
}

/* Draws random live rows, which may repeat. */
static uint64_t *draw_first_rows(struct trial *trial, const bitmill_pick_args *args,
                                 uint64_t next_row) {
    uint64_t *first = trial_memory(trial, args->first_count * sizeof *first);
    for (size_t drawn = 0; first && drawn < args->first_count;) {
        first[drawn] = random_below(&trial->random, next_row);
        drawn += bitmill_index_has_row(args->index, first[drawn]);
    }
    return first;
}

static void prepare_picking(struct trial *trial) {
    search_suite.prepare(trial);
    const bitmill_search_args *criteria = &trial->test.cluster.search.args;
    bitmill_pick_args *args = &trial->test.cluster.picking;
    bitmill_index_info info = {.struct_size = sizeof info};
    if (trial->error.status || bitmill_index_describe(criteria->index, &info, &trial->error))
        return;
    size_t count = smaller(args->count, info.rows);
    *args = (bitmill_pick_args){.struct_size = sizeof *args,
                                .index = criteria->index,
                                .metric = criteria->metric,
                                .alpha_thousandths = criteria->alpha_thousandths,
                                .beta_thousandths = criteria->beta_thousandths,
                                .count = count,
                                .first_count = smaller(args->first_count, count),
                                .cutoff = criteria->cutoff,
                                .exclusive = criteria->exclusive,
                                .float_cutoff = criteria->float_cutoff};
    args->pick_count = result_memory(trial, 1, sizeof *args->pick_count);
    args->first = draw_first_rows(trial, args, info.next_row);
    if (info.element == BITMILL_ELEMENT_BIT)
        args->picks = result_memory(trial, count, sizeof *args->picks);
    else
        args->float_picks = result_memory(trial, count, sizeof *args->float_picks);
    trial->work = (double)count;
}

static bitmill_status run_picking(bitmill_context *context, struct trial *trial,
                                  const bitmill_call *call) {
    return by_wall_clock(call,
                         bitmill_pick(context, &trial->test.cluster.picking, call, &trial->error));
}

static void compare_picking(const struct trial *trial, struct comparison *comparison) {
    const struct cluster_case *test = &trial->test.cluster;
    compare_picks(&test->search.state->searched, &test->picking, comparison);
}

static void release_picking(struct trial *trial) {
    bitmill_pick_args *args = &trial->test.cluster.picking;
    free((void *)args->first);
    free(args->picks);
    free(args->float_picks);
    free(args->pick_count);
    release_search(trial);
}

const struct suite pick_suite = {.operation = &pick_operation,
                                 .unit = "pick/s",
                                 .borrows_kernels = true,
                                 .list_cases = list_pick_cases,
                                 .describe = describe_picking,
                                 .prepare = prepare_picking,
                                 .run = run_picking,
                                 .compare = compare_picking,
                                 .release = release_picking,
                                 .annotate = annotate_search};
