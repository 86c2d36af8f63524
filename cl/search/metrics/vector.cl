/* Dot, l2 and cosine, bounded by a product of bytes. docs/bound.md has the proof.
 *
 * With r = x - centre for the row, and t for the query, all three scores have one form. It is
 * negated for l2, so that higher is better:
 *
 *     score = base + 2 lambda t.r - lambda |r|^2      l2: lambda = 1, cosine: lambda = 1/2
 *     score = base + t.r                              dot: lambda = 0
 *
 * The codes give t.r to within a slack. A scan lists candidates, whose key is the highest
 * score that the row could have. search/select.cl gives them their true scores. */
#ifndef SEARCH_METRICS_VECTOR_CL
#define SEARCH_METRICS_VECTOR_CL

#define LISTS_UPPER_BOUNDS

/* What multiplies t.r. */
INLINE float product_weight(struct search search) {
    return fmax(2 * LAMBDA(search.parameters), 1.0f);
}

/* The most by which the true fp32 score can differ from the one that the codes give. */
INLINE float slack(struct search search, float query_norm, float query_error, float4 tile) {
    float lambda = LAMBDA(search.parameters), epsilon = EPSILON(search.parameters);
    float query_reach = query_norm + query_error;
    float row_reach = LONGEST(tile) + TILE_ERROR(tile);
    float cauchy_schwarz = query_norm * TILE_ERROR(tile) + query_error * row_reach;
    float both = query_reach + row_reach;
    float rounding = lambda > 0
                         ? epsilon * lambda * both * both
                         : epsilon * query_reach * (row_reach + 2 * CENTRE_NORM(search.parameters));
    return product_weight(search) * cauchy_schwarz + rounding + LEAST_SLACK(search.parameters);
}

/* The upper bound is x + y product - z |r|^2. */
INLINE float4 score_form(struct search search, uint query, uint4 words) {
    float4 terms = search.query_terms[query], tile = as_float4(words);
    return (float4)(QUERY_BASE(terms) + slack(search, QUERY_NORM(terms), QUERY_ERROR(terms), tile),
                    product_weight(search) * QUERY_SCALE(terms) * TILE_SCALE(tile),
                    LAMBDA(search.parameters), 0);
}

/* A row's sum holds the bits of |r|^2. */
INLINE float8 float_scores(float4 form, int8 products, uint8 squared_norms) {
    return form.x + form.y * convert_float8(products) - form.z * as_float8(squared_norms);
}

INLINE ulong key_of_score(struct search search, uint query, uint position, float upper_bound) {
    return key_of_float(upper_bound) | CANDIDATE_KEY;
}

INLINE ulong pair_key(struct search search, uint query, uint position, int product) {
    float4 form = score_form(search, query, search.tiles[position / TILE_ROWS]);
    float upper_bound = float_scores(form, product, search.rows.sums[position]).s0;
    return key_of_score(search, query, position, upper_bound);
}

struct decoder {
    uint is_distance; /* AMD's compiler keeps a struct of one bool in memory */
};

INLINE struct decoder decoder_for(struct search search, uint query) {
    return (struct decoder){.is_distance = LAMBDA(search.parameters) == 1};
}

INLINE uint2 public_score(struct decoder decoder, ulong hit) {
    return (uint2)(bits_of_key(key_of(hit), decoder.is_distance), 0);
}

struct probe {
    float gap; /* from the base to the threshold */
    float unit, norm, error;
};

INLINE struct probe probe_for(struct search search, uint query, struct rank threshold) {
    float4 terms = search.query_terms[query];
    return (struct probe){.gap = float_of_key(threshold.numerator) - QUERY_BASE(terms),
                          .unit = product_weight(search) * QUERY_SCALE(terms),
                          .norm = QUERY_NORM(terms),
                          .error = QUERY_ERROR(terms)};
}

INLINE struct probe idle_probe(void) {
    return (struct probe){.gap = INFINITY, .unit = 1};
}

/* pair_key, solved for the product, with the tile's shortest row. */
INLINE int tile_bound(struct search search, struct probe probe, uint4 words) {
    float4 tile = as_float4(words);
    float needed = probe.gap + LAMBDA(search.parameters) * SHORTEST(tile) * SHORTEST(tile) -
                   slack(search, probe.norm, probe.error, tile);
    return whole_bound(QUICK_DIVIDE(needed, probe.unit * TILE_SCALE(tile)));
}

#endif
