/* Sums across a team: `lanes` neighbouring items of a group, a power of two in number. */
#ifndef LIB_TEAM_CL
#define LIB_TEAM_CL

#include "lib/base.cl"

#ifdef PTX
/* The value that another lane of the warp holds. All 32 lanes must take part. */
INLINE uint warp_read(uint value, uint lane) {
    ASM volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(value) : "r"(lane));
    return value;
}

INLINE uint warp_swap(uint value, uint lane_mask) {
    ASM volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(value) : "r"(lane_mask));
    return value;
}

INLINE bool warp_any(bool condition) {
    uint any_lane;
    ASM volatile(
        "{.reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.any.pred p, p, -1; selp.u32 %0, 1, 0, p;}"
        : "=r"(any_lane)
        : "r"((uint)condition));
    return any_lane;
}

/* Orders a warp's accesses to local memory. */
INLINE void warp_barrier(void) {
    ASM volatile("bar.warp.sync -1;" ::: "memory");
}

/* The sum over a warp, in every lane. */
INLINE uint warp_sum(uint value) {
#if PTX >= 80
    ASM volatile("redux.sync.add.u32 %0, %0, -1;" : "+r"(value));
#else
    UNROLL
    for (uint distance = 16; distance > 0; distance /= 2)
        value += warp_swap(value, distance);
#endif
    return value;
}
#endif

/* Defines a function that gives a team's first item the team's sum, always added in the same
 * order. The whole group must call it. `exchange` holds GROUP values. */
#define DEFINE_TEAM_SUM(name, type)                                                                \
    INLINE type name(type value, uint lanes, local type *exchange) {                               \
        uint item = get_local_id(0);                                                               \
        for (uint distance = GROUP > 1 ? lanes / 2 : 0; distance > 0; distance /= 2) {             \
            uint lane = item & (lanes - 1);                                                        \
            if (lane >= distance && lane < 2 * distance)                                           \
                exchange[item] = value;                                                            \
            barrier(CLK_LOCAL_MEM_FENCE);                                                          \
            if (lane < distance)                                                                   \
                value += exchange[item + distance];                                                \
        }                                                                                          \
        return value;                                                                              \
    }

#ifdef PTX
INLINE uint team_sum(uint value, uint lanes, local uint *exchange) {
    uint item = get_local_id(0);
    if (lanes < 32) {
        for (uint distance = lanes / 2; distance > 0; distance /= 2)
            value += warp_swap(value, distance);
        return value;
    }
    value = warp_sum(value);
    if (lanes == 32)
        return value;
    if (item % 32 == 0)
        exchange[item / 32] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint lane = item & (lanes - 1);
    return warp_sum(lane < lanes / 32 ? exchange[(item - lane) / 32 + lane] : 0);
}
#else
DEFINE_TEAM_SUM(team_sum, uint)
#endif

#endif
