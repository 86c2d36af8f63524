/* `bitmill check`: runs each variant's test cases against the host reference. */
#include "commands.h"
#include "console.h"
#include "prebuild.h"
#include "ptx_checks.h"
#include "reports/tables.h"
#include "test_run.h"

#include <string.h>

struct checking {
    struct test_run *test_run;
    const struct suite *suite;
    const struct variant *variant;
    size_t first_result;
    bool broken; /* the variant hit an error that further cases would repeat */
};

static void check_case(void *user, const struct test_case *test) {
    struct checking *checking = user;
    if (checking->broken)
        return;
    const struct result *result =
        run_and_record(checking->test_run, checking->suite, checking->variant->name, test);
    checking->broken = result->outcome.verdict == FAILED && result->outcome.error.status;
    /* Two edge sizes can coincide, and each case is reported only once. */
    struct report *report = &checking->test_run->report;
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
    report_add(&checking->test_run->report, outcome);
}

static void run_cases(struct checking *checking) {
    struct test_run *test_run = checking->test_run;
    const struct variant *variant = checking->variant;
    bitmill_context *context = test_run->runner.context;
    bool on_gpu = test_run->runner.device.type == BITMILL_DEVICE_GPU;
    checking->suite->list_cases(
        &(struct case_request){.variant = variant,
                               .geometry = variant_geometry(context, variant),
                               .quick = is_set(test_run->options, OPTION_QUICK),
                               .native = variant->audience != FOR_GPUS || on_gpu,
                               .gpu_units = on_gpu ? test_run->runner.device.compute_units : 0,
                               .accept = check_case,
                               .user = checking});
    for (unsigned flavor = 0;
         is_set(test_run->options, OPTION_PTX) && flavor < variant_flavor_count(variant); flavor++)
        report_add(&test_run->report,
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

static void check_variant(struct test_run *test_run, const struct suite *suite,
                          const struct variant *variant) {
    const struct options *options = test_run->options;
    bool required = is_named(options, OPTION_REQUIRE, variant->name);
    struct report *report = &test_run->report;
    struct checking checking = {test_run, suite, variant, .first_result = report->count};
    bitmill_error reason;
    if (variant_supported(test_run->runner.context, variant, &reason))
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
    struct test_run test_run;
    test_run_open(&test_run, options, 0);
    /* NVIDIA's compiler can run on several threads. Builds stay on one thread if they are printed
     * or dumped, because that callback is not thread-safe. */
    struct prebuild prebuild = {test_run.runner.context, options, is_wanted};
    if (test_run.runner.device.ptx && !is_set(options, OPTION_DUMP_KERNELS) &&
        !is_set(options, OPTION_VERBOSE))
        prebuild_start(&prebuild);
    for (const struct suite *const *suite = suites; *suite; suite++) {
        const struct operation *operation = (*suite)->operation;
        for (size_t i = 0; i < operation->variant_count; i++)
            if (is_wanted(options, operation, &operation->variants[i]))
                check_variant(&test_run, *suite, &operation->variants[i]);
    }
    prebuild_finish(&prebuild);
    if (is_set(options, OPTION_PTX) && test_run.runner.device.ptx &&
        !is_set(options, OPTION_PORTABLE) && is_selected(options, bsmad_operation.name))
        report_add(&test_run.report, check_literal_bsmad(test_run.runner.context));

    bool ran = count_verdicts(&test_run.report, 0, test_run.report.count, PASSED) > 0;
    /* It is no failure if an operation has no PTX variant, or none of the named variants. */
    if (!is_set(options, OPTION_PTX) && (ran || !is_set(options, OPTION_VARIANT)))
        fail_unchecked_operations(&test_run.report);
    int status = test_run_close(&test_run, print_check_table);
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
    run,
    .meanings = {{OPTION_VARIANT, "NAME", "check only this variant; may be repeated"}},
    .unlisted = {OPTION_VERIFY}};
