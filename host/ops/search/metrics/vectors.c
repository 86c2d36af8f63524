/* Cosine, dot and l2. They share one bound, which cl/search/metrics/vector.cl explains, and differ
 * in its parameters. */
#include "metric.h"

#include "search/vectors/score.h"

#include <math.h>
#include <string.h>

/* As cl/search/vectors/terms.cl names them. docs/bound.md derives the last three. */
struct bound_parameters {
    float lambda, epsilon, centre_norm, least_slack;
};

static struct bound_parameters parameters_for(const struct index_facts *facts) {
    const struct row_format *format = &facts->format;
    struct bound_parameters bound = {.epsilon = (float)(format->length + 32) * 0x1p-23F,
                                     .least_slack = 0x1p-100F};
    if (format->metric == BITMILL_COSINE) {
        bound.lambda = 0.5F;
        bound.least_slack = 0x1p-20F;
    } else if (format->metric == BITMILL_L2) {
        bound.lambda = 1;
    } else if (facts->centre) {
        struct host_vectors centre = {
            .format = {.element = BITMILL_ELEMENT_FLOAT32, .length = format->length},
            .at = (const char *)facts->centre};
        bound.centre_norm = (float)vector_norm(&centre, 0);
    }
    return bound;
}

static bool prepare(const bitmill_search_args *args, const struct index_facts *facts,
                    struct scoring *scoring, bitmill_error *error) {
    const float *cutoff = args->float_cutoff;
    bool is_distance = args->metric == BITMILL_L2;
    if (cutoff && !isfinite(*cutoff))
        return REJECT(error, "float_cutoff is %g; it must be finite", *cutoff);
    if (cutoff && is_distance && *cutoff < 0)
        return REJECT(error, "float_cutoff is %g; a radius for l2 cannot be negative", *cutoff);
    if (cutoff && args->metric == BITMILL_COSINE && __builtin_fabsf(*cutoff) > 1)
        return REJECT(error, "float_cutoff is %g; a cosine threshold must be from -1 to 1",
                      *cutoff);

    struct rank none = {.numerator = key_of_float(-INFINITY), .denominator = 1, .row = INT32_MAX};
    *scoring = (struct scoring){.kernel = VECTOR_KERNEL,
                                .cutoff = none,
                                .has_cutoff = cutoff != NULL,
                                .is_symmetric = true};
    if (cutoff) {
        scoring->cutoff.numerator = key_of_float(is_distance ? -*cutoff : *cutoff);
        scoring->cutoff.row = cutoff_row(args->exclusive);
    }
    if (facts->format.code_bits == 1) {
        scoring->kernel = ESTIMATE_KERNEL;
        scoring->candidate_cutoff = scoring->cutoff;
        scoring->cutoff = none;
    }
    struct bound_parameters bound = parameters_for(facts);
    memcpy(&scoring->parameters, &bound, sizeof bound);
    return true;
}

static int prefer_higher(const any_hit *a, const any_hit *b) {
    uint32_t first = key_of_float(a->of_vectors.score), second = key_of_float(b->of_vectors.score);
    return (first > second) - (first < second);
}

static int prefer_lower(const any_hit *a, const any_hit *b) {
    return -prefer_higher(a, b);
}

const struct metric cosine_metric = {.id = BITMILL_COSINE,
                                     .name = "cosine",
                                     .for_vectors = true,
                                     .prepare = prepare,
                                     .compare = prefer_higher,
                                     .missing.of_vectors = {BITMILL_NO_ROW, -INFINITY}};

const struct metric dot_metric = {.id = BITMILL_DOT,
                                  .name = "dot",
                                  .for_vectors = true,
                                  .prepare = prepare,
                                  .compare = prefer_higher,
                                  .missing.of_vectors = {BITMILL_NO_ROW, -INFINITY}};

const struct metric l2_metric = {.id = BITMILL_L2,
                                 .name = "l2",
                                 .for_vectors = true,
                                 .prepare = prepare,
                                 .compare = prefer_lower,
                                 .missing.of_vectors = {BITMILL_NO_ROW, INFINITY}};
