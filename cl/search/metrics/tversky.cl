/* Tversky similarity, of which Tanimoto and Dice are cases. For a query of weight a, a row of
 * weight b and c common bits, with whole numbers for alpha, beta and their unit:
 *
 *     score = unit c / (alpha (a - c) + beta (b - c) + unit c)
 *
 * Its inverse is mass / (unit c) plus a constant, where mass = alpha a + beta b. So hits are ranked
 * by the simpler fraction c / mass, and a key holds c and b in 17 bits each. */
#ifndef SEARCH_METRICS_TVERSKY_CL
#define SEARCH_METRICS_TVERSKY_CL

#define RANKS_BY_FRACTION
#define WEIGHT_BITS 17
#define BEYOND_ANY_WEIGHT (1u << WEIGHT_BITS)

#define ALPHA(search) (search).parameters.x
#define BETA(search) (search).parameters.y
#define UNIT(search) (search).parameters.z

/* With alpha = beta = 0, any two rows that are not empty score 1. */
INLINE bool ignores_bits(struct search search) {
    return ALPHA(search) + BETA(search) == 0;
}

INLINE ulong pair_key(struct search search, uint query, uint position, int common) {
    uint weight = search.rows.sums[position];
    if (ignores_bits(search))
        common = weight > 0 && search.queries.sums[query] > 0;
    return (ulong)common << WEIGHT_BITS | weight;
}

INLINE float4 score_form(struct search search, uint query, uint4 tile) {
    return (float4)(ALPHA(search) * search.queries.sums[query], BETA(search), 0, 0);
}

INLINE float8 float_masses(float4 form, uint8 weights) {
    return max(form.x + form.y * convert_float8(as_int8(weights)), (float8)1);
}

/* c / mass, to within rounding. It does not serve where the metric ignores the bits. */
INLINE float8 float_scores(float4 form, int8 common, uint8 weights) {
    return convert_float8(common) / float_masses(form, weights);
}

/* c has at most 17 bits, so rounding cannot hide it. */
INLINE ulong key_of_score(struct search search, uint query, uint position, float score) {
    float mass = float_masses(score_form(search, query, 0), search.rows.sums[position]).s0;
    return pair_key(search, query, position, (int)(score * mass + 0.5f));
}

struct decoder {
    uint query_mass, alpha, beta, unit;
};

INLINE struct decoder decoder_for(struct search search, uint query) {
    return (struct decoder){.query_mass = ALPHA(search) * search.queries.sums[query],
                            .alpha = ALPHA(search),
                            .beta = BETA(search),
                            .unit = UNIT(search)};
}

INLINE uint common_of(ulong hit) {
    return key_of(hit) >> WEIGHT_BITS;
}

INLINE uint mass_of(struct decoder decoder, ulong hit) {
    return decoder.query_mass + decoder.beta * ((uint)key_of(hit) % BEYOND_ANY_WEIGHT);
}

INLINE struct rank rank_of(struct decoder decoder, ulong hit) {
    return (struct rank){.numerator = common_of(hit),
                         .denominator = max(mass_of(decoder, hit), 1u),
                         .row = row_of(hit)};
}

INLINE bool is_better(struct decoder decoder, ulong x, ulong y) {
    return !reaches(rank_of(decoder, y), rank_of(decoder, x));
}

INLINE uint2 public_score(struct decoder decoder, ulong hit) {
    uint common = common_of(hit);
    uint unshared = mass_of(decoder, hit) - (decoder.alpha + decoder.beta) * common;
    return (uint2)(decoder.unit * common, max(unshared + decoder.unit * common, 1u));
}

struct probe {
    uint query_mass, numerator, denominator;
    float ratio; /* nearly numerator / denominator */
    int threshold_ordinal;
};

INLINE struct probe probe_for(struct search search, uint query, struct rank threshold) {
    if (ignores_bits(search))
        threshold = (struct rank){.numerator = 0, .denominator = 1, .row = INT_MAX};
    return (struct probe){.query_mass = ALPHA(search) * search.queries.sums[query],
                          .numerator = threshold.numerator,
                          .denominator = threshold.denominator,
                          .ratio = (float)threshold.numerator / (float)threshold.denominator,
                          .threshold_ordinal = threshold_ordinal(search, threshold)};
}

INLINE struct probe idle_probe(void) {
    return (struct probe){.query_mass = 1, .ratio = BEYOND_ANY_WEIGHT};
}

/* c >= ratio x mass, rounded up exactly and without a division: the float finds the nearest whole
 * number, and a cross-multiplication says on which side the true value lies. Their difference is
 * small, so it survives the overflow of both products. Ties are as for Hamming distance. */
INLINE int tile_bound(struct search search, struct probe probe, uint4 tile) {
    uint mass = max(probe.query_mass + BETA(search) * LOWEST_WEIGHT(tile), 1u);
    uint nearest = (uint)fmin(probe.ratio * (float)mass + 0.5f, (float)BEYOND_ANY_WEIGHT);
    int excess = as_int(nearest * probe.denominator - probe.numerator * mass);
    int loses_ties = (int)LOWEST_ORDINAL(tile) > probe.threshold_ordinal;
    return nearest + (excess < loses_ties);
}

#endif
