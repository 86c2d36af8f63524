/* Runs one test case: prepares it, verifies the result, and times it. */
#include "harness.h"

#include "os_files.h"
#include "probes.h"

/* The steps of reference work allowed for a case that is also timed: about half a second's
 * worth. */
#define SAMPLING_BUDGET 4e8

struct attempt {
    const struct suite *suite;
    const char *variant;
    struct trial trial;
    bitmill_report report;
};

static double call_once(void *state) {
    struct attempt *attempt = state;
    attempt->report = (bitmill_report){.struct_size = sizeof attempt->report};
    bitmill_call call = {sizeof call, .variant = attempt->variant, .report = &attempt->report};
    bitmill_context *context = attempt->trial.workspace->context;
    size_t laps = wall_clock_laps(context);
    if (attempt->suite->run(context, &attempt->trial, &call))
        return -1;
    bool needs_wall_clock = attempt->trial.test.on_host || wall_clock_laps(context) != laps;
    return needs_wall_clock ? 0 : attempt->report.device_seconds;
}

struct labelled {
    const struct suite *suite;
    const struct test_case *test;
};

static void print_label(FILE *label, const void *user) {
    const struct labelled *labelled = user;
    const struct test_case *test = labelled->test;
    labelled->suite->describe(test, label);
    if (test->skew)
        fprintf(label, ",skew=%zu", test->skew);
    fputs(test->on_host ? ",host" : "", label);
}

void label_case(const struct suite *suite, const struct test_case *test, char text[LABEL_BYTES]) {
    os_print_to_text(text, LABEL_BYTES, print_label, &(struct labelled){suite, test});
}

static void verify(struct attempt *attempt, struct outcome *outcome) {
    struct trial *trial = &attempt->trial;
    struct comparison *comparison = &outcome->comparison;
    const char *damaged = trial_download(trial, comparison);
    if (!damaged && !trial->error.status)
        attempt->suite->compare(trial, comparison);
    if (comparison->out_of_memory)
        trial->error = (bitmill_error){BITMILL_OUT_OF_MEMORY, "no host memory for the reference"};
    if (!comparison->failed)
        return;
    outcome->verdict = FAILED;
    if (damaged)
        snprintf(outcome->error.message, sizeof outcome->error.message,
                 "wrote outside its output: byte %zu of the block around %s is %s, not %s",
                 comparison->index, damaged, comparison->actual, comparison->expected);
    else
        snprintf(outcome->error.message, sizeof outcome->error.message, "element %zu is %s, not %s",
                 comparison->index, comparison->actual, comparison->expected);
}

static void attempt_case(const struct harness *harness, struct attempt *attempt,
                         struct outcome *outcome) {
    struct trial *trial = &attempt->trial;
    attempt->suite->prepare(trial);
    outcome->bytes = trial_bytes(trial);
    double start = wall_seconds();
    if (trial->error.status || !trial_upload(trial))
        return;
    outcome->upload_seconds = wall_seconds() - start;
    if (call_once(attempt) < 0)
        return;
    outcome->build_seconds = attempt->report.build_seconds;
    snprintf(outcome->variant, sizeof outcome->variant, "%s", attempt->report.variant);

    verify(attempt, outcome);
    if (outcome->verdict == FAILED || trial->error.status || harness->seconds_per_case == 0)
        return;
    trial_rebind(trial);
    outcome->timing = time_repeatedly(call_once, attempt, harness->seconds_per_case);
    if (outcome->timing.samples)
        outcome->rate = trial->work / outcome->timing.seconds;
}

struct outcome harness_run(struct harness *harness, const struct suite *suite, const char *variant,
                           const struct test_case *test) {
    struct outcome outcome = {.operation = suite->operation->name, .unit = suite->unit};
    snprintf(outcome.variant, sizeof outcome.variant, "%s", variant ? variant : "default");
    label_case(suite, test, outcome.label);
    outcome.comparison.budget = harness->seconds_per_case > 0 ? SAMPLING_BUDGET : 0;
    outcome.comparison.random = random_for(~harness->seed, outcome.label);

    struct attempt attempt = {suite, variant,
                              .trial = {.workspace = &harness->workspace,
                                        .test = *test,
                                        .random = random_for(harness->seed, outcome.label)}};
    attempt_case(harness, &attempt, &outcome);
    if (suite->annotate && !attempt.trial.error.status)
        suite->annotate(&attempt.trial, &outcome);
    if (suite->release)
        suite->release(&attempt.trial);
    trial_release(&attempt.trial);
    if (attempt.trial.error.status) {
        outcome.error = attempt.trial.error;
        outcome.verdict = outcome.error.status == BITMILL_UNSUPPORTED ? SKIPPED : FAILED;
    }
    return outcome;
}
