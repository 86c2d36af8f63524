/* A suite: the test cases of one operation, and the functions that run and verify them. */
#ifndef SUITE_H
#define SUITE_H

#include "trial.h"
#include "variants.h"

#include <stdio.h>

/* A request for the cases that test one variant. */
struct case_request {
    const struct variant *variant;
    struct geometry geometry;
    bool quick;         /* a few tiny cases, for slow simulators */
    bool native;        /* the variant is meant for this kind of device, so try all its flavors */
    unsigned gpu_units; /* the device's compute units, or 0 if it is not a GPU */
    void (*accept)(void *user, const struct test_case *test);
    void *user;
};

/* Emits one case: passes it to the caller who asked for the list. */
static inline void offer(const struct case_request *request, struct test_case test) {
    request->accept(request->user, &test);
}

enum {
    MOST_EDGE_SIZES = 8,
    THIN_ROWS = 16, /* up to this many rows in one factor, reading the other bounds the time */
};

/* 0, 1, the sizes around a tile, and a prime beyond two tiles. Returns how many. */
size_t edge_sizes(const struct case_request *request, size_t tile, size_t sizes[MOST_EDGE_SIZES]);

size_t prime_above(size_t value);

struct outcome;

struct suite {
    const struct operation *operation;
    const char *unit;
    void (*list_cases)(const struct case_request *request);
    void (*describe)(const struct test_case *test, FILE *label);
    void (*prepare)(struct trial *trial); /* adds and fills the operands, and sets the work */
    bitmill_status (*run)(bitmill_context *context, struct trial *trial, const bitmill_call *call);
    void (*compare)(const struct trial *trial, struct comparison *comparison);
    void (*release)(struct trial *trial); /* optional: frees what prepare and run made */
    /* Optional: adds what only the suite knows to the outcome of a case that ran. */
    void (*annotate)(const struct trial *trial, struct outcome *outcome);
    bool borrows_kernels; /* the operation calls another, and shares its variants */
};

extern const struct suite popcount_suite, bitextract_suite, bitinsert_suite, bitpack_suite,
    bitunpack_suite, bsmad_suite, bandwidth_suite, instructions_suite, sgemm_suite, pack_suite,
    igemm_suite, search_suite, scores_suite, cluster_suite, pick_suite, kmeans_suite;

/* Latency and local memory. It has no list of cases, and is not among the suites below. */
extern const struct suite memory_suite;

/* A case that is long enough to show an instruction's rate on this device. */
struct test_case timed_instruction(const bitmill_device_info *device, enum instruction_unit unit,
                                   enum instruction instruction);

/* One suite for each operation, ending in NULL. */
extern const struct suite *const suites[];

#endif
