/* A warp's tensor-core multiply and the copies that feed it, from compute capability 7.5.
 *
 * lib/fragment.cl shows which accumulators a lane holds. Of 32 bytes of terms, lane 4g + t holds
 * words t and 4 + t: of A's rows g and g + 8 as (x, z) and (y, w), and of B's line g as (x, y).
 *
 *                        bytes        bits                    cp.async, TF32
 *     Turing, 7.5        m8n8k16      m8n8k128, only XOR      no
 *     8.0 to 9.0         m16n8k32     m16n8k256, AND          yes
 *     Blackwell, 10.0    m16n8k32     emulated by ptxas       yes */
#ifndef LIB_MMA_CL
#define LIB_MMA_CL

#include "lib/base.cl"

#define IS_TURING (PTX < 80)
#define IS_BLACKWELL (PTX >= 100)

#define MMA(shape, kind, sums, a, b)                                                               \
    ASM("mma.sync.aligned." shape                                                                  \
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                         \
        : "+" kind(sums[0]), "+" kind(sums[1]), "+" kind(sums[2]), "+" kind(sums[3])               \
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y))

/* Turing's instruction does a quarter of that: the upper or lower rows, and half of the terms. */
#define QUARTER_MMA(shape, left, right, a, b)                                                      \
    ASM("mma.sync.aligned." shape " {%0, %1}, {%2}, {%3}, {%0, %1};"                               \
        : "+r"(left), "+r"(right)                                                                  \
        : "r"(a), "r"(b))
#define MMA_BY_QUARTERS(shape, sums, a, b)                                                         \
    do {                                                                                           \
        QUARTER_MMA(shape, sums[0], sums[1], a.x, b.x);                                            \
        QUARTER_MMA(shape, sums[2], sums[3], a.y, b.x);                                            \
        QUARTER_MMA(shape, sums[0], sums[1], a.z, b.y);                                            \
        QUARTER_MMA(shape, sums[2], sums[3], a.w, b.y);                                            \
    } while (0)

#ifdef SIGNED_BYTES
#define BYTE_TYPES "s32.s8.s8.s32"
#else
#define BYTE_TYPES "s32.u8.u8.s32"
#endif

INLINE void mma_bytes(uint sums[4], uint4 a, uint2 b) {
#if IS_TURING
    MMA_BY_QUARTERS("m8n8k16.row.col." BYTE_TYPES, sums, a, b);
#else
    MMA("m16n8k32.row.col." BYTE_TYPES, "r", sums, a, b);
#endif
}

/* Bit `bit` of each byte, as a byte. Eight multiplies of these make one multiply of bits. */
#define BITS_TO_BYTES(words, bit) ((words) >> (bit)&0x01010101u)

/* Bits, or bytes as lib/dot.cl describes. */
INLINE void mma_packed(uint sums[4], uint4 a, uint2 b) {
#if defined(BYTES)
    mma_bytes(sums, a, b);
#elif IS_TURING || IS_BLACKWELL
    UNROLL
    for (uint bit = 0; bit < 8; bit++)
        mma_bytes(sums, BITS_TO_BYTES(a, bit), BITS_TO_BYTES(b, bit));
#else
    MMA("m16n8k256.row.col.s32.b1.b1.s32.and.popc", "r", sums, a, b);
#endif
}

#if IS_TURING
/* Counts the bits in which the lines differ. */
INLINE void mma_xor(uint sums[4], uint4 a, uint2 b) {
    MMA_BY_QUARTERS("m8n8k128.row.col.s32.b1.b1.s32.xor.popc", sums, a, b);
}
#else
INLINE void mma_tf32(float sums[4], uint4 a, uint2 b) {
    MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "f", sums, a, b);
}
#endif

/* Reads four 8 x 16-byte matrices. Lanes 8i to 8i + 7 give the rows of the i-th. */
INLINE uint4 load_matrices(uint address) {
    uint x, y, z, w;
    ASM volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                 : "r"(address)
                 : "memory");
    return (uint4)(x, y, z, w);
}

#if !IS_TURING
/* Starts copying 16 bytes to local memory, or zeros if they do not exist. */
INLINE void copy_async(uint to, global const uint4 *from, bool exists) {
    ASM volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                 "r"(exists ? 16 : 0)
                 : "memory");
}

INLINE void commit_copies(void) {
    ASM volatile("cp.async.commit_group;" ::: "memory");
}

/* Waits until at most `pending` of this item's committed batches are under way. */
#define AWAIT_COPIES(pending) ASM volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")
#endif

#endif
