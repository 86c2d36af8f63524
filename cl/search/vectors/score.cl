/* True scores of vectors, with the bits that docs/operations.md lays down. */
#ifndef SEARCH_VECTORS_SCORE_CL
#define SEARCH_VECTORS_SCORE_CL

#include "search/metric.cl"
#include "search/vectors/load.cl"

/* What a kernel that scores is given beside SEARCH. */
struct scorer {
    struct vectors rows;
    uint first_ordinal; /* of the first of those */

    /* By line, in fp32 and padded to whole steps; for cosine, as unit vectors. A query's scale is 0
     * if it has no direction. */
    global const float8 *queries;
    global const float *query_scales;
    uint steps;
    float lambda;
};

#define SCORER VECTORS(raw), uint dimensions, uint first_ordinal, INPUT(units), INPUT(unit_scales)
#define SCORER_ARGUMENTS                                                                           \
    ((struct scorer){.rows = VECTORS_OF(raw, dimensions),                                          \
                     .first_ordinal = first_ordinal,                                               \
                     .queries = AT(const float8, units),                                           \
                     .query_scales = AT(const float, unit_scales),                                 \
                     .steps = step_count_of(dimensions),                                           \
                     .lambda = LAMBDA(parameters)})

INLINE global const float8 *query_steps(struct scorer scorer, uint query) {
    return scorer.queries + (ulong)query * scorer.steps;
}

INLINE bool is_dot(struct scorer scorer) {
    return scorer.lambda == 0;
}

INLINE float8 add_terms(float8 sums, float8 query, float8 row, bool multiplies) {
    float8 terms = multiplies ? query * row : (query - row) * (query - row);
    return sums + terms;
}

INLINE uint key_of_sums(struct scorer scorer, uint query, struct vector row, float8 sums) {
    float sum = add_lanes(sums);
    if (is_dot(scorer))
        return key_of_float(sum);
    if (scorer.lambda == 1)
        return key_of_float(-sum);
    bool has_directions = scorer.query_scales[query] != 0 && row.scale.y != 0;
    return key_of_float(has_directions ? 1 - 0.5f * sum : 0);
}

#endif
