/* The kernel's key is the longest distance that there can be, less the distance. */
#include "metric.h"

static bool prepare(const bitmill_search_args *args, const struct index_facts *facts,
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

static int compare(const any_hit *a, const any_hit *b) {
    uint32_t first = a->of_bits.score.numerator, second = b->of_bits.score.numerator;
    return (first < second) - (first > second);
}

const struct metric hamming_metric = {.id = BITMILL_HAMMING,
                                      .name = "hamming",
                                      .prepare = prepare,
                                      .compare = compare,
                                      .missing = MISSING_BIT_HIT};
