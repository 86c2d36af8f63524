/* The rates of instructions that work on each word by itself.
 *
 * Every input word starts a chain, in which each round depends on the one before. An item keeps
 * STEPS vectors of VECTOR chains in registers, which is enough to hide an instruction's latency. A
 * count or a field is added to its chain, so that the result shows whether every round was done. */
#include "lib/bytes.cl"

#include <bitmill/bits.cl>
#include <bitmill/dot.cl>

/* As enum instruction in host/private/probes.h. */
enum instruction {
    POPCOUNT,
    BITEXTRACT,
    BITINSERT,
    INT32,
    FP32,
    DOT4
};

#if VECTOR > 1
typedef PASTE(uint, VECTOR) chain_t;
#define LOAD(at, words) PASTE(vload, VECTOR)(at, words)
#define STORE(chain, at, words) PASTE(vstore, VECTOR)(chain, at, words)
#define AS_FLOATS PASTE(as_float, VECTOR)
#define AS_WORDS PASTE(as_uint, VECTOR)

INLINE chain_t extract(chain_t words, uint offset, uint width) {
    return words >> offset & ((1u << width) - 1);
}

INLINE chain_t insert(uint word, chain_t fields, uint offset, uint width) {
    uint mask = ((1u << width) - 1) << offset;
    return (word & ~mask) | (fields << offset & mask);
}

/* The bytes of `b` are below 64, so it makes no difference that x86 takes them as signed. */
INLINE uint8 dot_eight(uint8 a, uint b, uint8 sums) {
#if defined(AVX_VNNI)
    return vex_vpdpbusd(sums, as_ulong4(a), as_ulong4((uint8)b));
#elif defined(AVX2)
    return sums + as_uint8(vpmaddwd(vpmaddubsw(AS_BYTES(a), AS_BYTES((uint8)b)), (short16)1));
#else
    return multiply_add_bytes(sums, as_ulong4(a), as_ulong4((uint8)b));
#endif
}

INLINE chain_t dot4(chain_t a, uint b, chain_t sums) {
#if VECTOR == 8
    return dot_eight(a, b, sums);
#elif defined(AVX512_VNNI)
    return vpdpbusd(sums, a, (uint16)b);
#else
    return (uint16)(dot_eight(a.lo, b, sums.lo), dot_eight(a.hi, b, sums.hi));
#endif
}

/* Without an instruction for it, bits are counted in bytes, which a dot product then adds up. */
INLINE uint8 add_eight_counts(uint8 words) {
    return dot_eight(as_uint8(count_in_bytes(as_ulong4(words))), 0x01010101, words);
}

INLINE chain_t add_count(chain_t words) {
#if VECTOR == 8
    return add_eight_counts(words);
#elif defined(AVX512_POPCOUNT)
    return words + vpopcntd(words);
#else
    return (uint16)(add_eight_counts(words.lo), add_eight_counts(words.hi));
#endif
}
#else
typedef uint chain_t;
#define LOAD(at, words) (words)[at]
#define STORE(chain, at, words) (words)[at] = (chain)
#define AS_FLOATS as_float
#define AS_WORDS as_uint
#define add_count(word) ((word) + bitmill_popcount32(word))
#define extract bitmill_bitextract32
#define insert bitmill_bitinsert32
#define dot4 bitmill_dot4
#endif

/* A GPU counts its loops in the same pipelines that are being measured, so it unrolls them. */
#define REPEAT(unrolling, next)                                                                    \
    UNROLL_BY(unrolling)                                                                           \
    for (uint round = 0; round < rounds; round++) {                                                \
        UNROLL                                                                                     \
        for (uint i = 0; i < STEPS; i++) {                                                         \
            chain_t x = chains[i];                                                                 \
            chains[i] = next;                                                                      \
        }                                                                                          \
    }
#if GROUP == 1
#define SOME 1
#define MANY 2
#else
#define SOME 8
#define MANY 32
#endif

KERNEL void repeat(INPUT(starts), OUTPUT(ends), uint instruction, uint rounds, uint a, uint b) {
    size_t first = get_group_id(0) * (GROUP * STEPS) + get_local_id(0);
    uint offset = b & 31, width = b >> 8 & 31;
    chain_t chains[STEPS];
    UNROLL
    for (uint i = 0; i < STEPS; i++)
        chains[i] = LOAD(first + i * GROUP, AT(const uint, starts));
    if (instruction == POPCOUNT) {
        REPEAT(SOME, add_count(x))
    } else if (instruction == BITEXTRACT) {
        REPEAT(SOME, x + extract(x, offset, width))
    } else if (instruction == BITINSERT) {
        REPEAT(SOME, x + insert(a, x, offset, width))
    } else if (instruction == INT32) {
        REPEAT(SOME, x * a + b)
    } else if (instruction == FP32) {
        REPEAT(MANY, AS_WORDS(AS_FLOATS(x) * as_float(a) + as_float(b)))
    } else {
        REPEAT(SOME, dot4(x, b, x))
    }
    UNROLL
    for (uint i = 0; i < STEPS; i++)
        STORE(chains[i], first + i * GROUP, AT(uint, ends));
}
