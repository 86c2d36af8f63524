/* The rates of mma.sync, a warp's matrix instruction, for each type that the card multiplies
 * itself.
 *
 * Every input word starts an accumulator, and a lane holds STEPS independent fragments of four. All
 * words of the left factor are `a`, and those of the right one are `b`. So a round adds eight times
 * their dot product to each accumulator, whichever lane holds it. */
#define SIGNED_BYTES
#include "lib/mma.cl"

#define DEFINE_PROBE(name, type, multiply)                                                         \
    KERNEL void name(INPUT(starts), OUTPUT(ends), uint instruction, uint rounds, uint a, uint b) { \
        size_t first = get_group_id(0) * (GROUP * STEPS * 4) + get_local_id(0);                    \
        uint4 left = a;                                                                            \
        uint2 right = b;                                                                           \
        type fragments[STEPS][4];                                                                  \
        UNROLL                                                                                     \
        for (uint i = 0; i < STEPS * 4; i++)                                                       \
            fragments[i / 4][i % 4] = AT(const type, starts)[first + i * GROUP];                   \
        UNROLL_BY(4)                                                                               \
        for (uint round = 0; round < rounds; round++) {                                            \
            UNROLL                                                                                 \
            for (uint i = 0; i < STEPS; i++)                                                       \
                multiply;                                                                          \
        }                                                                                          \
        UNROLL                                                                                     \
        for (uint i = 0; i < STEPS * 4; i++)                                                       \
            AT(type, ends)[first + i * GROUP] = fragments[i / 4][i % 4];                           \
    }

DEFINE_PROBE(s8, uint, mma_bytes(fragments[i], left, right))

#if IS_TURING
/* This instruction takes 16 bytes of terms, so a round is two of them. */
INLINE void mma_fp16(float sums[4], uint4 a, uint2 b) {
    UNROLL
    for (uint turn = 0; turn < 2; turn++)
        ASM("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
            " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
            : "r"(a.x), "r"(a.y), "r"(b.x));
}

DEFINE_PROBE(b1_xor, uint, mma_xor(fragments[i], left, right))
DEFINE_PROBE(s4, uint, MMA_BY_QUARTERS("m8n8k32.row.col.s32.s4.s4.s32", fragments[i], left, right))
DEFINE_PROBE(fp16, float, mma_fp16(fragments[i], left, right))
#else
DEFINE_PROBE(fp16, float, MMA("m16n8k16.row.col.f32.f16.f16.f32", "f", fragments[i], left, right))
DEFINE_PROBE(bf16, float, MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "f", fragments[i], left, right))
DEFINE_PROBE(tf32, float, mma_tf32(fragments[i], left, right))
#if !IS_BLACKWELL
DEFINE_PROBE(b1, uint, mma_packed(fragments[i], left, right))
#endif
#if PTX < 90
DEFINE_PROBE(s4, uint, MMA("m16n8k64.row.col.s32.s4.s4.s32", "r", fragments[i], left, right))
#endif
#endif
