/* Brings in the metric that the build names. A scan multiplies a query's line with a row's, and the
 * metric says what that product means. Each file in metrics/ defines:
 *
 *   pair_key       the key of a hit, from its product
 *   struct decoder   what it takes to read one query's keys, from decoder_for
 *   public_score   the two words of a score that the caller gets
 *   struct probe   what a scan keeps in registers of a query and its threshold, from probe_for;
 *                  idle_probe is one that no product satisfies
 *   tile_bound     the least product with which a row of a tile could reach the threshold
 *
 * For search/matrix/, all but the estimates also give scores as floats, where higher is better:
 *
 *   score_form     what float_scores needs to know of a query and a tile
 *   float_scores   of eight rows, from their products and their sums
 *   key_of_score   the key of a hit, from such a float
 *
 * A metric whose higher keys are not simply the better ones also defines rank_of and is_better. */
#ifndef SEARCH_METRIC_CL
#define SEARCH_METRIC_CL

#include "search/hit.cl"
#include "search/vectors/key.cl"
#include "search/vectors/terms.cl"

/* Lowers a positive float by more than the errors of two divisions and their operands. */
#define BELOW_ROUNDING (1 - 0x1p-19f)

#if defined(HAMMING)
#include "search/metrics/hamming.cl"
#elif defined(TVERSKY)
#include "search/metrics/tversky.cl"
#elif defined(VECTOR_BOUND)
#include "search/metrics/vector.cl"
#elif defined(ESTIMATE)
#include "search/metrics/estimate.cl"
#endif

#ifndef RANKS_BY_FRACTION
/* A hit's place in the order, to hold against a threshold. */
INLINE struct rank rank_of(struct decoder decoder, ulong hit) {
    return (struct rank){.numerator = key_of(hit), .denominator = 1, .row = row_of(hit)};
}

INLINE bool is_better(struct decoder decoder, ulong x, ulong y) {
    return x > y;
}
#endif

/* A float score that every hit which reaches the threshold reaches too. */
INLINE float least_float_score(struct rank threshold) {
#ifdef VECTOR_BOUND
    return float_of_key(threshold.numerator);
#else
    return (float)threshold.numerator / (float)threshold.denominator * BELOW_ROUNDING;
#endif
}

/* A query of several bit planes holds numbers in two's complement, with the sign's plane first. */
#ifndef QUERY_PLANES
#define QUERY_PLANES 1
#endif

INLINE int plane_weight(uint plane) {
    int size = 1 << (QUERY_PLANES - 1 - plane);
    bool is_sign = (plane == 0) & (QUERY_PLANES > 1);
    return is_sign ? -size : size;
}

/* Horner's rule: what multiplies the sums so far, before this plane's products are added. */
INLINE uint horner_factor(uint plane) {
    return plane == 1 ? -2 : 2;
}

#endif
