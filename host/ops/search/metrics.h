/* The host's side of each metric. cl/search/metric.cl has the kernels' side. */
#ifndef SEARCH_METRICS_H
#define SEARCH_METRICS_H

#include "index/format.h"

#include <bitmill/search.h>

/* The files in cl/search/metrics/. One may serve several metrics. */
enum metric_kernel {
    HAMMING_KERNEL,
    TVERSKY_KERNEL,
    VECTOR_KERNEL,
    ESTIMATE_KERNEL,
};

/* A place in the order of hits, as cl/search/hit.cl describes it. */
struct rank {
    uint32_t numerator, denominator;
    int32_t row;
};

/* A hit in the caller's form, of either type. */
typedef union __attribute__((may_alias)) {
    uint64_t row;
    bitmill_hit of_bits;
    bitmill_float_hit of_vectors;
} any_hit;

/* A metric with the settings of one search. */
struct scoring {
    enum metric_kernel kernel;
    cl_uint4 parameters;          /* which the kernel's file explains */
    struct rank cutoff;           /* without one, a place that every hit reaches */
    struct rank candidate_cutoff; /* in its place where the kernel only estimates */
    bool has_cutoff;
    bool has_bands;       /* the cutoff rules rows out by their weight alone */
    bool has_sure_bounds; /* a large enough product proves a hit */
    bool is_symmetric;
};

#define PARAMETERS(scoring) ((struct kernel_argument){sizeof(cl_uint4), &(scoring)->parameters})

struct metric {
    bitmill_metric id;
    bool for_vectors;
    const char *name;

    /* Checks the arguments that only it understands, and turns them into the kernel's terms. */
    bool (*prepare)(const bitmill_search_args *args, const struct index_facts *facts,
                    struct scoring *scoring, bitmill_error *error);

    /* Positive if `a` has the better score, negative if `b` has, and otherwise 0. */
    int (*compare)(const any_hit *a, const any_hit *b);

    any_hit missing; /* what pads an array of hits */
};

/* NULL, with the reason, for a value that is no metric. */
const struct metric *known_metric(bitmill_metric id, bitmill_error *error);

/* The metric, if it is one that suits these rows. Otherwise NULL, with the reason. */
const struct metric *metric_for(bitmill_metric id, const struct row_format *format,
                                bitmill_error *error);

#endif
