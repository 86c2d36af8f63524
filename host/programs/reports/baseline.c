#include "baseline.h"

#include "console.h"
#include "files.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_"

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

void baseline_compare(const json_t *baseline, double tolerance,
                      bool (*is_in_scope)(const void *user, const char *operation),
                      const void *user, struct report *report) {
    const json_t *results = json_object_get(baseline, "results");
    size_t compared = 0;
    for (size_t i = 0; i < json_array_size(results); i++) {
        struct timed timed;
        if (!read_result(json_array_get(results, i), &timed, NULL) || timed.seconds == 0 ||
            !is_in_scope(user, timed.operation))
            continue;
        struct result *result = find_result(report, &timed);
        const struct timing *now = &result->outcome.timing;
        double noise = now->spread > timed.spread ? now->spread : timed.spread;
        result->baseline_seconds = timed.seconds;
        result->change = !now->samples                                            ? MISSING
                         : now->seconds > timed.seconds * (1 + tolerance + noise) ? SLOWER
                                                                                  : HELD_UP;
        compared++;
    }
    if (compared == 0)
        quit(EXIT_USAGE, "the baseline has no timed result for these operations");
}
