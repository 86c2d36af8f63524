/* Tversky, and its cases Tanimoto and Dice. The kernel ranks hits by common bits over mass, as
 * cl/search/metrics/tversky.cl explains, so a threshold must become such a ratio too. */
#include "metric.h"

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

static bool prepare_with(struct weights weights, const bitmill_search_args *args,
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
    struct ratio limit = attainable(wanted, bits, larger(both_weights * bits, 1));
    bool can_tie = limit.common * wanted.mass == wanted.common * limit.mass;
    bool has_cutoff = threshold.denominator > 0;
    *scoring =
        (struct scoring){.kernel = TVERSKY_KERNEL,
                         .parameters = {{weights.alpha, weights.beta, weights.unit}},
                         .cutoff = {.numerator = (uint32_t)limit.common,
                                    .denominator = (uint32_t)limit.mass,
                                    .row = cutoff_row(has_cutoff && args->exclusive && can_tie)},
                         .has_cutoff = has_cutoff,
                         .has_bands = limit.common > 0,
                         .has_sure_bounds = both_weights > 0,
                         .is_symmetric = weights.alpha == weights.beta};
    return true;
}

static bool prepare_tanimoto(const bitmill_search_args *args, const struct index_facts *facts,
                             struct scoring *scoring, bitmill_error *error) {
    struct weights ones = {.alpha = 1, .beta = 1, .unit = 1};
    return prepare_with(ones, args, facts, scoring, error);
}

static bool prepare_dice(const bitmill_search_args *args, const struct index_facts *facts,
                         struct scoring *scoring, bitmill_error *error) {
    struct weights halves = {.alpha = 1, .beta = 1, .unit = 2};
    return prepare_with(halves, args, facts, scoring, error);
}

static bool prepare_tversky(const bitmill_search_args *args, const struct index_facts *facts,
                            struct scoring *scoring, bitmill_error *error) {
    if (args->alpha_thousandths > THOUSANDTHS || args->beta_thousandths > THOUSANDTHS)
        return REJECT(error,
                      "alpha_thousandths is %u and beta_thousandths is %u; each must be 0 to %d",
                      args->alpha_thousandths, args->beta_thousandths, THOUSANDTHS);
    struct weights given = {
        .alpha = args->alpha_thousandths, .beta = args->beta_thousandths, .unit = THOUSANDTHS};
    return prepare_with(given, args, facts, scoring, error);
}

static int compare(const any_hit *a, const any_hit *b) {
    uint64_t first = (uint64_t)a->of_bits.score.numerator * b->of_bits.score.denominator;
    uint64_t second = (uint64_t)b->of_bits.score.numerator * a->of_bits.score.denominator;
    return (first > second) - (first < second);
}

const struct metric tanimoto_metric = {.id = BITMILL_TANIMOTO,
                                       .name = "tanimoto",
                                       .prepare = prepare_tanimoto,
                                       .compare = compare,
                                       .missing = MISSING_BIT_HIT};

const struct metric dice_metric = {.id = BITMILL_DICE,
                                   .name = "dice",
                                   .prepare = prepare_dice,
                                   .compare = compare,
                                   .missing = MISSING_BIT_HIT};

const struct metric tversky_metric = {.id = BITMILL_TVERSKY,
                                      .name = "tversky",
                                      .prepare = prepare_tversky,
                                      .compare = compare,
                                      .missing = MISSING_BIT_HIT};
