/* The fp32 ceiling: STEPS independent chains of VECTOR-wide multiply-adds, and no memory traffic.
 * Each chain counts the rounds, so the kernel can tell whether it did them all. */
#include "lib/base.cl"

#if VECTOR > 1
typedef PASTE(float, VECTOR) chain_t;
#else
typedef float chain_t;
#endif

KERNEL void multiply_add(OUTPUT(miscounts), uint rounds, float one) {
    chain_t chains[STEPS], total = 0;
    float start = get_local_id(0);
    UNROLL
    for (uint i = 0; i < STEPS; i++)
        chains[i] = start + i;
    UNROLL_BY(32)
    for (uint round = 0; round < rounds; round++) {
        UNROLL
        for (uint i = 0; i < STEPS; i++)
            chains[i] = chains[i] * one + one;
    }
    UNROLL
    for (uint i = 0; i < STEPS; i++)
        total += chains[i] - (start + i);
#if VECTOR > 1
    if (any(total != (float)rounds * STEPS))
#else
    if (total != (float)rounds * STEPS)
#endif
        atomic_inc(AT(uint, miscounts));
}
