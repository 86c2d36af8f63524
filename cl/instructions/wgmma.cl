/* The rates of wgmma, Hopper's matrix instruction, in its widest shape and for each type.
 *
 * A group is one warpgroup, and every input word starts one of its 64 x 256 accumulators. Both
 * factors lie in local memory. All words of the left one are `a`, and those of the right one are
 * `b`, so a round adds eight times their dot product to each accumulator. */
#define STAGES 1 /* of the pipeline in lib/hopper.cl, which is not used here */
#define STAGE_BYTES 0
#include "lib/hopper.cl"

#define LINE_CHUNKS 2
#define LEFT_WORDS (WARPGROUP_ROWS * LINE_CHUNKS * 4)
#define ALL_WORDS (LEFT_WORDS + TILE_N * LINE_CHUNKS * 4)

/* `immediates` are the scales and transpositions that the type's instruction must state. */
#define DEFINE_PROBE(name, type, kind, terms, immediates)                                          \
    KERNEL void name(INPUT(starts), OUTPUT(ends), uint instruction, uint rounds, uint a, uint b) { \
        local uint factors[ALL_WORDS] __attribute__((aligned(128)));                               \
        for (uint at = get_local_id(0); at < ALL_WORDS; at += GROUP)                               \
            factors[at] = at < LEFT_WORDS ? a : b;                                                 \
        ASM volatile("fence.proxy.async.shared::cta;" ::: "memory");                               \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        ulong left = describe_lines(LOCAL_ADDRESS(factors), LINE_CHUNKS);                          \
        ulong right = describe_lines(LOCAL_ADDRESS(factors + LEFT_WORDS), LINE_CHUNKS);            \
        size_t first = get_group_id(0) * (GROUP * ACCUMULATORS) + get_local_id(0);                 \
        type sums[ACCUMULATORS];                                                                   \
        UNROLL                                                                                     \
        for (uint i = 0; i < ACCUMULATORS; i++)                                                    \
            sums[i] = AT(const type, starts)[first + i * GROUP];                                   \
        UNROLL_BY(1)                                                                               \
        for (uint round = 0; round < rounds; round += BATCH) {                                     \
            PIN_SUMS(kind, sums, ACCUMULATORS);                                                    \
            begin_products();                                                                      \
            UNROLL                                                                                 \
            for (uint i = 0; i < BATCH; i++)                                                       \
                ASM volatile("//@{.reg .pred p; setp.ne.u32 p, %130, 0; "                          \
                             "wgmma.mma_async.sync.aligned.m64n256" terms " {" NAME_128 "}, "      \
                             "%128, %129, p" immediates ";}"                                       \
                             : BIND_64(kind, sums, 0), BIND_64(kind, sums, 64)                     \
                             : "l"(left), "l"(right), "r"(1));                                     \
            finish_products();                                                                     \
            PIN_SUMS(kind, sums, ACCUMULATORS);                                                    \
        }                                                                                          \
        UNROLL                                                                                     \
        for (uint i = 0; i < ACCUMULATORS; i++)                                                    \
            AT(type, ends)[first + i * GROUP] = sums[i];                                           \
    }

/* The rounds between two waits. Other groups use the tensor cores meanwhile. */
#define BATCH 4

DEFINE_PROBE(b1, uint, "+r", "k256.s32.b1.b1.and.popc", "")
DEFINE_PROBE(s8, uint, "+r", "k32.s32.s8.s8", "")
DEFINE_PROBE(fp8, float, "+f", "k32.f32.e4m3.e4m3", ", 1, 1")
DEFINE_PROBE(fp16, float, "+f", "k16.f32.f16.f16", ", 1, 1, 0, 0")
DEFINE_PROBE(bf16, float, "+f", "k16.f32.bf16.bf16", ", 1, 1, 0, 0")
DEFINE_PROBE(tf32, float, "+f", "k8.f32.tf32.tf32", ", 1, 1")
