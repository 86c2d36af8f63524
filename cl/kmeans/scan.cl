/* What the scans of k-means share. A scan multiplies the codes of rows and centres, and marks the
 * centres that docs/bound.md's bound cannot rule out as a row's nearest.
 *
 * With t and r for the row and the centre, less the origin of the codes, the squared distance is
 *
 *     |t|^2 - closeness,  where  closeness = 2 t.r - |r|^2
 *
 * The codes give the closeness to within a slack. A row's threshold is a closeness that some centre
 * is known to reach. It starts from the row's present centre, and rises during the scan. */
#ifndef KMEANS_SCAN_CL
#define KMEANS_SCAN_CL

#include "kmeans/spans.cl"

#define SPAN_VECTORS (SPAN / 8)

struct scan {
    struct packed rows, centres; /* the centres' sums are their |r|^2, by position */
    global const float4 *row_terms, *spans;
    global const float *thresholds;
    global uint *masks;
    uint centre_count;
    float epsilon, least_slack;
};

#define SCAN                                                                                       \
    PACKED(rows), INPUT(row_terms), INPUT(thresholds), PACKED(centres), INPUT(spans),              \
        uint centre_count, float epsilon, float least_slack, OUTPUT(masks)
#define SCAN_ARGUMENTS                                                                             \
    ((struct scan){.rows = PACKED_OF(rows),                                                        \
                   .centres = PACKED_OF(centres),                                                  \
                   .row_terms = AT(const float4, row_terms),                                       \
                   .spans = AT(const float4, spans),                                               \
                   .thresholds = AT(const float, thresholds),                                      \
                   .masks = AT(uint, masks),                                                       \
                   .centre_count = centre_count,                                                   \
                   .epsilon = epsilon,                                                             \
                   .least_slack = least_slack})

/* What an item keeps of one row. */
struct probe {
    float unit, norm, error, threshold;
};

/* A row past the last gets the last row's. */
INLINE struct probe load_probe(struct scan scan, uint row) {
    row = min(row, scan.rows.lines - 1);
    float4 terms = scan.row_terms[row];
    return (struct probe){.unit = 2 * QUERY_SCALE(terms),
                          .norm = QUERY_NORM(terms),
                          .error = QUERY_ERROR(terms),
                          .threshold = scan.thresholds[row]};
}

INLINE int greatest_product(const int8 products[SPAN_VECTORS]) {
    int8 eight = max(max(products[0], products[1]), max(products[2], products[3]));
    int4 four = max(eight.lo, eight.hi);
    return max(max(four.x, four.z), max(four.y, four.w));
}

/* One row against one span. No centre of the span is closer than `highest`. */
struct span_bound {
    float unit, slack, highest;
};

/* Raises the row's threshold too, by the centre with the greatest product. */
INLINE struct span_bound bound_span(struct scan scan, struct probe *probe, float4 span,
                                    const int8 products[SPAN_VECTORS]) {
    float span_reach = LONGEST(span) + TILE_ERROR(span);
    float both = probe->norm + probe->error + span_reach;
    float slack = 2 * (probe->norm * TILE_ERROR(span) + probe->error * span_reach) +
                  scan.epsilon * both * both + scan.least_slack;
    float unit = probe->unit * TILE_SCALE(span), most = unit * (float)greatest_product(products);
    probe->threshold = max(probe->threshold, most - LONGEST(span) * LONGEST(span) - slack);
    return (struct span_bound){unit, slack, most - SHORTEST(span) * SHORTEST(span) + slack};
}

/* The mask of the span's centres that could reach the threshold. */
INLINE uint sift_span(struct scan scan, uint span, struct span_bound bound, float threshold,
                      const int8 products[SPAN_VECTORS]) {
    if (bound.highest < threshold)
        return 0;
    global const float8 *squares = (global const float8 *)scan.centres.sums + span * SPAN_VECTORS;
    int8 bits = 0;
    UNROLL
    for (uint i = 0; i < SPAN_VECTORS; i++) {
        float8 closeness = bound.unit * convert_float8(products[i]) - squares[i];
        int8 places = as_int8((uint8)(1, 2, 4, 8, 16, 32, 64, 128) << 8 * i);
        bits |= (closeness >= threshold - bound.slack) & places;
    }
    int4 four = bits.lo | bits.hi;
    return four.x | four.y | four.z | four.w;
}

INLINE global uint *mask_at(struct scan scan, uint row, uint span) {
    return scan.masks +
           ((span / TILE_SPANS * scan.rows.lines + row) * TILE_SPANS + span % TILE_SPANS);
}

/* Both steps, for an item that has a row to itself. */
INLINE void mark_span(struct scan scan, uint row, struct probe *probe, uint span, float4 terms,
                      const int8 products[SPAN_VECTORS]) {
    struct span_bound bound = bound_span(scan, probe, terms, products);
    *mask_at(scan, row, span) = sift_span(scan, span, bound, probe->threshold, products);
}

/* Such an item leaves out the spans that are all padding. */
INLINE void clear_padding(struct scan scan, uint row) {
    for (uint span = DIVIDE_UP(scan.centre_count, SPAN); span % TILE_SPANS != 0; span++)
        *mask_at(scan, row, span) = 0;
}

#endif
