/* A TILE_M x TILE_N product of packed lines by `mma.sync`. A warp owns ITEM_M x ITEM_N of the tile,
 * and reads its operands from the stages of lib/mma_pipeline.cl. */
#ifndef LIB_MMA_TILE_CL
#define LIB_MMA_TILE_CL

#include "lib/fragment.cl"
#include "lib/mma_pipeline.cl"
#include "lib/tiles.cl"

#include <bitmill/reduce.cl>

/* A warp's fragments, down and across, and a lane's accumulators in one row of them. */
#define WARP_ROWS (ITEM_M / FRAGMENT_ROWS)
#define WARP_COLUMNS (ITEM_N / FRAGMENT_COLUMNS)
#define WARP_SUMS (WARP_COLUMNS * FRAGMENT_SUMS)

/* The first column (x) and row (y) of this warp's share. */
INLINE uint2 warp_corner(void) {
    uint warp = get_local_id(0) / 32;
    return (uint2)(warp % (TILE_N / ITEM_N) * ITEM_N, warp / (TILE_N / ITEM_N) * ITEM_M);
}

/* Each lane names 16 bytes for `ldmatrix`: one line's share of chunk `chunk` or of the next. These
 * lanes name them:
 *
 *     A               chunk     next          B                 chunk     next
 *     rows 0 to 7     0 - 7     16 - 23       columns 0 to 7    0 - 7     8 - 15
 *     rows 8 to 15    8 - 15    24 - 31       columns 8 to 15   16 - 23   24 - 31
 *
 * That gives the operand of one fragment of A, or those of two fragments of B. */
INLINE uint4 load_a(uint stage, uint chunk, uint fragment) {
    uint own_chunk = chunk + own_lane() / 16;
    uint row = warp_corner().y + fragment * FRAGMENT_ROWS + own_lane() % 16;
    return load_matrices(stage + own_chunk * CHUNK_PITCH + row * 16);
}

INLINE uint4 load_b(uint stage, uint chunk, uint fragment) {
    uint own_chunk = chunk + own_lane() / 8 % 2;
    uint first_line = TILE_M + warp_corner().x + fragment * FRAGMENT_COLUMNS;
    uint line = first_line + own_lane() / 16 * 8 + own_lane() % 8;
    return load_matrices(stage + own_chunk * CHUNK_PITCH + line * 16);
}

/* A warp's operands for two chunks of its lines. */
struct operands {
    uint4 a[WARP_ROWS];
    uint2 b[WARP_COLUMNS];
};

INLINE void load_operands(struct operands *operands, uint stage, uint chunk) {
    UNROLL
    for (uint i = 0; i < WARP_ROWS; i++)
        operands->a[i] = load_a(stage, chunk, i);
    UNROLL
    for (uint j = 0; j < WARP_COLUMNS; j += 2) {
        uint4 both = load_b(stage, chunk, j);
        operands->b[j] = both.xy;
        operands->b[j + 1] = both.zw;
    }
}

/* For each of the warp's fragments: row i and column j of them. */
#define FOR_FRAGMENTS(i, j)                                                                        \
    UNROLL                                                                                         \
    for (uint j = 0; j < WARP_COLUMNS; j++)                                                        \
        UNROLL                                                                                     \
    for (uint i = 0; i < WARP_ROWS; i++)

INLINE void scale_sums(uint sums[WARP_ROWS][WARP_SUMS], uint factor) {
    UNROLL
    for (uint i = 0; i < WARP_ROWS * WARP_SUMS; i++)
        sums[i % WARP_ROWS][i / WARP_ROWS] *= factor;
}

#if IS_TURING && !defined(BYTES)
/* Turing counts the bits in which two lines differ. With the lines' weights, which the lanes count
 * meanwhile, that gives the bits that they share:
 *
 *     common = (weight of A's + weight of B's - different) / 2
 *
 * The halving costs a bit, so the sums must stay below 2^30 in size. */
struct weights {
    uint rows[WARP_ROWS][2], columns[WARP_COLUMNS]; /* of this lane's words of those lines */
};

INLINE void add_weights(struct weights *weights, const struct operands *operands) {
    UNROLL
    for (uint i = 0; i < WARP_ROWS; i++) {
        uint4 counts = popcount(operands->a[i]);
        weights->rows[i][0] += counts.x + counts.z;
        weights->rows[i][1] += counts.y + counts.w;
    }
    UNROLL
    for (uint j = 0; j < WARP_COLUMNS; j++)
        weights->columns[j] += popcount(operands->b[j].x) + popcount(operands->b[j].y);
}

INLINE uint quad_sum(uint value) {
    value += bitmill_warp_swap(value, 1);
    return value + bitmill_warp_swap(value, 2);
}

INLINE void differences_to_products(uint sums[WARP_ROWS][WARP_SUMS], struct weights *weights) {
    UNROLL
    for (uint i = 0; i < 2 * WARP_ROWS; i++)
        weights->rows[i / 2][i % 2] = quad_sum(weights->rows[i / 2][i % 2]);
    UNROLL
    for (uint j = 0; j < WARP_COLUMNS; j++) {
        /* Quad g has the weight of column g, and each lane has sums in two columns. */
        uint own = quad_sum(weights->columns[j]);
        uint columns[2] = {bitmill_warp_read(own, lane_column() * QUAD_LANES),
                           bitmill_warp_read(own, (lane_column() + 1) * QUAD_LANES)};
        UNROLL
        for (uint at = 0; at < WARP_ROWS * FRAGMENT_SUMS; at++) {
            uint i = at / FRAGMENT_SUMS, lower = at / 2 % 2, right = at % 2;
            uint *sum = &sums[i][pair_in(j, lower) + right];
            *sum = (int)(weights->rows[i][lower] + columns[right] - *sum) >> 1;
        }
    }
}

INLINE void multiply_pass(uint sums[WARP_ROWS][WARP_SUMS], struct pipeline *pipeline,
                          struct packed a, struct packed b, struct tile_pass pass) {
    struct weights weights = {{{0}}};
    scale_sums(sums, -2); /* which differences_to_products undoes */
    FOR_STEPS(stage, pipeline, a, b, pass) {
        UNROLL_BY(1)
        for (uint chunk = 0; chunk < TILE_K; chunk += 2) {
            struct operands operands;
            load_operands(&operands, stage, chunk);
            add_weights(&weights, &operands);
            FOR_FRAGMENTS(i, j)
                mma_xor(sums[i] + j * FRAGMENT_SUMS, operands.a[i], operands.b[j]);
        }
    }
    differences_to_products(sums, &weights);
}
#else
INLINE void multiply_operands(uint sums[WARP_ROWS][WARP_SUMS], const struct operands *operands) {
#if IS_BLACKWELL && !defined(BYTES)
    /* As mma_packed does, but an operand is widened once for all the fragments that it meets. */
    UNROLL_BY(1)
    for (uint bit = 0; bit < 8; bit++)
        FOR_FRAGMENTS(i, j)
            mma_bytes(sums[i] + j * FRAGMENT_SUMS, BITS_TO_BYTES(operands->a[i], bit),
                      BITS_TO_BYTES(operands->b[j], bit));
#else
    FOR_FRAGMENTS(i, j)
        mma_packed(sums[i] + j * FRAGMENT_SUMS, operands->a[i], operands->b[j]);
#endif
}

/* Adds one pass's products to the sums. */
INLINE void multiply_pass(uint sums[WARP_ROWS][WARP_SUMS], struct pipeline *pipeline,
                          struct packed a, struct packed b, struct tile_pass pass) {
    FOR_STEPS(stage, pipeline, a, b, pass) {
        UNROLL
        for (uint chunk = 0; chunk < TILE_K; chunk += 2) {
            struct operands operands;
            load_operands(&operands, stage, chunk);
            multiply_operands(sums, &operands);
        }
    }
}
#endif

#endif
