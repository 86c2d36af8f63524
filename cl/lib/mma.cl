/* A warp's tensor-core multiply and the copies that feed it, from compute capability 8.0.
 *
 * lib/fragment.cl shows which accumulators a lane holds. Of 32 bytes of terms, lane 4g + t holds
 * words t and 4 + t: of A's rows g and g + 8 as (x, z) and (y, w), and of B's line g as (x, y). */
#ifndef LIB_MMA_CL
#define LIB_MMA_CL

#include "lib/base.cl"

#define MMA(shape, kind, sums, a, b)                                                               \
    ASM("mma.sync.aligned." shape                                                                  \
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                         \
        : "+" kind(sums[0]), "+" kind(sums[1]), "+" kind(sums[2]), "+" kind(sums[3])               \
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y))

/* Bits, or bytes as lib/packed.cl describes. */
INLINE void mma_packed(uint sums[4], uint4 a, uint2 b) {
#if defined(SIGNED_BYTES)
    MMA("m16n8k32.row.col.s32.s8.s8.s32", "r", sums, a, b);
#elif defined(BYTES)
    MMA("m16n8k32.row.col.s32.u8.u8.s32", "r", sums, a, b);
#else
    MMA("m16n8k256.row.col.s32.b1.b1.s32.and.popc", "r", sums, a, b);
#endif
}

INLINE void mma_tf32(float sums[4], uint4 a, uint2 b) {
    MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "f", sums, a, b);
}

/* Reads four 8 x 16-byte matrices. Lanes 8i to 8i + 7 give the rows of the i-th. */
INLINE uint4 load_matrices(uint address) {
    uint x, y, z, w;
    ASM volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                 : "r"(address)
                 : "memory");
    return (uint4)(x, y, z, w);
}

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
