#include "metrics.h"

#include "index/vectors.h"

#include <math.h>
#include <string.h>

/* A cutoff's rank needs a row number, which decides whether a score that equals it is a hit. */
static int32_t cutoff_row(bool exclusive) {
    return exclusive ? -1 : INT32_MAX;
}

/* ---- Hamming distance ---- */

/* The kernels' key is the greatest possible distance minus the distance, so higher is better. */
static bool prepare_hamming(const bitmill_search_args *args, const struct index_facts *facts,
                            struct scoring *scoring, bitmill_error *error) {
    bitmill_score cutoff = args->cutoff;
    bool has_cutoff = cutoff.numerator || cutoff.denominator;
    if (has_cutoff && cutoff.denominator != 1)
        return REJECT(error, "cutoff is %u/%u; a Hamming radius must have the denominator 1",
                      cutoff.numerator, cutoff.denominator);
    bool rules_out_rows = has_cutoff && cutoff.numerator <= facts->format.length;
    uint32_t radius = rules_out_rows ? cutoff.numerator : BITMILL_MAX_SEARCH_BITS;
    *scoring = (struct scoring){.kernel = HAMMING_KERNEL,
                                .cutoff = {.numerator = BITMILL_MAX_SEARCH_BITS - radius,
                                           .denominator = 1,
                                           .row = cutoff_row(rules_out_rows && args->exclusive)},
                                .has_cutoff = has_cutoff,
                                .has_bands = rules_out_rows,
                                .has_sure_bounds = true,
                                .is_symmetric = true};
    return true;
}

static int compare_distances(const any_hit *a, const any_hit *b) {
    uint32_t first = a->of_bits.score.numerator, second = b->of_bits.score.numerator;
    return (first < second) - (first > second);
}

/* ---- Tversky, and its special cases Tanimoto and Dice ---- */

/* The kernels rank hits by common bits over mass, as cl/search/metrics/tversky.cl explains, so a
 * threshold must be converted to such a ratio too. */

enum {
    THOUSANDTHS = 1000
};

/* alpha / unit and beta / unit. */
struct weights {
    uint32_t alpha, beta, unit;
};

struct ratio {
    uint64_t common, mass;
};

/* unit c / (mass + (unit - alpha - beta) c) >= p / q, solved for c / mass. */
static struct ratio ratio_of(bitmill_score threshold, struct weights weights) {
    uint64_t p = threshold.numerator, q = threshold.denominator;
    if (p == 0)
        return (struct ratio){.common = 0, .mass = 1};
    if (weights.alpha + weights.beta == 0) /* scores and ratios are then both 0 or 1 */
        return (struct ratio){.common = p, .mass = q};
    return (struct ratio){.common = p,
                          .mass = weights.unit * (q - p) + (weights.alpha + weights.beta) * p};
}

/* The lowest ratio at or above this one that rows of so many bits can have. It fits the kernel's
 * words, and changes no answer. */
static struct ratio attainable(struct ratio wanted, uint64_t bits, uint64_t most_mass) {
    if (wanted.common <= bits && wanted.mass <= most_mass)
        return wanted;
    struct ratio lowest = {.common = 1, .mass = 1};
    for (uint64_t common = 1; common <= bits; common++) {
        uint64_t mass = smaller(common * wanted.mass / wanted.common, most_mass);
        if (common * lowest.mass < lowest.common * mass)
            lowest = (struct ratio){.common = common, .mass = mass};
    }
    return lowest;
}

static bool prepare_weighted(struct weights weights, const bitmill_search_args *args,
                             const struct index_facts *facts, struct scoring *scoring,
                             bitmill_error *error) {
    bitmill_score threshold = args->cutoff;
    if (threshold.numerator > threshold.denominator)
        return REJECT(error, "cutoff is %u/%u; a %s threshold must be from 0 to 1",
                      threshold.numerator, threshold.denominator,
                      bitmill_metric_name(args->metric));
    uint64_t bits = facts->format.length;
    uint32_t both_weights = weights.alpha + weights.beta;
    struct ratio wanted = ratio_of(threshold, weights);
    struct ratio threshold_ratio = attainable(wanted, bits, larger(both_weights * bits, 1));
    bool can_tie = threshold_ratio.common * wanted.mass == wanted.common * threshold_ratio.mass;
    bool has_cutoff = threshold.denominator > 0;
    *scoring =
        (struct scoring){.kernel = TVERSKY_KERNEL,
                         .parameters = {{weights.alpha, weights.beta, weights.unit}},
                         .cutoff = {.numerator = (uint32_t)threshold_ratio.common,
                                    .denominator = (uint32_t)threshold_ratio.mass,
                                    .row = cutoff_row(has_cutoff && args->exclusive && can_tie)},
                         .has_cutoff = has_cutoff,
                         .has_bands = threshold_ratio.common > 0,
                         .has_sure_bounds = both_weights > 0,
                         .is_symmetric = weights.alpha == weights.beta};
    return true;
}

static bool prepare_tanimoto(const bitmill_search_args *args, const struct index_facts *facts,
                             struct scoring *scoring, bitmill_error *error) {
    struct weights ones = {.alpha = 1, .beta = 1, .unit = 1};
    return prepare_weighted(ones, args, facts, scoring, error);
}

static bool prepare_dice(const bitmill_search_args *args, const struct index_facts *facts,
                         struct scoring *scoring, bitmill_error *error) {
    struct weights halves = {.alpha = 1, .beta = 1, .unit = 2};
    return prepare_weighted(halves, args, facts, scoring, error);
}

static bool prepare_tversky(const bitmill_search_args *args, const struct index_facts *facts,
                            struct scoring *scoring, bitmill_error *error) {
    if (args->alpha_thousandths > THOUSANDTHS || args->beta_thousandths > THOUSANDTHS)
        return REJECT(error,
                      "alpha_thousandths is %u and beta_thousandths is %u; each must be 0 to %d",
                      args->alpha_thousandths, args->beta_thousandths, THOUSANDTHS);
    struct weights given = {
        .alpha = args->alpha_thousandths, .beta = args->beta_thousandths, .unit = THOUSANDTHS};
    return prepare_weighted(given, args, facts, scoring, error);
}

static int compare_fractions(const any_hit *a, const any_hit *b) {
    uint64_t first = (uint64_t)a->of_bits.score.numerator * b->of_bits.score.denominator;
    uint64_t second = (uint64_t)b->of_bits.score.numerator * a->of_bits.score.denominator;
    return (first > second) - (first < second);
}

/* ---- Cosine, dot and l2 ---- */

/* The three share one bound, which cl/search/metrics/vector.cl explains, and differ only in its
 * parameters. */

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

static bool prepare_vectors(const bitmill_search_args *args, const struct index_facts *facts,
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

/* ---- The table ---- */

#define NO_BIT_HIT .missing.of_bits = {.row = BITMILL_NO_ROW, .score = {0, 1}}
#define NO_VECTOR_HIT(worst) .missing.of_vectors = {.row = BITMILL_NO_ROW, .score = (worst)}

static const struct metric metrics[] = {
    {BITMILL_HAMMING, false, "hamming", prepare_hamming, compare_distances, NO_BIT_HIT},
    {BITMILL_TANIMOTO, false, "tanimoto", prepare_tanimoto, compare_fractions, NO_BIT_HIT},
    {BITMILL_DICE, false, "dice", prepare_dice, compare_fractions, NO_BIT_HIT},
    {BITMILL_TVERSKY, false, "tversky", prepare_tversky, compare_fractions, NO_BIT_HIT},
    {BITMILL_COSINE, true, "cosine", prepare_vectors, prefer_higher, NO_VECTOR_HIT(-INFINITY)},
    {BITMILL_DOT, true, "dot", prepare_vectors, prefer_higher, NO_VECTOR_HIT(-INFINITY)},
    {BITMILL_L2, true, "l2", prepare_vectors, prefer_lower, NO_VECTOR_HIT(INFINITY)},
};

static const struct metric *find_metric(bitmill_metric id) {
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        if (metrics[i].id == id)
            return &metrics[i];
    return NULL;
}

const char *bitmill_metric_name(bitmill_metric metric) {
    const struct metric *found = find_metric(metric);
    return found ? found->name : NULL;
}

const struct metric *known_metric(bitmill_metric id, bitmill_error *error) {
    const struct metric *metric = find_metric(id);
    if (!metric)
        REJECT(error, "metric is %d; it must be a bitmill_metric", id);
    return metric;
}

const struct metric *metric_for(bitmill_metric id, const struct row_format *format,
                                bitmill_error *error) {
    const struct metric *metric = known_metric(id, error);
    if (!metric)
        return NULL;
    if (metric->for_vectors != holds_vectors(format))
        REJECT(error, "metric is %s, which is for %s; the rows are %s", metric->name,
               metric->for_vectors ? "vectors" : "bits", metric->for_vectors ? "bits" : "vectors");
    else if (metric->for_vectors && id != format->metric)
        REJECT(error, "metric is %s; the index was made for %s", metric->name,
               bitmill_metric_name(format->metric));
    else
        return metric;
    return NULL;
}
