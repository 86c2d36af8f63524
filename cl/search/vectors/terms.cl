/* The floats that go with the codes of vectors. Norms and errors are Euclidean, and rounded up. */
#ifndef SEARCH_VECTORS_TERMS_CL
#define SEARCH_VECTORS_TERMS_CL

/* Of a query t, whose code times its scale is t~. */
#define QUERY_SCALE(terms) (terms).x
#define QUERY_NORM(terms) (terms).y  /* |t| */
#define QUERY_ERROR(terms) (terms).z /* |t - t~| */
#define QUERY_BASE(terms) (terms).w  /* the part of a score that no row changes */

/* Of a tile, whose rows r share a scale. */
#define TILE_SCALE(tile) (tile).x
#define TILE_ERROR(tile) (tile).y /* the greatest |r - r~| */
#define SHORTEST(tile) (tile).z   /* the least |r|, rounded down */
#define LONGEST(tile) (tile).w

/* Of a tile of one-bit codes (search/metrics/estimate.cl). */
#define HIGHEST_OFFSET(tile) (tile).x
#define HIGHEST_FACTOR(tile) (tile).y
#define LOWEST_FACTOR(tile) (tile).z

/* The metric's parameters. */
#define LAMBDA(parameters) as_float((parameters).x)
#define EPSILON(parameters)                                                                        \
    as_float((parameters).y) /* the relative rounding of a sum, and more                           \
                              */
#define CENTRE_NORM(parameters) as_float((parameters).z)
#define LEAST_SLACK(parameters) as_float((parameters).w)

#endif
