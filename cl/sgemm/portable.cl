/* SGEMM for any device and any problem. An item sums an ITEM_M x ITEM_N block of C straight from
 * global memory, so it needs no local memory and no particular group size. */
#include "sgemm/problem.cl"

KERNEL void multiply(PROBLEM) {
    ulong down = DIVIDE_UP(m, ITEM_M), across = DIVIDE_UP(n, ITEM_N), block = get_global_id(0);
    ulong batch = block / (down * across);
    ulong top = block / across % down * ITEM_M, left = block % across * ITEM_N;
    if (batch >= batches)
        return;
    struct factor a = FACTOR_OF(a, batch), b = FACTOR_OF(b, batch);

    /* Past the edge, a block repeats the last line and drops the sums. */
    float sums[ITEM_M * ITEM_N] = {0};
    for (ulong term = 0; term < k; term++) {
        UNROLL
        for (uint i = 0; i < ITEM_M * ITEM_N; i++)
            sums[i] += term_of(a, min(top + i / ITEM_N, m - 1), term) *
                       term_of(b, min(left + i % ITEM_N, n - 1), term);
    }
    UNROLL
    for (uint i = 0; i < ITEM_M * ITEM_N; i++) {
        ulong row = top + i / ITEM_N, column = left + i % ITEM_N;
        global float *c = RESULT_OF(batch) + row * ldc + column;
        if (row < m && column < n)
            *c = BLEND(sums[i], *c);
    }
}
