/* How the centres are laid out for a scan. host/ops/kmeans/lloyd.c mirrors the sizes.
 *
 * Centres are sorted by their distance from the origin of the codes, and a centre's place in that
 * order is its position. SPAN neighbours make a span. They share a scale and a bound, as the rows
 * of a search's tile do (search/vectors/terms.cl). TILE_SPANS spans make a tile, and the last tile
 * is padded.
 *
 * A scan writes a mask for each row and span, with a bit for each centre that could be the row's
 * nearest. The masks lie as [tile][row][span of the tile]. */
#ifndef KMEANS_SPANS_CL
#define KMEANS_SPANS_CL

#include "lib/packed.cl"
#include "search/vectors/key.cl"
#include "search/vectors/terms.cl"

#define SPAN 32
#define TILE_SPANS 4
#define TILE_CENTRES (SPAN * TILE_SPANS)

/* AVX2 multiplies bytes twice as fast if it may add the products in 16 bits. Of each RUN_CHUNKS
 * chunks, one lane then sums the first two products of every word, and another the last two. Such
 * 32 elements of a row's code are at most 140 long, and those of a centre's at most 233, so by
 * Cauchy-Schwarz the sum fits. Rounding can lengthen them by 3. One factor must be unsigned, so the
 * rows' bytes are stored plus ROW_BIAS. */
#if defined(AVX2) && !defined(AVX512_VNNI) && !defined(AVX_VNNI)
#define SHORT_SUMS
#endif
#define RUN_CHUNKS 4
#define LONGEST_ROW_LANE (140 - 3)
#define LONGEST_CENTRE_LANE (233 - 3)
#define ROW_BIAS 64

#endif
