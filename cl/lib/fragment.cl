/* Which lane holds which accumulator of a tensor-core product, for `mma.sync` and `wgmma` alike.
 *
 * A warp holds 16 rows, as a row of 16 x 8 fragments. Each lane has four accumulators of each: 4j
 * to 4j + 3 of fragment j. They are two pairs of neighbours, in an upper row and a lower one:
 *
 *                fragment 0                                    fragment 1
 *     column     0   1     2   3     4   5     6   7           8   9     10  11   ...
 *     row 0    [lane 0]  [lane 1]  [lane 2]  [lane 3]        [lane 0]  [lane 1]
 *     row 1    [lane 4]  [lane 5]  [lane 6]  [lane 7]        [lane 4]  [lane 5]
 *      ...         accumulators 0 and 1                        accumulators 4 and 5
 *     row 7    [lane 28] [lane 29] [lane 30] [lane 31]       [lane 28] [lane 29]
 *
 *     row 8    [lane 0]  [lane 1]  [lane 2]  [lane 3]        [lane 0]  [lane 1]
 *      ...         accumulators 2 and 3                        accumulators 6 and 7
 *     row 15   [lane 28] [lane 29] [lane 30] [lane 31]       [lane 28] [lane 29]
 *
 * So accumulator i is at row lane_row() + row_offset(i) and column lane_column() +
 * column_offset(i). In an unrolled loop the offsets are constants. With `wgmma`, warp w of a
 * warpgroup holds rows 16w to 16w + 15. */
#ifndef LIB_FRAGMENT_CL
#define LIB_FRAGMENT_CL

#include "lib/base.cl"

#define FRAGMENT_ROWS 16
#define FRAGMENT_COLUMNS 8
#define FRAGMENT_SUMS 4 /* a lane's accumulators in one fragment */
#define HALF_ROWS 8     /* from a lane's upper row to its lower */
#define QUAD_LANES 4    /* that share a row */

INLINE uint own_lane(void) {
    return (uint)get_local_id(0) % 32;
}

/* Where this lane's accumulator 0 is. */
INLINE uint lane_row(void) {
    return own_lane() / QUAD_LANES;
}

INLINE uint lane_column(void) {
    return own_lane() % QUAD_LANES * 2;
}

/* How far below, and how far right of that, its accumulator i is. */
INLINE uint row_offset(uint i) {
    return i / 2 % 2 * HALF_ROWS;
}

INLINE uint column_offset(uint i) {
    return i / FRAGMENT_SUMS * FRAGMENT_COLUMNS + i % 2;
}

/* The first of a lane's pair of accumulators in a fragment's upper (0) or lower (1) half. */
INLINE uint pair_in(uint fragment, uint lower) {
    return fragment * FRAGMENT_SUMS + 2 * lower;
}

/* A lane's nth accumulator from the left, in its upper (0) or lower (1) row. */
INLINE uint nth_in_row(uint nth, uint lower) {
    return pair_in(nth / 2, lower) + nth % 2;
}

#endif
