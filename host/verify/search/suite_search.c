/* Runs a case of search. The index is built beforehand, and the whole query call is timed. */
#include "case_makers.h"
#include "harness.h"
#include "probes.h"
#include "search_state.h"
#include "true_scores.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void describe_criteria(const struct search_case *test, FILE *label) {
    const bitmill_search_args *args = &test->args;
    fputs(bitmill_metric_name(args->metric), label);
    if (args->metric == BITMILL_TVERSKY)
        fprintf(label, "(%g,%g)", args->alpha_thousandths / 1000.0,
                args->beta_thousandths / 1000.0);
    if (args->cutoff.denominator || test->float_cutoff.is_set) {
        bool is_distance = args->metric == BITMILL_HAMMING || args->metric == BITMILL_L2;
        fprintf(label, "%c%s", is_distance ? '<' : '>', args->exclusive ? "" : "=");
    }
    if (test->float_cutoff.rank)
        fprintf(label, "#%zu", test->float_cutoff.rank);
    else if (test->float_cutoff.is_set)
        fprintf(label, "%g", (double)test->float_cutoff.score);
    else if (args->cutoff.denominator && args->metric == BITMILL_HAMMING)
        fprintf(label, "%" PRIu32, args->cutoff.numerator);
    else if (args->cutoff.denominator)
        fprintf(label, "%" PRIu32 "/%" PRIu32, args->cutoff.numerator, args->cutoff.denominator);
    if (args->k)
        fprintf(label, ",k=%zu", args->k);
    if (args->candidates)
        fprintf(label, ",candidates=%zu", args->candidates);
    if (args->all_pairs)
        fputs(args->unique_pairs ? ",unique-pairs"
              : args->earlier    ? ",earlier"
                                 : ",all-pairs",
              label);
}

void describe_history(const struct search_case *test, FILE *label) {
    const struct history *history = &test->history;
    if (test->rows.high_bit_first)
        fputs(",high-first", label);
    if (test->rows.element > BITMILL_ELEMENT_FLOAT32)
        fprintf(label, ",%s", element_names[test->rows.element]);
    if (test->args.query_element > BITMILL_ELEMENT_FLOAT32)
        fprintf(label, ",%s-queries", element_names[test->args.query_element]);
    if (test->rows.code_bits == 1)
        fputs(",1-bit", label);
    if (test->uses_heads)
        fputs(",heads", label);
    if (test->rows.max_device_bytes)
        fprintf(label, ",memory=%zuKiB", divide_up(test->rows.max_device_bytes, KIB));
    if (test->rows_in_buffer)
        fputs(",rows-in-buffer", label);
    if (history->adds)
        fprintf(label, ",adds=%zux%zu", history->adds, history->rows_per_add);
    if (history->removed > 0)
        fprintf(label, ",%s=%g", history->oldest_removed ? "oldest-removed" : "removed",
                history->removed);
    if (test->filter.kind != NO_FILTER)
        fprintf(label, ",filter=%g%s", test->filter.fraction,
                (const char *[]){[ONLY_LISTED] = "", ",except", ",each"}[test->filter.kind]);
}

static void describe(const struct test_case *whole, FILE *label) {
    static const char *const form_labels[] = {"", ",lists", ",count"};
    const struct search_case *test = &whole->search;
    if (test->step != TIME_SEARCH)
        fprintf(label, "%s,", timed_step_names[test->step]);
    fprintf(label, "%zux%zux%zu,", test->rows.rows, queries_of(test),
            holds_vectors(&test->rows) ? test->rows.dimensions : test->rows.bits);
    describe_criteria(test, label);
    if (test->given.name)
        fprintf(label, ",%.32s", test->given.name);
    else if (test->pattern != RANDOM_ROWS)
        fprintf(label, ",%s", row_pattern_names[test->pattern]);
    fputs(form_labels[test->result_form], label);
    describe_history(test, label);
    if (test->padding)
        fprintf(label, ",padding=%zu", test->padding);
}

static struct population population_of(const struct search_case *test, bool queries,
                                       uint64_t seed) {
    struct population population = {test->pattern, test->rows, seed, queries};
    bitmill_index_args *format = &population.format;
    if (queries && holds_vectors(format))
        format->element =
            test->args.query_element ? test->args.query_element : BITMILL_ELEMENT_FLOAT32;
    format->row_bytes = least_row_bytes(format) + test->padding * element_size(format->element);
    return population;
}

static void add_database(struct trial *trial, struct search_case *test, uint64_t seed) {
    struct search_state *state = test->state;
    struct population population = population_of(test, false, seed);
    test->rows.struct_size = sizeof test->rows;
    test->rows.row_bytes = population.format.row_bytes;
    if (!test->given.rows)
        state->rows = trial_memory(trial, size_product(test->rows.rows, test->rows.row_bytes));
    if (state->rows)
        generate_rows(&population, state->rows, test->rows.rows);
    test->rows.input.host = test->given.rows ? test->given.rows : state->rows;
    state->searched.rows = test->rows;
}

/* Generates or copies the queries, and returns their host memory. */
static const void *add_queries(struct trial *trial, struct search_case *test, uint64_t seed) {
    struct population population = population_of(test, true, seed);
    size_t count = test->args.query_count, size = element_size(population.format.element);
    test->args.query_bytes = population.format.row_bytes;
    size_t span = count ? size_product(count, test->args.query_bytes / size) - test->padding : 0;
    uint8_t *queries = trial_input(trial, "queries", &test->args.queries, span, size);
    if (queries && test->given.queries)
        memcpy(queries, test->given.queries, span * size);
    else if (queries)
        generate_rows(&population, queries, count);
    return queries;
}

static void set_float_cutoff(struct search_case *test, const void *queries) {
    if (test->float_cutoff.rank) {
        bitmill_search_args ranking = test->args;
        ranking.queries = (bitmill_input){.host = queries};
        ranking.k = test->float_cutoff.rank;
        struct comparison comparison = {0};
        test->float_cutoff.score =
            last_float_score(&test->state->searched, &ranking, 0, &comparison);
        test->state->out_of_memory |= comparison.out_of_memory;
    }
    test->args.float_cutoff = test->float_cutoff.is_set ? &test->float_cutoff.score : NULL;
}

static void prepare(struct trial *trial) {
    struct search_case *test = &trial->test.search;
    test->state = trial_memory(trial, sizeof *test->state);
    if (!test->state)
        return;
    uint64_t seed = random_next(&trial->random);
    test->args.struct_size = sizeof test->args;
    const void *queries = test->args.all_pairs ? NULL : add_queries(trial, test, seed);
    add_results(trial, test);
    add_database(trial, test, seed);
    trial->held_bytes = test->rows.rows * least_row_bytes(&test->rows);
    if (test->step == TIME_SEARCH) {
        build_index(trial, test);
        if (test->uses_heads && test->state->index)
            always_use_heads(test->state->index);
        build_filters(trial, test, test->state->index);
        test->args.index = test->state->index;
        trial->work = (double)test->rows.rows * (double)queries_of(test);
    } else {
        prepare_step(trial, test);
    }
    if (!trial->error.status)
        set_float_cutoff(test, queries);
}

static bitmill_status run(bitmill_context *context, struct trial *trial, const bitmill_call *call) {
    struct search_case *test = &trial->test.search;
    struct search_state *state = test->state;
    /* Selection finishes on the host. A device time of 0 makes the harness use the wall clock. */
    double seconds = 0;
    if (test->step != TIME_SEARCH) {
        seconds = take_step(trial, test);
        test->args.index = state->made;
    }
    /* Timed runs ask for no report, since gathering one slows a small search down. */
    bitmill_call timed = {sizeof timed, call->variant};
    if (test->step == TIME_SEARCH || (!state->has_run && !trial->error.status))
        bitmill_search(context, &test->args, state->has_run ? &timed : call, &trial->error);
    state->has_run = true;
    call->report->device_seconds = seconds;
    return trial->error.status;
}

static void compare(const struct trial *trial, struct comparison *comparison) {
    compare_results(&trial->test.search, comparison);
}

void annotate_search(const struct trial *trial, struct outcome *outcome) {
    const struct search_case *test = &trial->test.search;
    bitmill_index_info info = {sizeof info};
    if (bitmill_index_describe(test->args.index, &info, NULL))
        return;
    outcome->timing.by_wall_clock = true;
    if (test->step != TIME_SEARCH) {
        outcome->unit = test->step == TIME_ADD ? "row/s" : "B/s";
        return;
    }
    outcome->index = (struct index_cost){.seconds = test->state->index_seconds,
                                         .device_bytes = bitmill_index_bytes(test->args.index),
                                         .code_bytes = info.code_bytes,
                                         .streamed_bytes = info.streamed_rows * info.row_bytes};
    /* A search of vectors reads all the codes, but only a few fp32 rows. */
    if (holds_vectors(&test->rows) && info.streamed_rows == 0)
        outcome->bytes = outcome->bytes - trial->held_bytes + info.code_bytes;
}

void release_search(struct trial *trial) {
    struct search_state *state = trial->test.search.state;
    if (!state)
        return;
    release_step(&trial->test.search);
    bitmill_index_destroy(state->index);
    for (size_t i = 0; i < state->filter_count; i++)
        bitmill_filter_destroy(state->filters[i]);
    free(state->query_filters);
    free(state->rows);
    free(state->removed);
    free(state->filtered_out);
    free(state->counts);
    free(state->hits);
    free(state->lists);
    free(state);
}

static void list_cases(const struct case_request *request) {
    list_bit_cases(request);
    list_vector_cases(request);
}

const struct suite search_suite = {.operation = &search_operation,
                                   .unit = "pair/s",
                                   .list_cases = list_cases,
                                   .describe = describe,
                                   .prepare = prepare,
                                   .run = run,
                                   .compare = compare,
                                   .release = release_search,
                                   .annotate = annotate_search};
