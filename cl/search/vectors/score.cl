/* True scores of vectors, with the bits that docs/operations.md lays down. */
#ifndef SEARCH_VECTORS_SCORE_CL
#define SEARCH_VECTORS_SCORE_CL

#include "search/metric.cl"
#include "search/vectors/load.cl"

/* What a kernel that scores is given beside SEARCH. */
struct scorer {
    struct vectors rows;
    uint first_ordinal, row_count; /* of those */

    /* By line, in fp32 and padded to whole steps; for cosine, as unit vectors. A query's scale is 0
     * if it has no direction. */
    global const float8 *queries;
    global const float *query_scales;
    uint steps;
    float lambda;
};

#define SCORER                                                                                     \
    VECTORS(raw), uint dimensions, uint first_ordinal, uint row_count, INPUT(units),               \
        INPUT(unit_scales)
#define SCORER_ARGUMENTS                                                                           \
    ((struct scorer){.rows = VECTORS_OF(raw, dimensions),                                          \
                     .first_ordinal = first_ordinal,                                               \
                     .row_count = row_count,                                                       \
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
    return key_of_float(has_directions ? max(1 - 0.5f * sum, -1.0f) : 0);
}

/* ---- Scoring scattered rows against one query ----
 *
 * A group scores ROWS_AT_ONCE rows in each call of score_rows, and an item has OWN_ROWS of them.
 * Item i has those from i / TEAM x OWN_ROWS on. */

#if GROUP >= STEP_ELEMENTS
/* On a GPU, each of a score's eight running sums has an item of its own. */
#define TEAM STEP_ELEMENTS
#define OWN_ROWS 1
#define LOADS_IN_FLIGHT 16

INLINE float add_term(float sum, float query, struct vector row, float element, bool multiplies) {
    float value = element * row.scale.x * row.scale.y;
    return sum + (multiplies ? query * value : (query - value) * (query - value));
}

INLINE void sum_terms(float8 sums[OWN_ROWS], struct scorer scorer, uint query,
                      const struct vector rows[OWN_ROWS], bool has_rows, local float *exchange) {
    global const float *own = (global const float *)query_steps(scorer, query);
    struct vector row = rows[0];
    uint item = get_local_id(0), at = item % TEAM, end = has_rows ? row.dimensions : 0;
    float sum = 0;
    for (; row.element == FLOAT32 && at + (LOADS_IN_FLIGHT - 1) * TEAM < end;
         at += LOADS_IN_FLIGHT * TEAM) {
        float elements[LOADS_IN_FLIGHT];
        UNROLL
        for (uint i = 0; i < LOADS_IN_FLIGHT; i++)
            elements[i] = ((global const float *)row.at + at)[i * TEAM];
        UNROLL
        for (uint i = 0; i < LOADS_IN_FLIGHT; i++)
            sum = add_term(sum, (own + at)[i * TEAM], row, elements[i], is_dot(scorer));
    }
    UNROLL_BY(4)
    for (; row.element == FLOAT32 && at < end; at += TEAM)
        sum = add_term(sum, own[at], row, ((global const float *)row.at)[at], is_dot(scorer));
    for (; at < end; at += TEAM)
        sum = add_term(sum, own[at], row, load_element(row, at), is_dot(scorer));
    barrier(CLK_LOCAL_MEM_FENCE);
    exchange[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    sums[0] = vload8(item / TEAM, exchange);
}
#else
/* A CPU's additions wait for each other, so it takes several rows side by side. */
#define TEAM 1
#define OWN_ROWS 4

/* The usual case: whole steps of fp32. The last two arguments are constants wherever this is
 * inlined. */
INLINE void add_plain_terms(float8 sums[OWN_ROWS], global const float8 *query,
                            const struct vector rows[OWN_ROWS], uint steps, bool multiplies,
                            bool scales) {
    for (uint step = 0; step < steps; step++) {
        UNROLL
        for (uint i = 0; i < OWN_ROWS; i++) {
            float8 row = vload8(step, (global const float *)rows[i].at);
            sums[i] =
                add_terms(sums[i], query[step], scales ? row * rows[i].scale.y : row, multiplies);
        }
    }
}

INLINE void sum_terms(float8 sums[OWN_ROWS], struct scorer scorer, uint query,
                      const struct vector rows[OWN_ROWS], bool has_rows, local float *exchange) {
    global const float8 *own = query_steps(scorer, query);
    bool is_plain = has_rows && scorer.rows.element == FLOAT32;
    UNROLL
    for (uint i = 0; i < OWN_ROWS; i++) {
        sums[i] = 0;
        is_plain &= rows[i].scale.x == 1;
    }
    uint step = is_plain ? scorer.rows.dimensions / STEP_ELEMENTS : 0;
    if (is_dot(scorer))
        add_plain_terms(sums, own, rows, step, true, false);
    else if (scorer.rows.scales)
        add_plain_terms(sums, own, rows, step, false, true);
    else
        add_plain_terms(sums, own, rows, step, false, false);
    for (; has_rows && step < scorer.steps; step++) {
        UNROLL
        for (uint i = 0; i < OWN_ROWS; i++)
            sums[i] = add_terms(sums[i], own[step], load_step(rows[i], step), is_dot(scorer));
    }
}
#endif
#define ROWS_AT_ONCE (GROUP / TEAM * OWN_ROWS)

/* Gives the keys of the scorer's rows at `places`. The whole group must call it, and an item
 * without rows must still name rows that exist. `exchange` holds GROUP floats. */
INLINE void score_rows(uint keys[OWN_ROWS], struct scorer scorer, uint query,
                       const uint places[OWN_ROWS], bool has_rows, local float *exchange) {
    struct vector rows[OWN_ROWS];
    float8 sums[OWN_ROWS];
    UNROLL
    for (uint i = 0; i < OWN_ROWS; i++)
        rows[i] = vector_at(scorer.rows, places[i]);
    sum_terms(sums, scorer, query, rows, has_rows, exchange);
    UNROLL
    for (uint i = 0; i < OWN_ROWS; i++)
        keys[i] = key_of_sums(scorer, query, rows[i], sums[i]);
}

#endif
