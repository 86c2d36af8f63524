#include "bench_cases.h"
#include "commands.h"
#include "console.h"
#include "platform_probes.h"
#include "reports/baseline.h"
#include "reports/tables.h"

#include <string.h>

static struct number_list parse_shape(const char *text) {
    return parse_list(OPTION_SHAPE, text, "xX", 1, "N, or MxNxK, in whole numbers from 1");
}

/* With --variant, an operation that has none of that name is left out. */
static bool is_benched(const struct options *options, const struct operation *operation) {
    const char *variant = options->values[OPTION_VARIANT];
    return is_selected(options, operation->name) && (!variant || find_variant(operation, variant));
}

/* Finds what is wrong with the options before any time is spent. */
static void check_options(const struct options *options) {
    check_selection(options, OPTION_VARIANT);
    if (is_set(options, OPTION_VARIANT))
        forbid_option(options, OPTION_ALL_VARIANTS, "cannot go with --variant");
    if (!is_set(options, OPTION_BASELINE))
        forbid_option(options, OPTION_TOLERANCE, "needs --baseline");
    unsigned dimensions_taken = is_benched(options, &bandwidth_operation) ? 1U << 1 : 0;
    for (const struct benchmark *benchmark = benchmarks; benchmark->suite; benchmark++) {
        if (is_benched(options, benchmark->suite->operation)) {
            benchmark->make_case(options, NULL, (struct scale){0});
            dimensions_taken |= 1U << benchmark->dimensions;
        }
    }
    size_t position = 0;
    for (const char *shape = NULL; (shape = next_value(options, OPTION_SHAPE, &position));)
        if (!(dimensions_taken >> smaller(parse_shape(shape).count, 4) & 1))
            quit(EXIT_USAGE, "--shape is '%s'; for these operations it must be %s", shape,
                 dimensions_taken == 1U << 1   ? "N"
                 : dimensions_taken == 1U << 3 ? "MxNxK"
                                               : "N or MxNxK");
}

static struct scale choose_scale(const struct survey *survey) {
    const struct options *options = survey->options;
    bool quick = is_set(options, OPTION_QUICK),
         on_gpu = survey->runner.device.type == BITMILL_DEVICE_GPU;
    struct scale scale = {survey_fit(survey, !quick   ? GIB
                                             : on_gpu ? 512 * MIB
                                                      : 128 * MIB),
                          (on_gpu ? 4096 : 2048) / (quick ? 2 : 1), quick};
    /* On a CPU, the slowest variants would take minutes a run. */
    if (!on_gpu && (is_set(options, OPTION_ALL_VARIANTS) || is_set(options, OPTION_VARIANT)))
        scale.matrix_side /= 4;
    while (scale.matrix_side * scale.matrix_side * sizeof(float) > scale.stream_bytes)
        scale.matrix_side /= 2;
    return scale;
}

/* The variants to time, in turn from `*position` = 0. NULL among them stands for the default. */
static bool next_variant(const struct options *options, const struct operation *operation,
                         size_t *position, const char **name) {
    bool all = is_set(options, OPTION_ALL_VARIANTS);
    if (*position == (all ? operation->variant_count : 1))
        return false;
    *name = all ? operation->variants[*position].name : options->values[OPTION_VARIANT];
    ++*position;
    return true;
}

/* The shapes given with this many dimensions, in turn; if there are none, an empty one. */
static bool next_shape(const struct options *options, size_t dimensions, size_t *position,
                       struct number_list *shape) {
    bool first = *position == 0;
    for (const char *text = NULL; (text = next_value(options, OPTION_SHAPE, position));)
        if ((*shape = parse_shape(text)).count == dimensions)
            return true;
    shape->count = 0;
    *position = options->given_count + 1;
    return first;
}

static void bench_peaks(struct survey *survey, struct scale scale) {
    struct number_list shape;
    for (size_t s = 0; next_shape(survey->options, 1, &s, &shape);) {
        const char *variant = NULL;
        size_t first = survey->report.count;
        for (size_t v = 0; next_variant(survey->options, &bandwidth_operation, &v, &variant);)
            for (bitmill_access access = BITMILL_ACCESS_READ; access <= BITMILL_ACCESS_COPY;
                 access++)
                survey_peak(survey, variant, access,
                            shape.count ? size_product(shape.values[0], sizeof(float))
                                        : scale.stream_bytes);
        for (size_t i = first; shape.count && i < survey->report.count; i++) {
            char *label = survey->report.results[i].outcome.label;
            snprintf(label + strlen(label), 32, ",size=%zu", shape.values[0] * sizeof(float));
        }
    }
    /* Rates at a size or of a variant that was asked for may be no true peaks. */
    if (is_set(survey->options, OPTION_SHAPE) || is_set(survey->options, OPTION_VARIANT))
        memset(survey->report.ceilings, 0, sizeof survey->report.ceilings);
}

static void bench_operation(struct survey *survey, const struct benchmark *benchmark,
                            struct scale scale) {
    struct number_list shape;
    for (size_t s = 0; next_shape(survey->options, benchmark->dimensions, &s, &shape);) {
        struct test_case test =
            benchmark->make_case(survey->options, shape.count ? shape.values : NULL, scale);
        const char *variant = NULL;
        for (size_t v = 0;
             next_variant(survey->options, benchmark->suite->operation, &v, &variant);)
            survey_run(survey, benchmark->suite, variant, &test)->ceiling = benchmark->ceiling;
    }
}

/* Measures the ceilings that results need and that are not among the results themselves. */
static void measure_ceilings(struct survey *survey, struct scale scale) {
    struct report *report = &survey->report;
    for (size_t i = 0, count = report->count; i < count; i++) {
        enum ceiling ceiling = report->results[i].ceiling;
        if (report->ceilings[ceiling] > 0 || report->results[i].outcome.rate == 0)
            continue;
        if (ceiling == FP32_CEILING)
            report->ceilings[ceiling] =
                report_add(report, measure_arithmetic(&survey->harness))->outcome.rate;
        else
            survey_peak(survey, NULL, (bitmill_access)(ceiling - READ_CEILING), scale.stream_bytes);
        report->count -= report->results[report->count - 1].outcome.verdict != FAILED;
    }
}

static bool is_in_scope(const void *options, const char *operation) {
    return is_selected(options, operation);
}

static int run(const struct options *options) {
    check_options(options);
    double tolerance = percent_option(options, OPTION_TOLERANCE, 0.05);
    json_t *baseline =
        is_set(options, OPTION_BASELINE) ? baseline_load(options->values[OPTION_BASELINE]) : NULL;
    struct survey survey;
    survey_open(&survey, options, is_set(options, OPTION_QUICK) ? 0.15 : 0.4);
    if (baseline)
        baseline_require_device(baseline, options->values[OPTION_BASELINE], &survey.report.device);

    struct scale scale = choose_scale(&survey);
    if (is_benched(options, &bandwidth_operation))
        bench_peaks(&survey, scale);
    for (const struct benchmark *benchmark = benchmarks; benchmark->suite; benchmark++)
        if (is_benched(options, benchmark->suite->operation))
            bench_operation(&survey, benchmark, scale);
    const struct report *report = &survey.report;
    if (!baseline && count_verdicts(report, 0, report->count, SKIPPED) == report->count)
        quit(EXIT_USAGE, "nothing could be timed: %s", report->results->outcome.error.message);
    measure_ceilings(&survey, scale);

    if (baseline)
        baseline_compare(baseline, tolerance, is_in_scope, options, &survey.report);
    int status = survey_close(&survey, print_rate_table);
    json_decref(baseline);
    return status;
}

const struct command bench_command = {
    "bench",
    "verify and time the operations",
    "  bitmill bench [OPERATION...] [--quick] [--all-variants] [--shape SHAPE]\n"
    "                [--baseline FILE.json [--tolerance 5%]] [--plot FILE.svg] [--json]\n\n"
    "Times each operation on generated data that is already on the device.\n" ABOUT_OPERATIONS
    "Exits 1 on a wrong result, or on one that is slower than the baseline or missing.\n",
    {OPTION_QUICK,  OPTION_ALL_VARIANTS, OPTION_SHAPE,  OPTION_BASELINE, OPTION_TOLERANCE,
     OPTION_PLOT,   OPTION_SEED,         OPTION_JSON,   OPTION_PER,      OPTION_OFFSET,
     OPTION_WIDTH,  OPTION_WORD,         OPTION_SIGNED, OPTION_IN_BITS,  OPTION_OUT_BITS,
     OPTION_TRANSA, OPTION_TRANSB,       OPTION_ALPHA,  OPTION_BETA,     OPTION_BATCH,
     OPTION_MATH},
    run};
