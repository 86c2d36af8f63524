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
    /* Work that is not counted in bytes meets a memory ceiling with its operands. */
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
