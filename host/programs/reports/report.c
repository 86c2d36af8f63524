/* Collects results, and relates their rates to the ceilings. */
#include "report.h"

#include "console.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

struct result *report_add(struct report *report, struct outcome outcome) {
    if (report->count == report->capacity) {
        report->capacity = 2 * report->capacity + 64;
        struct result *grown = memory_for(report->capacity, sizeof *grown);
        if (report->count)
            memcpy(grown, report->results, report->count * sizeof *grown);
        free(report->results);
        report->results = grown;
    }
    make_printable(outcome.error.message);
    make_printable(outcome.label);
    report->results[report->count] = (struct result){.outcome = outcome};
    return &report->results[report->count++];
}

void report_free(struct report *report) {
    free(report->results);
}

size_t count_verdicts(const struct report *report, size_t first, size_t end, enum verdict verdict) {
    size_t count = 0;
    for (size_t i = first; i < end; i++)
        count += report->results[i].outcome.verdict == verdict;
    return count;
}

const char *ceiling_name(enum ceiling ceiling) {
    static const char *const names[CEILING_END] = {"", "read", "write", "copy", "fp32"};
    return names[ceiling];
}

double share_of_ceiling(const struct report *report, const struct result *result) {
    double ceiling = report->ceilings[result->ceiling];
    const struct outcome *outcome = &result->outcome;
    if (ceiling == 0 || outcome->rate == 0)
        return 0;
    /* If the rate is not in bytes, the operands' bytes per second are compared with a memory
     * ceiling. */
    bool by_operands = result->ceiling != FP32_CEILING && strcmp(outcome->unit, "B/s") != 0;
    return (by_operands ? (double)outcome->bytes / outcome->timing.seconds : outcome->rate) /
           ceiling;
}

size_t likely_cache_bytes(const bitmill_device_info *device) {
    return larger(device->cache_bytes, device->type == BITMILL_DEVICE_CPU ? 8 * MIB : 64 * MIB);
}

bool may_fit_in_cache(const struct report *report, const struct result *result) {
    return result->outcome.rate > 0 &&
           result->outcome.bytes <= likely_cache_bytes(&report->device) + KIB;
}

const char *explain_excess(const struct report *report, const struct result *result) {
    const struct outcome *outcome = &result->outcome;
    const struct suite *suite = result->suite;
    double excess = share_of_ceiling(report, result) - 1;
    if (excess < 1e-9)
        return NULL;
    bool is_of_memory = result->ceiling != FP32_CEILING;
    if (is_of_memory && may_fit_in_cache(report, result))
        return "may be cached";
    if (suite == &sgemm_suite && result->test.sgemm.args.math == BITMILL_MATH_SPLIT)
        return "may use tensor cores";
    if (excess <= outcome->timing.spread)
        return "over by less than its spread";
    if (suite == &search_suite)
        return "may skip rows";
    if (suite == &pack_suite || (suite == &popcount_suite && result->test.popcount.rows > 1))
        return "counts writes too";
    if (is_of_memory && outcome->bytes < UNCACHED_SIZE_FACTOR * likely_cache_bytes(&report->device))
        return "may be partly cached";
    return "faster than the probe of the ceiling ran";
}

struct label shown_label(const struct outcome *outcome) {
    struct label label;
    const char *key = strstr(outcome->label, ",size=");
    if (!key) {
        snprintf(label.text, sizeof label.text, "%s", outcome->label);
        return label;
    }
    const char *number = key + strlen(",size=");
    char *rest = NULL;
    struct phrase size = format_bytes(strtoull(number, &rest, 10));
    snprintf(label.text, sizeof label.text, "%.*s%.16s%s", (int)(number - outcome->label),
             outcome->label, size.text, rest);
    return label;
}
