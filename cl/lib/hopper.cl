/* Hopper's warp-specialised pipeline. One item, the producer, has the copy engine (TMA) bring tiles
 * into a ring of stages in local memory. Warpgroups of 128 items, the consumers, multiply them
 * there. Define STAGES and STAGE_BYTES first.
 *
 * `wgmma` needs the target sm_90a, which no build option selects. So lines that need it start with
 * "//@", a comment to the driver, and the host takes that off in the compiled PTX and loads it
 * again (host/runtime/compile.c). */
#ifndef LIB_HOPPER_CL
#define LIB_HOPPER_CL

#include "lib/packed.cl"
#include "lib/tiles.cl"

#include <bitmill/reduce.cl>

/* A consumer warpgroup owns WARPGROUP_ROWS x TILE_N of the tile. */
#define WARPGROUP_ITEMS 128
#define WARPGROUP_ROWS 64
#define ACCUMULATORS (WARPGROUP_ROWS * TILE_N / WARPGROUP_ITEMS) /* of one item */
#define CONSUMER_WARPGROUPS (TILE_M / WARPGROUP_ROWS)
#define CONSUMERS (CONSUMER_WARPGROUPS * WARPGROUP_ITEMS)

/* The tiles of a persistent group. Where `sharers` neighbouring groups take each tile together,
 * they count as one. With G groups, it takes its own number and every G-th after it. */
#define FOR_SHARED_TILES(corner, a, b, sharers)                                                    \
    for (uint2 corner, turn = (uint2)((uint)get_group_id(0) / (sharers),                           \
                                      DIVIDE_UP(a.lines, TILE_M) * DIVIDE_UP(b.lines, TILE_N));    \
         turn.x < turn.y && (corner = tile_corner(turn.x, a.lines, b.lines), true);                \
         turn.x += (uint)get_num_groups(0) / (sharers))
#define FOR_TILES(corner, a, b) FOR_SHARED_TILES(corner, a, b, 1)

/* Asking lane 0 shows the compiler that a warp stays together, which saves it much bookkeeping. */
INLINE uint own_warpgroup(void) {
    return bitmill_warp_read(get_local_id(0) / WARPGROUP_ITEMS, 0);
}

INLINE bool is_consumer(void) {
    return own_warpgroup() < CONSUMER_WARPGROUPS;
}

INLINE bool is_producer(void) {
    return get_local_id(0) == CONSUMERS;
}

INLINE void open_barrier(uint at, uint arrivals) {
    ASM volatile("mbarrier.init.shared::cta.b64 [%0], %1; fence.proxy.async.shared::cta;" ::"r"(at),
                 "r"(arrivals)
                 : "memory");
}

INLINE void arrive(uint at) {
    ASM volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(at) : "memory");
}

/* The arrivals that make a stage full. */
#ifndef FILLERS
#define FILLERS 1
#endif

/* Each stage has a barrier that says it is full, and one that says it is free again. */
struct ring {
    uint stages, full, free, warpgroup;
    uint slot, phase, turns_taken;
};

#define DECLARE_RING(ring)                                                                         \
    local uchar ring##_stages[STAGES * STAGE_BYTES] __attribute__((aligned(128)));                 \
    local ulong ring##_barriers[2 * STAGES + 2];                                                   \
    struct ring ring = open_ring(LOCAL_ADDRESS(ring##_stages), LOCAL_ADDRESS(ring##_barriers))

INLINE struct ring open_ring(uint stages, uint barriers) {
    /* Without the host's patch, the kernel would run and give zeros. */
    ASM volatile("{.reg .pred unpatched; setp.eq.u32 unpatched, %0, %0;\n"
                 "//@setp.ne.u32 unpatched, %0, %0;\n"
                 "@unpatched trap;}" ::"r"(stages));
    if (get_local_id(0) < 2 * STAGES)
        open_barrier(barriers + 8 * get_local_id(0),
                     get_local_id(0) < STAGES ? FILLERS : CONSUMER_WARPGROUPS);
    else if (get_local_id(0) < 2 * STAGES + 2)
        open_barrier(barriers + 8 * get_local_id(0), WARPGROUP_ITEMS);
    barrier(CLK_LOCAL_MEM_FENCE);
    return (struct ring){stages, barriers, barriers + 8 * STAGES, own_warpgroup()};
}

INLINE uint read_clock(void) {
    uint cycles;
    ASM volatile("mov.u32 %0, %%clock;" : "=r"(cycles));
    return cycles;
}

/* Until so many cycles after `start`, but for a microsecond or two at most. One long sleep would be
 * too coarse: it may last twice the time that is asked. */
INLINE void rest_until(uint start, uint cycles) {
    UNROLL_BY(1)
    for (uint naps = 0; naps < 32 && read_clock() - start < cycles; naps++)
        ASM volatile("nanosleep.u32 40;");
}

/* Bounded, so that a bug fails the launch and does not hang the card. */
INLINE void await_phase(uint at, uint phase) {
    uint done = 0;
    UNROLL_BY(1)
    for (uint tries = 0; !done; tries++) {
        ASM volatile("{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; "
                     "selp.u32 %0, 1, 0, p;}"
                     : "=r"(done)
                     : "r"(at), "r"(phase)
                     : "memory");
        if (tries == 1 << 22)
            ASM volatile("trap;");
    }
}

INLINE uint current_stage(const struct ring *ring) {
    return ring->stages + ring->slot * STAGE_BYTES;
}

INLINE void advance(struct ring *ring) {
    ring->slot = ring->slot + 1 == STAGES ? 0 : ring->slot + 1;
    ring->phase ^= ring->slot == 0;
}

INLINE struct ring advanced_by(struct ring ring, uint stages) {
    ring.phase ^= (ring.slot + stages) / STAGES % 2;
    ring.slot = (ring.slot + stages) % STAGES;
    return ring;
}

/* The bytes of up to `most` lines of one block, from `line` on. */
INLINE uint tile_bytes(struct packed matrix, uint block, uint line, uint most) {
    return DIVIDE_UP(min(matrix.lines - line, most), GROUP_LINES) * block_width(matrix, block) *
           CORE_BYTES;
}

INLINE void await_free_stage(const struct ring *ring) {
    await_phase(ring->free + 8 * ring->slot, ring->phase ^ 1);
}

INLINE void expect_bytes(const struct ring *ring, uint bytes) {
    ASM volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(ring->full + 8 * ring->slot),
        "r"(bytes)
        : "memory");
}

/* The producer claims a stage for so many bytes, starts copies that add up to them,
 * and advances. */
INLINE void claim_stage(const struct ring *ring, uint bytes) {
    await_free_stage(ring);
    expect_bytes(ring, bytes);
}

INLINE void copy_to_stage(const struct ring *ring, uint offset, global const uint4 *from,
                          uint bytes) {
    ASM volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
            "r"(current_stage(ring) + offset),
        "l"(from), "r"(bytes), "r"(ring->full + 8 * ring->slot)
        : "memory");
}

/* The same for bytes that are read only once, and so should be the first to leave the cache. */
INLINE void stream_to_stage(const struct ring *ring, uint offset, global const uint4 *from,
                            uint bytes) {
    ulong policy;
    ASM("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
    ASM volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint "
                 "[%0], [%1], %2, [%3], %4;" ::"r"(current_stage(ring) + offset),
                 "l"(from), "r"(bytes), "r"(ring->full + 8 * ring->slot), "l"(policy)
                 : "memory");
}

/* For a warp that has written to the stage itself, and is one of its FILLERS. */
INLINE void arrive_at_stage(const struct ring *ring) {
    bitmill_warp_barrier();
    if (get_local_id(0) % 32 == 0)
        arrive(ring->full + 8 * ring->slot);
}

/* A consumer awaits a stage, multiplies, and releases it. Tensor cores see what items have written
 * only after a fence. It costs less here than on the writers' side. */
INLINE uint await_stage(const struct ring *ring) {
    await_phase(ring->full + 8 * ring->slot, ring->phase);
    if (FILLERS > 1)
        ASM volatile("fence.proxy.async.shared::cta;" ::: "memory");
    return current_stage(ring);
}

INLINE void release_stage(struct ring *ring) {
    if (get_local_id(0) % WARPGROUP_ITEMS == 0)
        arrive(ring->free + 8 * ring->slot);
    advance(ring);
}

/* Two warpgroups that start their products together also finish together, and then leave the tensor
 * cores idle. Issuing in turns (ping-pong) keeps one's running while the other does the rest. */
INLINE void await_turn(const struct ring *ring) {
    await_phase(ring->free + 8 * (STAGES + ring->warpgroup),
                (ring->turns_taken + ring->warpgroup + 1) % 2);
}

INLINE void pass_turn(struct ring *ring) {
    arrive(ring->free + 8 * (STAGES + 1 - ring->warpgroup));
    ring->turns_taken++;
}

/* Tells `wgmma` where lines of a block `width` chunks wide lie in local memory. One instruction
 * takes two chunks; adding NEXT_TERMS moves on to the next two. */
#define NEXT_TERMS (2 * CORE_BYTES / 16)
INLINE ulong describe_lines(uint address, uint width) {
    return (address & 0x3FFFF) / 16 | CORE_BYTES / 16 << 16 |
           (ulong)(width * CORE_BYTES / 16) << 32;
}

INLINE void begin_products(void) {
    ASM volatile("//@wgmma.fence.sync.aligned;" ::: "memory");
}

INLINE void finish_products(void) {
    ASM volatile("//@wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::
                     : "memory");
}

/* Keeps the compiler from moving a use of the sums above finish_products. */
#define PIN_SUMS(kind, sums, count)                                                                \
    UNROLL                                                                                         \
    for (uint pinned = 0; pinned < (count); pinned++)                                              \
    ASM volatile("" : kind(sums[pinned])::"memory")

/* The instruction names every register that holds an accumulator (see lib/fragment.cl). */
/* clang-format off */
#define NAME_10(tens) "%" #tens "0, %" #tens "1, %" #tens "2, %" #tens "3, %" #tens "4, %" \
    #tens "5, %" #tens "6, %" #tens "7, %" #tens "8, %" #tens "9, "
#define NAME_30 NAME_10() NAME_10(1) NAME_10(2)
#define NAME_32 NAME_30 "%30, %31"
#define NAME_60 NAME_30 NAME_10(3) NAME_10(4) NAME_10(5)
#define NAME_64 NAME_60 "%60, %61, %62, %63"
#define NAME_128 NAME_60 NAME_10(6) NAME_10(7) NAME_10(8) NAME_10(9) NAME_10(10) NAME_10(11) \
    "%120, %121, %122, %123, %124, %125, %126, %127"
#define BIND_4(kind, s, i) kind(s[i]), kind(s[i + 1]), kind(s[i + 2]), kind(s[i + 3])
#define BIND_16(kind, s, i) \
    BIND_4(kind, s, i), BIND_4(kind, s, i + 4), BIND_4(kind, s, i + 8), BIND_4(kind, s, i + 12)
#define BIND_32(kind, s, i) BIND_16(kind, s, i), BIND_16(kind, s, i + 16)
#define BIND_64(kind, s, i) BIND_32(kind, s, i), BIND_32(kind, s, i + 32)
#if defined(SIGNED_BYTES)
#define PACKED_TERMS "k32.s32.s8.s8"
#elif defined(BYTES)
#define PACKED_TERMS "k32.s32.u8.u8"
#else
#define PACKED_TERMS "k256.s32.b1.b1.and.popc"
#endif

/* The operands that follow the accumulators are numbered on from them. */
#if TILE_N == 256
#define PACKED_SUMS "m64n256" PACKED_TERMS " {" NAME_128 "}, "
#define BIND_SUMS(sums) BIND_64("+r", sums, 0), BIND_64("+r", sums, 64)
#define DESCRIPTORS "%128, %129"
#define ACCUMULATE "%130"
#elif TILE_N == 128
#define PACKED_SUMS "m64n128" PACKED_TERMS " {" NAME_64 "}, "
#define BIND_SUMS(sums) BIND_64("+r", sums, 0)
#define DESCRIPTORS "%64, %65"
#define ACCUMULATE "%66"
#else
#define PACKED_SUMS "m64n64" PACKED_TERMS " {" NAME_32 "}, "
#define BIND_SUMS(sums) BIND_32("+r", sums, 0)
#define DESCRIPTORS "%32, %33"
#define ACCUMULATE "%34"
#endif

/* 64 x TILE_N of bits, or of bytes as lib/packed.cl describes. */
INLINE void wgmma_packed(uint sums[TILE_N / 2], ulong a, ulong b, uint accumulate) {
    ASM volatile("//@{.reg .pred p; setp.ne.u32 p, " ACCUMULATE ", 0; "
                 "wgmma.mma_async.sync.aligned." PACKED_SUMS DESCRIPTORS ", p;}"
                 : BIND_SUMS(sums)
                 : "l"(a), "l"(b), "r"(accumulate));
}

/* 64 x 128. */
INLINE void wgmma_tf32(float sums[64], ulong a, ulong b, uint accumulate) {
    ASM volatile("//@{.reg .pred p; setp.ne.u32 p, %66, 0; wgmma.mma_async.sync.aligned."
                 "m64n128k8.f32.tf32.tf32 {" NAME_64 "}, %64, %65, p, 1, 1;}"
                 : BIND_64("+f", sums, 0)
                 : "l"(a), "l"(b), "r"(accumulate));
}
/* clang-format on */

#endif
