#include "baseline.h"

#include "console.h"
#include "files.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_"

enum {
    MOST_RETIMINGS = 4
};

struct timed {
    const char *operation, *variant, *label;
    double seconds, spread; /* no seconds for a result that was not timed */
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
            quit(EXIT_USAGE, "%s: result %zu has '%s', which is no name of an operation", path, i,
                 timed.operation);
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

/* The result of the same name, which is added as skipped if this run has none. */
static struct result *find_result(struct report *report, const struct timed *timed) {
    for (struct result *result = report->results; result < report->results + report->count;
         result++)
        if (!strcmp(result->outcome.operation, timed->operation) &&
            !strcmp(result->outcome.variant, timed->variant) &&
            !strcmp(result->outcome.label, timed->label))
            return result;
    struct outcome absent = {timed->operation, .verdict = SKIPPED, .error.message = "not run"};
    snprintf(absent.variant, sizeof absent.variant, "%s", timed->variant);
    snprintf(absent.label, sizeof absent.label, "%s", timed->label);
    make_printable(absent.variant);
    return report_add(report, absent);
}

/* A result, and how much its timings have varied. */
struct track_record {
    size_t position; /* in the report */
    double widest_spread, slowest_seconds;
};

static bool looks_slower(const struct result *result, double tolerance) {
    const struct outcome *outcome = &result->outcome;
    return outcome->timing.samples &&
           outcome->timing.seconds > result->baseline_seconds * (1 + tolerance);
}

/* Other work on the machine only ever adds time, so the best timing is the truest. */
static void time_again(const struct rerun *rerun, struct result *result,
                       struct track_record *record) {
    struct outcome again = rerun->run_again(rerun->user, result);
    result->retimings++;
    record->widest_spread = fmax(record->widest_spread, again.timing.spread);
    record->slowest_seconds = fmax(record->slowest_seconds, again.timing.seconds);
    if (again.verdict == PASSED && again.timing.seconds >= result->outcome.timing.seconds)
        return;
    memcpy(again.label, result->outcome.label, sizeof again.label);
    make_printable(again.error.message);
    again.build_seconds += result->outcome.build_seconds;
    result->outcome = again;
}

/* Noise shows within a timing as its spread, and between timings as the range of their medians. */
static void judge(struct result *result, const struct track_record *record, double tolerance) {
    const struct timing *best = &result->outcome.timing;
    if (!best->samples) {
        result->change = MISSING;
        return;
    }
    double range = record->slowest_seconds / best->seconds - 1;
    double noise = fmax(record->widest_spread, range);
    result->change = looks_slower(result, tolerance + noise) ? SLOWER : HELD_UP;
    result->is_too_noisy = result->change == HELD_UP && looks_slower(result, tolerance);
}

void baseline_compare(const json_t *baseline, const struct rerun *rerun, struct report *report) {
    const json_t *results = json_object_get(baseline, "results");
    struct track_record *records = memory_for(json_array_size(results), sizeof *records);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(results); i++) {
        struct timed timed;
        if (!read_result(json_array_get(results, i), &timed, NULL) || timed.seconds == 0 ||
            !rerun->is_in_scope(rerun->user, timed.operation))
            continue;
        struct result *result = find_result(report, &timed);
        const struct timing *now = &result->outcome.timing;
        result->baseline_seconds = timed.seconds;
        records[count++] = (struct track_record){.position = (size_t)(result - report->results),
                                                 .widest_spread = fmax(now->spread, timed.spread),
                                                 .slowest_seconds = now->seconds};
    }
    if (count == 0)
        quit(EXIT_USAGE, "the baseline has no timed result for these operations");

    /* In rounds, so that one busy moment does not spoil all timings of a result. */
    for (unsigned round = 0; round < MOST_RETIMINGS; round++)
        for (struct track_record *record = records; record < records + count; record++)
            if (looks_slower(&report->results[record->position], rerun->tolerance))
                time_again(rerun, &report->results[record->position], record);
    for (const struct track_record *record = records; record < records + count; record++)
        judge(&report->results[record->position], record, rerun->tolerance);
    free(records);
}
