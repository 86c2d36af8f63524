/* `bitmill bench`: verifies and times the operations. */
#include "bench_cases.h"
#include "commands.h"
#include "console.h"
#include "reports/baseline.h"
#include "reports/tables.h"

#include <math.h>
#include <string.h>

static struct number_list parse_shape(const char *text) {
    return parse_list(OPTION_SHAPE, text, "xX", 1, "N, or MxNxK, in whole numbers from 1");
}

static bool has_rank(unsigned ranks, size_t dimensions) {
    return ranks & RANK(smaller(dimensions, 4));
}

static const char *shape_forms(unsigned ranks) {
    if (ranks & RANK(2))
        return ranks & RANK(1) ? "N, ROWSxK or MxNxK" : "ROWSxK or MxNxK";
    return ranks == RANK(1) ? "N" : ranks == RANK(3) ? "MxNxK" : "N or MxNxK";
}

/* Iterates over the --shape values that have one of these ranks. If there are none, it yields one
 * empty shape, which stands for the default. */
static bool next_shape(const struct options *options, unsigned ranks, size_t *position,
                       struct number_list *shape) {
    bool first = *position == 0;
    for (const char *text = NULL; (text = next_value(options, OPTION_SHAPE, position));)
        if (has_rank(ranks, (*shape = parse_shape(text)).count))
            return true;
    shape->count = 0;
    *position = options->given_count + 1;
    return first;
}

static bool case_for_turn(const struct options *options, const struct benchmark *benchmark,
                          size_t turn, struct test_case *test) {
    return benchmark->vary ? benchmark->vary(options, turn, test) : turn == 0;
}

/* Integer products are timed without packing, so selecting igemm also selects pack. */
static bool is_in_scope(const struct options *options, const char *operation) {
    return is_selected(options, operation) ||
           (!strcmp(operation, pack_operation.name) && is_selected(options, igemm_operation.name));
}

/* With --variant, operations that have no variant of that name are left out. */
static bool is_benched(const struct options *options, const struct operation *operation) {
    const char *variant = options->values[OPTION_VARIANT];
    bool is_probe = operation == &bandwidth_operation || operation == &instructions_operation;
    if (is_probe && is_set(options, OPTION_FROM_HOST))
        return false;
    return is_in_scope(options, operation->name) && (!variant || find_variant(operation, variant));
}

/* Builds each case once, which exits if its options are bad. */
static void check_cases(const struct options *options, const struct benchmark *benchmark) {
    struct number_list shape;
    for (size_t s = 0; next_shape(options, benchmark->ranks, &s, &shape);) {
        struct test_case test =
            benchmark->make_case(options, shape.count ? shape.values : NULL, (struct scale){0});
        for (size_t turn = 0; case_for_turn(options, benchmark, turn, &test);)
            turn++;
    }
}

/* An option that affects no case is an error, because the results would seem to measure it. */
static void refuse_unused_options(const struct options *options) {
    bool used[OPTION_END] = {false};
    for (const struct benchmark *benchmark = benchmarks; benchmark->suite; benchmark++)
        for (const enum option_id *id = benchmark->options; *id; id++)
            used[*id] |= is_benched(options, benchmark->suite->operation);
    for (const struct benchmark *benchmark = benchmarks; benchmark->suite; benchmark++)
        for (const enum option_id *id = benchmark->options; *id; id++)
            if (is_set(options, *id) && !used[*id])
                quit(EXIT_USAGE, "%s is for %s, which is not being timed",
                     spelling_of(options, *id).text, benchmark->suite->operation->name);
}

/* Validates the options before anything is timed. */
static void check_options(const struct options *options) {
    check_selection(options, OPTION_VARIANT);
    if (is_set(options, OPTION_VARIANT))
        forbid_option(options, OPTION_ALL_VARIANTS, "cannot go with --variant");
    if (!is_set(options, OPTION_BASELINE))
        forbid_option(options, OPTION_TOLERANCE, "needs --baseline");
    refuse_unused_options(options);
    unsigned ranks = is_benched(options, &bandwidth_operation) ? RANK(1) : 0;
    for (const struct benchmark *benchmark = benchmarks; benchmark->suite; benchmark++) {
        if (is_benched(options, benchmark->suite->operation)) {
            check_cases(options, benchmark);
            ranks |= is_selected(options, benchmark->suite->operation->name) ? benchmark->ranks : 0;
        }
    }
    if (ranks == 0) {
        forbid_option(options, OPTION_FROM_HOST, "is not for bandwidth or instructions");
        forbid_option(options, OPTION_SHAPE, "is not for instructions");
    }
    size_t position = 0;
    for (const char *shape = NULL; (shape = next_value(options, OPTION_SHAPE, &position));)
        if (!has_rank(ranks, parse_shape(shape).count))
            quit(EXIT_USAGE, "--shape is '%s'; for these operations it must be %s", shape,
                 shape_forms(ranks));
}

static struct scale choose_scale(const struct test_run *test_run) {
    const struct options *options = test_run->options;
    bool quick = is_set(options, OPTION_QUICK),
         on_gpu = test_run->runner.device.type == BITMILL_DEVICE_GPU;
    struct scale scale = {fit_on_device(test_run, !quick   ? GIB
                                                  : on_gpu ? 512 * MIB
                                                           : 128 * MIB),
                          (on_gpu ? 4096 : 2048) / (quick ? 2 : 1), quick, on_gpu};
    /* On a CPU, the slowest variants would take minutes a run. */
    if (!on_gpu && (is_set(options, OPTION_ALL_VARIANTS) || is_set(options, OPTION_VARIANT)))
        scale.matrix_side /= 4;
    while (scale.matrix_side * scale.matrix_side * sizeof(float) > scale.stream_bytes)
        scale.matrix_side /= 2;
    return scale;
}

/* Iterates over the variants to time, from `*position` = 0. A NULL name means the default. */
static bool next_variant(const struct options *options, const struct operation *operation,
                         size_t *position, const char **name) {
    bool all = is_set(options, OPTION_ALL_VARIANTS);
    if (*position == (all ? operation->variant_count : 1))
        return false;
    *name = all ? operation->variants[*position].name : options->values[OPTION_VARIANT];
    ++*position;
    return true;
}

/* A rate measured with --shape or --variant may be below the peak, so it is not a ceiling. */
static bool is_peak_run(const struct options *options) {
    return !is_set(options, OPTION_SHAPE) && !is_set(options, OPTION_VARIANT);
}

static void bench_peaks(struct test_run *test_run, struct scale scale) {
    struct number_list shape;
    for (size_t s = 0; next_shape(test_run->options, RANK(1), &s, &shape);) {
        const char *variant = NULL;
        size_t first = test_run->report.count;
        for (size_t v = 0; next_variant(test_run->options, &bandwidth_operation, &v, &variant);)
            for (bitmill_access access = BITMILL_ACCESS_READ; access <= BITMILL_ACCESS_COPY;
                 access++)
                measure_peak(test_run, variant, access,
                             shape.count ? size_product(shape.values[0], sizeof(float))
                                         : scale.stream_bytes);
        for (size_t i = first; shape.count && i < test_run->report.count; i++) {
            char *label = test_run->report.results[i].outcome.label;
            snprintf(label + strlen(label), 32, ",size=%zu", shape.values[0] * sizeof(float));
        }
    }
    if (!is_peak_run(test_run->options))
        memset(test_run->report.ceilings, 0, sizeof test_run->report.ceilings);
}

static void bench_instruction(struct test_run *test_run, enum instruction_unit unit,
                              enum instruction instruction, const char *variant) {
    struct test_case test = timed_instruction(&test_run->runner.device, unit, instruction);
    if (!has_instruction(test_run->runner.context, variant, &test.instruction))
        return;
    double rate = run_and_record(test_run, &instructions_suite, variant, &test)->outcome.rate;
    if (instruction == INSTRUCTION_FP32 && !variant)
        test_run->report.ceilings[FP32_CEILING] = rate;
}

/* Instructions that the device lacks are left out. */
static void bench_instructions(struct test_run *test_run) {
    const char *variant = NULL;
    for (enum instruction_unit unit = 0; unit < UNIT_COUNT; unit++)
        for (enum instruction instruction = 0; instruction < INSTRUCTION_COUNT; instruction++)
            for (size_t v = 0;
                 next_variant(test_run->options, &instructions_operation, &v, &variant);)
                bench_instruction(test_run, unit, instruction, variant);
}

/* Shapes and types may be repeated, but each case is reported only once. */
static bool is_reported(const struct report *report, const struct suite *suite,
                        const struct test_case *test) {
    char label[LABEL_BYTES] = "";
    label_case(suite, test, label);
    for (size_t i = 0; i < report->count; i++)
        if (report->results[i].outcome.operation == suite->operation->name &&
            !strcmp(report->results[i].outcome.label, label))
            return true;
    return false;
}

static void bench_case(struct test_run *test_run, const struct benchmark *benchmark,
                       const struct test_case *test) {
    if (is_reported(&test_run->report, benchmark->suite, test))
        return;
    bool bounded = !test->on_host && (!benchmark->meets_ceiling || benchmark->meets_ceiling(test));
    const char *variant = NULL;
    for (size_t v = 0; next_variant(test_run->options, benchmark->suite->operation, &v, &variant);)
        run_and_record(test_run, benchmark->suite, variant, test)->ceiling =
            bounded ? benchmark->ceiling : NO_CEILING;
}

static void bench_operation(struct test_run *test_run, const struct benchmark *benchmark,
                            struct scale scale) {
    const struct options *options = test_run->options;
    struct number_list shape;
    for (size_t s = 0; next_shape(options, benchmark->ranks, &s, &shape);) {
        struct test_case test =
            benchmark->make_case(options, shape.count ? shape.values : NULL, scale);
        test.on_host |= is_set(options, OPTION_FROM_HOST);
        for (size_t turn = 0; case_for_turn(options, benchmark, turn, &test); turn++)
            bench_case(test_run, benchmark, &test);
    }
}

/* Measures each ceiling that a result needs, unless the run has already measured it. */
static void measure_ceilings(struct test_run *test_run, struct scale scale) {
    struct report *report = &test_run->report;
    for (size_t i = 0, count = report->count; i < count; i++) {
        enum ceiling ceiling = report->results[i].ceiling;
        if (!ceiling || report->ceilings[ceiling] > 0 || report->results[i].outcome.rate == 0)
            continue;
        if (ceiling == FP32_CEILING)
            bench_instruction(test_run, SCALAR_UNIT, INSTRUCTION_FP32, NULL);
        else
            measure_peak(test_run, NULL, (bitmill_access)(ceiling - READ_CEILING),
                         scale.stream_bytes);
        report->count -= report->results[report->count - 1].outcome.verdict != FAILED;
    }
}

static bool covers_operation(void *test_run, const char *operation) {
    return is_in_scope(((const struct test_run *)test_run)->options, operation);
}

static struct outcome run_again(void *test_run, const struct result *result) {
    struct harness *harness = &((struct test_run *)test_run)->harness;
    progress("%s %s: timing it again", result->outcome.operation, result->outcome.label);
    return result->suite ? harness_run(harness, result->suite, result->named_variant, &result->test)
                         : result->outcome;
}

static void compare_with(const json_t *baseline, double tolerance, struct test_run *test_run) {
    struct rerun rerun = {.tolerance = tolerance,
                          .is_in_scope = covers_operation,
                          .run_again = run_again,
                          .user = test_run};
    struct report *report = &test_run->report;
    baseline_compare(baseline, &rerun, report);
    /* If a peak rate improved when it was timed again, the ceiling rises with it. */
    for (const struct result *result = report->results; result < report->results + report->count;
         result++) {
        double *ceiling = &report->ceilings[result->ceiling];
        if (result->suite == &bandwidth_suite && result->retimings &&
            is_peak_run(test_run->options))
            *ceiling = fmax(*ceiling, result->outcome.rate);
    }
}

static int run(const struct options *options) {
    check_options(options);
    double tolerance = percent_option(options, OPTION_TOLERANCE, 0.05);
    json_t *baseline =
        is_set(options, OPTION_BASELINE) ? baseline_load(options->values[OPTION_BASELINE]) : NULL;
    struct test_run test_run;
    test_run_open(&test_run, options, is_set(options, OPTION_QUICK) ? 0.15 : 0.4);
    if (baseline)
        baseline_require_device(baseline, options->values[OPTION_BASELINE],
                                &test_run.report.device);

    struct scale scale = choose_scale(&test_run);
    if (is_benched(options, &bandwidth_operation))
        bench_peaks(&test_run, scale);
    if (is_benched(options, &instructions_operation))
        bench_instructions(&test_run);
    for (const struct benchmark *benchmark = benchmarks; benchmark->suite; benchmark++)
        if (is_benched(options, benchmark->suite->operation))
            bench_operation(&test_run, benchmark, scale);
    const struct report *report = &test_run.report;
    if (report->count == 0)
        require_variant(&test_run, &instructions_operation);
    if (!baseline && count_verdicts(report, 0, report->count, SKIPPED) == report->count)
        quit(EXIT_USAGE, "nothing could be timed: %s", report->results->outcome.error.message);
    measure_ceilings(&test_run, scale);

    if (baseline)
        compare_with(baseline, tolerance, &test_run);
    int status = test_run_close(&test_run, print_rate_table);
    json_decref(baseline);
    return status;
}

const struct command bench_command = {
    "bench",
    "verify and time the operations",
    "  bitmill bench [OPERATION...] [--quick] [--all-variants] [--shape SHAPE] [--from-host]\n"
    "                [--baseline FILE.json [--tolerance 5%]] [--plot FILE.svg] [--json]\n\n"
    "Verifies and times each operation, on generated data that is already on the device.\n"
    "Search and the operations built on it are timed from host memory to host "
    "memory.\n" ABOUT_OPERATIONS
    "Exits 1 if a result is wrong, or if it is slower than the baseline or missing.\n"
    "Repeat --a-type and --b-type in pairs to time several types (default: u1, then s8).\n"
    "\n"
    "The forms of --shape:\n"
    "  N                     bytes for popcount, words for bit fields and for --per element or\n"
    "                        position, fields for bitpack, warps for bsmad, floats for bandwidth\n"
    "  MxNxK                 sgemm and igemm\n"
    "  ROWSxK                pack\n"
    "  ROWSxQUERIESxLENGTH   search and scores; with --data FILE, the first rows and queries\n"
    "  ROWSxLENGTH           cluster and pick\n"
    "  ROWSxKxLENGTH         kmeans, whose rate counts each row once per assignment step\n"
    "\n"
    "By default, scores, cluster and pick use sparse rows of 2048 bits, or clustered vectors of\n"
    "384 dimensions. cluster times every method at Tanimoto 0.7 or cosine 0.8, pick takes 1% of\n"
    "the rows, and kmeans uses l2. With --devices, the ceilings are those of the first device.\n"
    "\n"
    "The kinds of --data for both bits and vectors:\n"
    "  random                uniform bits, or nearly normal values (the default for search)\n"
    "  clustered             rows grouped around centres, like embeddings\n"
    "  sorted                each row is nearer to the queries than the row before\n"
    "  duplicates            about a thousand copies of each row\n"
    "  identical             all rows are the same\n"
    "  sparse                mostly zeros; bits have about ten neighbours at Tanimoto 0.7\n"
    "  varied                bits of every density, or vectors with norms from 1e-4 to 1e4\n"
    "\n"
    "For bits only:\n"
    "  periodic              like sorted, but every fourth run of 256 rows is far from the "
    "queries\n"
    "\n"
    "For vectors only. These are hard cases for the error bound:\n"
    "  nearly-equal, last-bit  copies of one vector, changed by 1e-4 or in the last bits\n"
    "  whole                 whole numbers from -2 to 2, so that many scores tie\n"
    "  huge-row              one row is 1e6 times as long as the others\n"
    "  huge-dimension        one dimension is 1e4 times as wide as the others\n"
    "  zeros                 a quarter of the rows and queries are zero\n"
    "  unlike-queries        the queries lie far from the rows\n"
    "  drifting, shifting    the later rows lie far away, or vary in other dimensions; use --adds\n"
    "  tiny, vast            values down to subnormals, or up to the largest that are allowed\n"
    "  aligned-rows, aligned-queries  that side's rounding errors point along the other side\n"
    "  tail-queries          the queries lie outside the rows' leading components\n"
    "\n"
    "The cases of bench instructions:\n"
    "  popcount, bitextract, bitinsert  that operation and an addition, counted as 1 operation\n"
    "  int32, fp32           a multiply-add, counted as 2\n"
    "  dot4                  a dot product of four bytes, counted as 8\n"
    "  mma, wgmma, amx       a matrix instruction for each supported type, counted as 2 per "
    "product\n"
    "\n"
    "A CPU uses its widest vectors. A step that has no single instruction is timed as the "
    "sequence\n"
    "that replaces it. Sparse and fp64 matrix instructions, and mma on fp8, are not measured.\n",
    {OPTION_QUICK,      OPTION_ALL_VARIANTS,  OPTION_SHAPE,
     OPTION_BASELINE,   OPTION_TOLERANCE,     OPTION_PLOT,
     OPTION_SEED,       OPTION_JSON,          OPTION_OP,
     OPTION_BIT_ORDER,  OPTION_PER,           OPTION_OFFSET,
     OPTION_WIDTH,      OPTION_WORD,          OPTION_SIGNED,
     OPTION_IN_BITS,    OPTION_OUT_BITS,      OPTION_TRANSA,
     OPTION_TRANSB,     OPTION_ALPHA,         OPTION_BETA,
     OPTION_BATCH,      OPTION_MATH,          OPTION_A_TYPE,
     OPTION_B_TYPE,     OPTION_UNPACKED_A,    OPTION_K,
     OPTION_METRIC,     OPTION_RADIUS,        OPTION_THRESHOLD,
     OPTION_COUNT,      OPTION_ALL_PAIRS,     OPTION_UNIQUE_PAIRS,
     OPTION_DATA,       OPTION_FROM_HOST,     OPTION_QUERIES,
     OPTION_ELEMENT,    OPTION_EXCLUSIVE,     OPTION_CODE_BITS,
     OPTION_CANDIDATES, OPTION_DEVICE_MEMORY, OPTION_TIME,
     OPTION_ADDS,       OPTION_ADD_SIZE,      OPTION_REMOVED,
     OPTION_FILTER,     OPTION_METHOD,        OPTION_REORDER,
     OPTION_PICKS,      OPTION_DEVICES,       OPTION_ARRAY,
     OPTION_EARLIER,    OPTION_ITERATIONS},
    run,
    .meanings = {{OPTION_ALPHA, "X", "for sgemm, the product's factor; for Tversky, as in search"},
                 {OPTION_BETA, "X",
                  "for sgemm, the added matrix's factor; for Tversky, as in search"},
                 {OPTION_WORD, "8|16|32|64", "the word size in bits; bit fields need 32 or 64"},
                 {OPTION_BIT_ORDER, "little|big",
                  "for bitpack and bitunpack, whether the low or the high bit comes first"},
                 {OPTION_METHOD, "butina|leader|components", "the clustering method to time"},
                 {OPTION_PICKS, "N", "the number of rows to pick (default: 1% of the rows)"},
                 {OPTION_COUNT, NULL, "only count the hits of each query"}},
    .unlisted = {OPTION_VERIFY}};
