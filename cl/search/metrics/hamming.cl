/* Hamming distance: a + b - 2c, for a query of weight a, a row of weight b and c common bits. The
 * key is LONGEST_DISTANCE less that, so that higher is better. */
#ifndef SEARCH_METRICS_HAMMING_CL
#define SEARCH_METRICS_HAMMING_CL

#define LONGEST_DISTANCE 65536

INLINE ulong pair_key(struct search search, uint query, uint position, int common) {
    uint distance = search.queries.sums[query] + search.rows.sums[position] - 2 * common;
    return LONGEST_DISTANCE - distance;
}

INLINE float4 score_form(struct search search, uint query, uint4 tile) {
    return LONGEST_DISTANCE - search.queries.sums[query];
}

/* The key itself, which a float holds exactly. */
INLINE float8 float_scores(float4 form, int8 common, uint8 weights) {
    return form.x + convert_float8(2 * common - as_int8(weights));
}

INLINE ulong key_of_score(struct search search, uint query, uint position, float score) {
    return (uint)score;
}

struct decoder {
    uint unused;
};

INLINE struct decoder decoder_for(struct search search, uint query) {
    return (struct decoder){0};
}

INLINE uint2 public_score(struct decoder decoder, ulong hit) {
    return (uint2)(LONGEST_DISTANCE - (uint)key_of(hit), 1);
}

struct probe {
    int surplus; /* a, less the threshold's distance */
    int threshold_ordinal;
};

INLINE struct probe probe_for(struct search search, uint query, struct rank threshold) {
    int radius = LONGEST_DISTANCE - (int)threshold.numerator;
    return (struct probe){.surplus = (int)search.queries.sums[query] - radius,
                          .threshold_ordinal = threshold_ordinal(search, threshold)};
}

INLINE struct probe idle_probe(void) {
    return (struct probe){.surplus = 4 * LONGEST_DISTANCE};
}

/* 2c >= a + b - radius. Rows that all come after the threshold's must do better than tie with it,
 * which keeps runs of duplicates cheap. */
INLINE int tile_bound(struct search search, struct probe probe, uint4 tile) {
    int loses_ties = (int)LOWEST_ORDINAL(tile) > probe.threshold_ordinal;
    return (probe.surplus + (int)LOWEST_WEIGHT(tile) + loses_ties + 1) >> 1;
}

#endif
