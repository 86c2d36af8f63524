/* The epilogue of a scan on tensor cores. Four lanes share a row of the product (lib/fragment.cl),
 * and the centres' lines are ordered so that each lane gets one whole span of a tile. */
#ifndef KMEANS_FRAGMENTS_CL
#define KMEANS_FRAGMENTS_CL

#include "kmeans/scan.cl"
#include "lib/fragment.cl"
#include <bitmill/reduce.cl>

INLINE uint own_span(uint first_position) {
    return first_position / SPAN + own_lane() % QUAD_LANES;
}

/* `sums` point at the first of a lane's accumulators for this row. The whole warp must call it. */
INLINE void mark_fragments(struct scan scan, uint row, struct probe *probe, uint span,
                           float4 span_terms, const uint *sums) {
    int8 products[SPAN_VECTORS];
    UNROLL
    for (uint i = 0; i < SPAN_VECTORS; i++) {
        const uint *at = sums + nth_in_row(8 * i, 0);
        products[i] = as_int8((uint8)(at[0], at[1], at[4], at[5], at[8], at[9], at[12], at[13]));
    }
    struct span_bound bound = bound_span(scan, probe, span_terms, products);
    UNROLL
    for (uint lanes = 1; lanes < QUAD_LANES; lanes *= 2)
        probe->threshold =
            max(probe->threshold, as_float(bitmill_warp_swap(as_uint(probe->threshold), lanes)));
    uint mask = sift_span(scan, span, bound, probe->threshold, products);
    if (row < scan.rows.lines)
        *mask_at(scan, row, span) = mask;
}

#endif
