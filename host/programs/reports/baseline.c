/* Compares benchmark results with a baseline, and times doubtful results again. */
#include "baseline.h"

#include "console.h"
#include "files.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_"

enum {
    LEAST_RETIMINGS = 4, /* before a result is called slower */
    MOST_RETIMINGS = 24  /* before a result is called too noisy to judge */
};

struct timed {
    const char *operation, *variant, *label;
    double seconds, spread; /* `seconds` is 0 if the result was not timed */
};

static bool read_result(json_t *result, struct timed *timed, json_error_t *error) {
    *timed = (struct timed){0};
    return json_unpack_ex(result, error, 0, "{ss ss ss s?F s?F}", "operation", &timed->operation,
                          "variant", &timed->variant, "case", &timed->label, "seconds",
                          &timed->seconds, "spread", &timed->spread) == 0;
}

static json_t *parse_file(const char *path) {
    struct input input;
    size_t bytes = 0;
    open_input(&input, path);
    char *text = input_read_text(&input, &bytes);
    check_input(&input);
    json_error_t error;
    json_t *document = json_loadb(text, bytes, JSON_REJECT_DUPLICATES, &error);
    if (!document)
        quit(EXIT_USAGE, "%s: line %d is not JSON: %s", path, error.line, error.text);
    free(text);
    input_close(&input);
    return document;
}

json_t *baseline_load(const char *path) {
    json_t *baseline = parse_file(path), *results = NULL;
    json_error_t error;
    double schema = 0;
    const char *name = NULL;
    if (json_unpack(baseline, "{sF}", "schema", &schema) == 0 && schema != SCHEMA)
        quit(EXIT_USAGE, "%s: has schema %g; this bitmill reads schema %d", path, schema, SCHEMA);
    if (json_unpack_ex(baseline, &error, 0, "{sF s{ss} so}", "schema", &schema, "device", "name",
                       &name, "results", &results) != 0)
        quit(EXIT_USAGE, "%s: is not what `bitmill bench --json` writes: %s", path, error.text);
    size_t timed_count = 0;
    for (size_t i = 0; i < json_array_size(results); i++) {
        struct timed timed;
        json_t *result = json_array_get(results, i);
        if (!read_result(result, &timed, &error))
            quit(EXIT_USAGE, "%s: result %zu is malformed: %s", path, i, error.text);
        if (timed.spread < 0 || (json_object_get(result, "seconds") && timed.seconds <= 0))
            quit(EXIT_USAGE, "%s: result %zu has seconds %g and spread %g; they must be positive",
                 path, i, timed.seconds, timed.spread);
        if (timed.operation[strspn(timed.operation, NAME_CHARACTERS)])
            quit(EXIT_USAGE, "%s: result %zu has '%s', which is not the name of an operation", path,
                 i, timed.operation);
        timed_count += timed.seconds > 0;
    }
    if (timed_count == 0)
        quit(EXIT_USAGE, "%s: has no timed results; make a baseline with `bitmill bench --json`",
             path);
    return baseline;
}

void baseline_require_device(const json_t *baseline, const char *path,
                             const bitmill_device_info *device) {
    const char *name =
        json_string_value(json_object_get(json_object_get(baseline, "device"), "name"));
    if (strcmp(name, device->name) != 0)
        quit(EXIT_USAGE, "%s: was measured on '%s', not on this '%s'", path, name, device->name);
}

static bool is_same_case(const struct timed *timed, const char *operation, const char *label) {
    return !strcmp(timed->operation, operation) && !strcmp(timed->label, label);
}

/* Whether the baseline timed this case with only one variant. */
static bool is_sole_variant(const json_t *results, const struct timed *timed) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(results); i++) {
        struct timed other;
        count += read_result(json_array_get(results, i), &other, NULL) && other.seconds > 0 &&
                 is_same_case(timed, other.operation, other.label);
    }
    return count == 1;
}

/* Finds the result to compare with a baseline entry. It has the same variant, or is of the default
 * variant if the baseline timed only one. If there is none, a skipped result is added. */
static struct result *find_result(struct report *report, const struct timed *timed, bool is_sole) {
    for (struct result *result = report->results; result < report->results + report->count;
         result++)
        if (is_same_case(timed, result->outcome.operation, result->outcome.label) &&
            (!strcmp(result->outcome.variant, timed->variant) ||
             (is_sole && !result->named_variant)))
            return result;
    struct outcome absent = {timed->operation, .verdict = SKIPPED, .error.message = "not run"};
    snprintf(absent.variant, sizeof absent.variant, "%s", timed->variant);
    snprintf(absent.label, sizeof absent.label, "%s", timed->label);
    make_printable(absent.variant);
    return report_add(report, absent);
}

/* A result under comparison. The result itself holds its best timing. */
struct timing_history {
    size_t position;    /* in the report */
    double second_best; /* the median of another timing, in seconds */
};

/* Other work on the machine can only add time, so the best timing is the most accurate. */
static void time_again(const struct rerun *rerun, struct result *result,
                       struct timing_history *record) {
    struct outcome again = rerun->run_again(rerun->user, result);
    double best = result->outcome.timing.seconds;
    result->retimings++;
    record->second_best = fmin(record->second_best, fmax(again.timing.seconds, best));
    if (again.verdict == PASSED && again.timing.seconds >= best)
        return;
    memcpy(again.label, result->outcome.label, sizeof again.label);
    make_printable(again.error.message);
    again.build_seconds += result->outcome.build_seconds;
    result->outcome = again;
}

/* Only a timing within the tolerance passes. The noise estimates the error of the best timing: it
 * is that timing's spread, or its lead over the second best. More timings can reduce both. */
static void classify_change(struct result *result, const struct timing_history *record,
                            double tolerance) {
    const struct timing *best = &result->outcome.timing;
    double allowed = result->baseline_seconds * (1 + tolerance);
    double noise = fmax(best->spread, record->second_best / best->seconds - 1);
    result->change = !best->samples ? MISSING : best->seconds > allowed ? SLOWER : NOT_SLOWER;
    result->is_too_noisy = result->change == SLOWER && best->seconds <= allowed * (1 + noise);
}

static bool needs_retiming(const struct result *result) {
    return result->change == SLOWER &&
           result->retimings < (result->is_too_noisy ? MOST_RETIMINGS : LEAST_RETIMINGS);
}

void baseline_compare(const json_t *baseline, const struct rerun *rerun, struct report *report) {
    const json_t *results = json_object_get(baseline, "results");
    struct timing_history *records = memory_for(json_array_size(results), sizeof *records);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(results); i++) {
        struct timed timed;
        if (!read_result(json_array_get(results, i), &timed, NULL) || timed.seconds == 0 ||
            !rerun->is_in_scope(rerun->user, timed.operation))
            continue;
        struct result *result = find_result(report, &timed, is_sole_variant(results, &timed));
        result->baseline_seconds = timed.seconds;
        snprintf(result->baseline_variant, sizeof result->baseline_variant, "%s", timed.variant);
        make_printable(result->baseline_variant);
        records[count] = (struct timing_history){(size_t)(result - report->results), INFINITY};
        classify_change(result, &records[count++], rerun->tolerance);
    }
    if (count == 0)
        quit(EXIT_USAGE, "the baseline has no timed result for these operations");

    /* Results are retimed in rounds, so that one busy moment does not affect all timings of one. */
    for (unsigned round = 0; round < MOST_RETIMINGS; round++) {
        for (struct timing_history *record = records; record < records + count; record++) {
            struct result *result = &report->results[record->position];
            if (needs_retiming(result)) {
                time_again(rerun, result, record);
                classify_change(result, record, rerun->tolerance);
            }
        }
    }
    free(records);
}
