/* RaBitQ's estimate (Gao and Long, 2024), by which codes of one bit choose candidates.
 *
 * A row keeps the signs s of its centred and rotated vector, an offset and a factor. A query keeps
 * whole numbers v of four bits, as bit planes, and their unit. With the row's bits b = (s + 1) / 2,
 * a scan's product is b.v, one popcount for each plane, and
 *
 *     estimate = offset + factor x (unit x s.v)        s.v = 2 b.v - sum(v)
 *
 * The host made all the floats, and these steps round alike everywhere. So every device chooses the
 * same candidates. */
#ifndef SEARCH_METRICS_ESTIMATE_CL
#define SEARCH_METRICS_ESTIMATE_CL

#pragma OPENCL FP_CONTRACT OFF

#define QUERY_PLANES 4
#define QUERY_UNIT(terms) (terms).x
#define QUERY_SUM(terms) (terms).y

INLINE ulong pair_key(struct search search, uint query, uint position, int product) {
    float4 terms = search.query_terms[query];
    float offset = as_float(search.rows.sums[position]), factor = search.row_terms[position];
    float signed_product = (float)(2 * product) - QUERY_SUM(terms);
    return key_of_float(offset + factor * (QUERY_UNIT(terms) * signed_product));
}

struct decoder {
    uint unused;
};

INLINE struct decoder decoder_for(struct search search, uint query) {
    return (struct decoder){0};
}

INLINE uint2 public_score(struct decoder decoder, ulong hit) {
    return (uint2)(bits_of_key(key_of(hit), false), 0);
}

struct probe {
    float threshold, unit, sum;
};

INLINE struct probe probe_for(struct search search, uint query, struct rank threshold) {
    float4 terms = search.query_terms[query];
    return (struct probe){.threshold = float_of_key(threshold.numerator),
                          .unit = QUERY_UNIT(terms),
                          .sum = QUERY_SUM(terms)};
}

INLINE struct probe idle_probe(void) {
    return (struct probe){.threshold = FLT_MAX};
}

/* pair_key, solved for the product, with the tile's most favourable offset and factor. */
INLINE int tile_bound(struct search search, struct probe probe, uint4 words) {
    float4 tile = as_float4(words);
    float rounding = 0x1p-20f * fabs(probe.threshold) + 0x1p-20f * fabs(HIGHEST_OFFSET(tile));
    float needed = probe.threshold - HIGHEST_OFFSET(tile) - rounding;
    float factor = needed > 0 ? HIGHEST_FACTOR(tile) : LOWEST_FACTOR(tile);
    return whole_bound(0.5f * (QUICK_DIVIDE(needed, factor * probe.unit) + probe.sum));
}

#endif
