#include "commands.h"
#include "console.h"
#include "prebuild.h"
#include "ptx_checks.h"
#include "reports/tables.h"
#include "survey.h"

#include <string.h>

struct checking {
    struct survey *survey;
    const struct suite *suite;
    const struct variant *variant;
    size_t first_result;
    bool broken; /* more cases would only repeat its failure */
};

static void check_case(void *user, const struct test_case *test) {
    struct checking *checking = user;
    if (checking->broken)
        return;
    const struct result *result =
        survey_run(checking->survey, checking->suite, checking->variant->name, test);
    checking->broken = result->outcome.verdict == FAILED && result->outcome.error.status;
    /* Two edge sizes can coincide, and a name stands for one result. */
    struct report *report = &checking->survey->report;
    for (const struct result *earlier = report->results + checking->first_result; earlier < result;
         earlier++) {
        if (!strcmp(earlier->outcome.label, result->outcome.label) &&
            result->outcome.verdict != FAILED) {
            report->count--;
            break;
        }
    }
}

static bool is_named(const struct options *options, enum option_id id, const char *variant) {
    size_t position = 0;
    const char *name = next_value(options, id, &position);
    while (name && strcmp(name, variant) != 0)
        name = next_value(options, id, &position);
    return name != NULL;
}

static void add_skip(struct checking *checking, const bitmill_error *reason) {
    struct outcome outcome = {checking->suite->operation->name, .label = "all", .verdict = SKIPPED,
                              .error = *reason};
    snprintf(outcome.variant, sizeof outcome.variant, "%s", checking->variant->name);
    report_add(&checking->survey->report, outcome);
}

static void run_cases(struct checking *checking) {
    struct survey *survey = checking->survey;
    const struct variant *variant = checking->variant;
    bitmill_context *context = survey->runner.context;
    bool on_gpu = survey->runner.device.type == BITMILL_DEVICE_GPU;
    checking->suite->list_cases(
        &(struct case_request){.variant = variant,
                               .geometry = variant_geometry(context, variant),
                               .quick = is_set(survey->options, OPTION_QUICK),
                               .native = variant->audience != FOR_GPUS || on_gpu,
                               .gpu_units = on_gpu ? survey->runner.device.compute_units : 0,
                               .accept = check_case,
                               .user = checking});
    for (unsigned flavor = 0;
         is_set(survey->options, OPTION_PTX) && flavor < variant_flavor_count(variant); flavor++)
        report_add(&survey->report,
                   check_instruction(context, checking->suite->operation, variant, flavor));
}

static bool is_wanted(const struct options *options, const struct operation *operation,
                      const struct variant *variant) {
    bool asked_for =
        (!is_set(options, OPTION_PTX) || variant->needs.ptx) &&
        (!is_set(options, OPTION_VARIANT) || is_named(options, OPTION_VARIANT, variant->name));
    return is_selected(options, operation->name) &&
           (asked_for || is_named(options, OPTION_REQUIRE, variant->name));
}

static void check_variant(struct survey *survey, const struct suite *suite,
                          const struct variant *variant) {
    const struct options *options = survey->options;
    bool required = is_named(options, OPTION_REQUIRE, variant->name);
    struct report *report = &survey->report;
    struct checking checking = {survey, suite, variant, .first_result = report->count};
    bitmill_error reason;
    if (variant_supported(survey->runner.context, variant, &reason))
        add_skip(&checking, &reason);
    else
        run_cases(&checking);
    if (required && count_verdicts(report, checking.first_result, report->count, PASSED) == 0)
        report->results[checking.first_result].outcome.verdict = FAILED;
}

/* Where every variant of an operation was skipped, the first skip becomes a failure. */
static void fail_unchecked_operations(struct report *report) {
    for (size_t first = 0, end = 0; first < report->count; first = end) {
        struct outcome *head = &report->results[first].outcome;
        while (end < report->count && report->results[end].outcome.operation == head->operation)
            end++;
        if (count_verdicts(report, first, end, SKIPPED) == end - first) {
            head->verdict = FAILED;
            note("no variant of %s could run", head->operation);
        }
    }
}

static int run(const struct options *options) {
    check_selection(options, OPTION_VARIANT);
    check_selection(options, OPTION_REQUIRE);
    struct survey survey;
    survey_open(&survey, options, 0);
    /* NVIDIA's compiler runs on several threads at once. Reports of builds must come from one. */
    struct prebuild prebuild = {survey.runner.context, options, is_wanted};
    if (survey.runner.device.ptx && !is_set(options, OPTION_DUMP_KERNELS) &&
        !is_set(options, OPTION_VERBOSE))
        prebuild_start(&prebuild);
    for (const struct suite *const *suite = suites; *suite; suite++) {
        const struct operation *operation = (*suite)->operation;
        for (size_t i = 0; i < operation->variant_count; i++)
            if (is_wanted(options, operation, &operation->variants[i]))
                check_variant(&survey, *suite, &operation->variants[i]);
    }
    prebuild_finish(&prebuild);
    if (is_set(options, OPTION_PTX) && survey.runner.device.ptx &&
        !is_set(options, OPTION_PORTABLE) && is_selected(options, bsmad_operation.name))
        report_add(&survey.report, check_literal_bsmad(survey.runner.context));

    bool ran = count_verdicts(&survey.report, 0, survey.report.count, PASSED) > 0;
    /* A device need not have PTX for every operation, nor any of the variants that were named. */
    if (!is_set(options, OPTION_PTX) && (ran || !is_set(options, OPTION_VARIANT)))
        fail_unchecked_operations(&survey.report);
    int status = survey_close(&survey, print_check_table);
    if (status == EXIT_DONE && !ran)
        note("nothing was checked: this device can run none of these variants");
    return status == EXIT_DONE && !ran ? EXIT_NOTHING_CHECKED : status;
}

const struct command check_command = {
    "check",
    "test that the device computes correctly",
    "  bitmill check [OPERATION...] [--quick] [--ptx] [--require VARIANT] [--seed N] [--json]\n\n"
    "Runs every variant that the device supports, and compares it with a host "
    "reference.\n" ABOUT_OPERATIONS
    "Exits 1 on a failure, or if no variant of an operation can run.\n"
    "Exits 77 if --variant or --ptx leaves nothing to run.\n",
    {OPTION_PTX, OPTION_REQUIRE, OPTION_SEED, OPTION_QUICK, OPTION_JSON},
    run};
