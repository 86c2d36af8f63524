/* SGEMM for CPUs: groups of one item, explicit vectors, no barriers.
 *
 * Once A and B are packed, `multiply` keeps an ITEM_M x ITEM_N block of sums in vector registers,
 * of VECTOR floats each. TILE_K terms of one A panel stay in the nearest cache while the tile's B
 * panels stream past from the second, and C is walked along its rows. */
#include "sgemm/cpu_pack.cl"

typedef PASTE(float, VECTOR) floats;
#define LOAD_FLOATS PASTE(vload, VECTOR)
#define STORE_FLOATS PASTE(vstore, VECTOR)
#define ROW_VECTORS (ITEM_N / VECTOR)

/* The second-level cache answers in about the time of so many terms. */
#define TERMS_AHEAD 8

/* The next A panel lies `a_pitch` floats on. */
INLINE void multiply_block(global const float *a, ulong a_pitch, global const floats *b, uint terms,
                           global float *c, ulong ldc, uint rows, uint columns, float alpha,
                           float beta) {
    floats sums[ITEM_M][ROW_VECTORS];
    UNROLL
    for (uint i = 0; i < ITEM_M; i++) {
        UNROLL
        for (uint j = 0; j < ROW_VECTORS; j++)
            sums[i][j] = 0;
        prefetch_floats(c + i * ldc, ITEM_N);
        prefetch_line(c + i * ldc + ITEM_N - 1);
    }
    UNROLL_BY(4)
    for (uint term = 0; term < terms; term++, a += ITEM_M, b += ROW_VECTORS) {
#if VECTOR == 16
        /* At this width the hardware's own prefetching falls behind. */
        prefetch_floats((global const float *)b + TERMS_AHEAD * ITEM_N, ITEM_N);
        prefetch_line(a + a_pitch);
#endif
        UNROLL
        for (uint i = 0; i < ITEM_M; i++) {
            UNROLL
            for (uint j = 0; j < ROW_VECTORS; j++)
                sums[i][j] += a[i] * b[j];
        }
    }
    UNROLL
    for (uint i = 0; i < ITEM_M; i++, c += ldc) {
        if (i < rows && columns == ITEM_N) {
            UNROLL
            for (uint j = 0; j < ROW_VECTORS; j++)
                STORE_FLOATS(BLEND(sums[i][j], LOAD_FLOATS(j, c)), j, c);
        } else if (i < rows) {
            float row[ITEM_N];
            UNROLL
            for (uint j = 0; j < ROW_VECTORS; j++)
                STORE_FLOATS(sums[i][j], j, row);
            for (uint j = 0; j < columns; j++)
                c[j] = BLEND(row[j], c[j]);
        }
    }
}

/* A group owns `tile_rows` x TILE_N of C. Neighbouring groups share their B panels. */
KERNEL void multiply(SHAPE, INPUT(packed), RESULT, ulong tile_rows) {
    ulong down = DIVIDE_UP(m, tile_rows), across = DIVIDE_UP(n, TILE_N), tile = get_group_id(0);
    ulong batch = tile / (down * across), b_floats = packed_floats(n, k, ITEM_N);
    ulong top = tile % down * tile_rows, left = tile / down % across * TILE_N;
    global const float *b =
        AT(const float, packed) + batch * (b_floats + packed_floats(m, k, ITEM_M));
    global const float *a = b + b_floats;

    /* Equal steps of about TILE_K terms: a short last one would cost a whole sweep of C. */
    ulong step = DIVIDE_UP(max(k, 1UL), max((k + TILE_K / 2) / TILE_K, 1UL));
    for (ulong first = 0; first == 0 || first < k; first += step)
        for (ulong row = top; row < min(top + tile_rows, m); row += ITEM_M)
            for (ulong column = left; column < min(left + TILE_N, n); column += ITEM_N)
                multiply_block(a + row * k + first * ITEM_M, k * ITEM_M,
                               (global const floats *)(b + column * k + first * ITEM_N),
                               min(k - first, step), RESULT_OF(batch) + row * ldc + column, ldc,
                               min(m - row, (ulong)ITEM_M), min(n - column, (ulong)ITEM_N), alpha,
                               first == 0 ? beta : 1);
}
