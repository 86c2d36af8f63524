/* Runs test cases for `check`, `bench` and `bandwidth`, and writes their report. */
#include "test_run.h"

#include "console.h"
#include "input.h"
#include "os_process.h"
#include "reports/json.h"
#include "reports/plot.h"
#include "values.h"

#include <string.h>

bool is_selected(const struct options *options, const char *operation) {
    for (size_t i = 0; i < options->operand_count; i++)
        if (!strcmp(options->operands[i], operation))
            return true;
    return options->operand_count == 0;
}

const struct variant *find_variant(const struct operation *operation, const char *name) {
    for (size_t i = 0; i < operation->variant_count; i++)
        if (!strcmp(operation->variants[i].name, name))
            return &operation->variants[i];
    return NULL;
}

static void add_name(char *list, size_t size, const char *name) {
    char word[48];
    snprintf(word, sizeof word, " %s,", name);
    if (!strstr(list, word))
        snprintf(list + strlen(list), size - strlen(list), "%s", word);
}

static void require_listed(const char *list, const char *what, const char *name) {
    char word[48];
    snprintf(word, sizeof word, " %s,", name);
    if (strpbrk(name, " ,") || strlen(name) > 40 || !strstr(list, word))
        quit(EXIT_USAGE, "'%s' is not %s; choose from%.*s", name, what, (int)strlen(list) - 1,
             list);
}

void check_selection(const struct options *options, enum option_id id) {
    char operation_names[256] = "", variant_names[1024] = "";
    for (const struct suite *const *suite = suites; *suite; suite++) {
        const struct operation *operation = (*suite)->operation;
        add_name(operation_names, sizeof operation_names, operation->name);
        for (size_t i = 0; is_selected(options, operation->name) && i < operation->variant_count;
             i++)
            add_name(variant_names, sizeof variant_names, operation->variants[i].name);
    }
    for (size_t i = 0; i < options->operand_count; i++)
        require_listed(operation_names, "an operation", options->operands[i]);
    size_t position = 0;
    for (const char *name = NULL; (name = next_value(options, id, &position));)
        require_listed(variant_names, "a variant of these operations", name);
}

void test_run_open(struct test_run *test_run, const struct options *options,
                   double seconds_per_case) {
    uint64_t fresh = random_next(&(struct random){(uint64_t)time(NULL) << 22 ^ os_process_id()});
    uint64_t seed = integer_option(options, OPTION_SEED, 0, INT64_MAX, fresh % 1000000000);
    const char *plot = options->values[OPTION_PLOT];
    if (plot && !has_extension(plot, ".svg"))
        quit(EXIT_USAGE, "--plot is '%s'; it must name an .svg file", plot);
    *test_run = (struct test_run){.options = options,
                                  .harness = {.seed = seed, .seconds_per_case = seconds_per_case},
                                  .output = output_open(options->values[OPTION_OUTPUT]),
                                  .plot = plot ? output_open(plot) : (struct output){0}};
    struct runner *runner = &test_run->runner;
    runner_open(runner, options);
    workspace_open(&test_run->harness.workspace, runner->context, &runner->error);
    require(runner->error.status, &runner->error);
    test_run->report = (struct report){.device = runner->device, .seed = seed};
}

void require_variant(const struct test_run *test_run, const struct operation *operation) {
    const char *name = test_run->options->values[OPTION_VARIANT];
    const struct variant *variant = name ? find_variant(operation, name) : NULL;
    bitmill_error error;
    if (variant)
        require(variant_supported(test_run->runner.context, variant, &error), &error);
}

struct result *run_and_record(struct test_run *test_run, const struct suite *suite,
                              const char *variant, const struct test_case *test) {
    progress("%s %s: %zu cases done", suite->operation->name, variant ? variant : "",
             test_run->report.count);
    struct result *result =
        report_add(&test_run->report, harness_run(&test_run->harness, suite, variant, test));
    result->suite = suite;
    result->named_variant = variant;
    result->test = *test;
    return result;
}

size_t fit_on_device(const struct test_run *test_run, size_t wanted) {
    const bitmill_device_info *device = &test_run->runner.device;
    /* Guard bytes need room too. */
    while (wanted + 4 * KIB > device->max_allocation_bytes || wanted > device->memory_bytes / 4)
        wanted /= 2;
    return wanted;
}

size_t uncached_bytes(const struct test_run *test_run) {
    const bitmill_device_info *device = &test_run->runner.device;
    size_t bytes = device->type == BITMILL_DEVICE_CPU ? 256 * MIB : 512 * MIB;
    while (bytes < UNCACHED_SIZE_FACTOR * likely_cache_bytes(device))
        bytes *= 2;
    return fit_on_device(test_run, bytes);
}

void measure_peak(struct test_run *test_run, const char *variant, bitmill_access access,
                  size_t bytes) {
    struct test_case test = {.bandwidth = {.access = access, .count = bytes / sizeof(float)}};
    struct result *result = run_and_record(test_run, &bandwidth_suite, variant, &test);
    result->ceiling = (enum ceiling)(READ_CEILING + access);
    snprintf(result->outcome.label, sizeof result->outcome.label, "%s",
             ceiling_name(result->ceiling));
    double *ceiling = &test_run->report.ceilings[result->ceiling];
    *ceiling = result->outcome.rate > *ceiling ? result->outcome.rate : *ceiling;
}

static int exit_status_of(const struct report *report) {
    int status = EXIT_DONE;
    for (const struct result *result = report->results; result < report->results + report->count;
         result++) {
        bitmill_status cause = result->outcome.error.status;
        bool failed = result->outcome.verdict == FAILED;
        if (is_regression(result) ||
            (failed && (!cause || cause == BITMILL_BUILD_FAILED || cause == BITMILL_UNSUPPORTED)))
            return EXIT_WRONG;
        if (failed)
            status = (int)exit_status_for(cause);
    }
    return status;
}

int test_run_close(struct test_run *test_run,
                   void (*print)(FILE *file, const struct report *report)) {
    progress_clear();
    if (test_run->plot.file)
        draw_report(test_run->plot.file, &test_run->report);
    (is_set(test_run->options, OPTION_JSON) ? print_report_json : print)(test_run->output.file,
                                                                         &test_run->report);
    output_commit_all((struct output *[]){&test_run->plot, &test_run->output}, 2);
    int status = exit_status_of(&test_run->report);
    report_free(&test_run->report);
    workspace_close(&test_run->harness.workspace);
    runner_close(&test_run->runner);
    return status;
}
