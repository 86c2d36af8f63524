/* Brings in the metric that the build names. A scan multiplies a query's line with a row's, and the
 * metric says what that product means. Each file in metrics/ defines:
 *
 *   pair_key       the key of a hit, from its product
 *   struct scale   what it takes to read one query's keys, from scale_for
 *   rank_of        a hit's place in the order, to hold against a limit
 *   is_better      the same order, between two hits
 *   public_score   the two words of a score that the caller gets
 *   struct probe   what a scan keeps in registers of a query and its limit, from probe_for;
 *                  idle_probe is one that no product satisfies
 *   tile_bound     the least product with which a row of a tile could reach the limit */
#ifndef SEARCH_METRIC_CL
#define SEARCH_METRIC_CL

#include "search/hit.cl"

#if defined(HAMMING)
#include "search/metrics/hamming.cl"
#elif defined(TVERSKY)
#include "search/metrics/tversky.cl"
#endif

#endif
