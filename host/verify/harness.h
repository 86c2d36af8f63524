/* Checks a variant on one case, and times it if it was right. It calls the public API, so what it
 * tests is what users run. */
#ifndef HARNESS_H
#define HARNESS_H

#include "suite.h"

enum verdict {
    PASSED,
    FAILED,
    SKIPPED
};

struct timing {
    size_t samples;     /* 0 if not timed */
    double seconds;     /* the median */
    double spread;      /* the interquartile range over the median */
    bool by_wall_clock; /* the device's times were missing or implausible */
};

enum {
    LABEL_BYTES = 128
};

/* The time and memory of an index, apart from the search that is timed. */
struct index_cost {
    double seconds;
    size_t device_bytes, code_bytes;
    size_t streamed_bytes; /* the size of the rows that each search uploads */
};

struct outcome {
    const char *operation, *unit;
    char variant[32], label[LABEL_BYTES];
    enum verdict verdict;
    /* Why the case was skipped or failed; a wrong result has no status. */
    bitmill_error error;
    struct comparison comparison; /* the first wrong element, if any */
    size_t bytes;                 /* of all operands */
    double build_seconds, upload_seconds, rate;
    struct index_cost index;
    struct timing timing;
};

struct harness {
    struct workspace workspace;
    uint64_t seed;
    double seconds_per_case; /* 0 to check every element and time nothing */
};

/* The name of a case in reports. `text` starts out zeroed. */
void label_case(const struct suite *suite, const struct test_case *test, char text[LABEL_BYTES]);

/* `variant` may be NULL for the one that dispatch picks. */
struct outcome harness_run(struct harness *harness, const struct suite *suite, const char *variant,
                           const struct test_case *test);

/* Warms up, then repeats `step` for about `seconds`. A step returns the device's time for it, 0 if
 * only the wall clock can tell, or a negative number if it failed. */
struct timing time_repeatedly(double (*step)(void *state), void *state, double seconds);

/* Like time_repeatedly, but calls `reset` before each step, outside the timing. */
struct timing time_with_resets(void (*reset)(void *state), double (*step)(void *state), void *state,
                               double seconds);

#endif
