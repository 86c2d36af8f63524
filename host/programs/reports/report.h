/* The results of one run of check, bench or bandwidth. */
#ifndef REPORT_H
#define REPORT_H

#include "harness.h"

/* A buffer this many times the size of the cache gains almost nothing from the cache. */
#define UNCACHED_SIZE_FACTOR 4

/* The three memory ceilings are in the order of bitmill_access. */
enum ceiling {
    NO_CEILING,
    READ_CEILING,
    WRITE_CEILING,
    COPY_CEILING,
    FP32_CEILING,
    CEILING_END
};

struct result {
    struct outcome outcome;
    enum ceiling ceiling; /* the ceiling that the rate is compared with */
    bool zero_copy;

    /* What is needed to run the case again. A platform probe has no suite. */
    const struct suite *suite;
    const char *named_variant;
    struct test_case test;

    /* For a point of a sweep: the axis ("offset", "stride", "size" or "latency") and its value. */
    const char *axis;
    size_t position;

    enum change {
        NOT_COMPARED,
        NOT_SLOWER,
        SLOWER,
        MISSING
    } change;
    double baseline_seconds;
    char baseline_variant[32];
    unsigned retimings; /* extra timings, made because the result looked slower */
    bool is_too_noisy;  /* it counts as slower, but misses the tolerance by less than its noise */
};

struct report {
    bitmill_device_info device;
    uint64_t seed;
    double ceilings[CEILING_END]; /* 0 if not measured */
    struct result *results;
    size_t count, capacity;
};

/* The pointer is valid until the next result is added. */
struct result *report_add(struct report *report, struct outcome outcome);
void report_free(struct report *report);

size_t count_verdicts(const struct report *report, size_t first, size_t end, enum verdict verdict);

struct label {
    char text[LABEL_BYTES + 16];
};

/* The case's label with readable sizes. JSON keeps the original, by which baselines are matched. */
struct label shown_label(const struct outcome *outcome);

const char *ceiling_name(enum ceiling ceiling);

/* The rate over its ceiling, or 0 without one. */
double share_of_ceiling(const struct report *report, const struct result *result);

/* The likely reason why the share is above 100%, or NULL if it is not. */
const char *explain_excess(const struct report *report, const struct result *result);

/* GPU drivers report a small part of their cache: the H100's 50 MB as 4 MiB. */
size_t likely_cache_bytes(const bitmill_device_info *device);
bool may_fit_in_cache(const struct report *report, const struct result *result);

static inline bool is_regression(const struct result *result) {
    return result->change == SLOWER || result->change == MISSING;
}

#endif
