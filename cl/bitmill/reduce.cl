/* Sums and votes across a group.
 *
 * Every work-item of the group must make the same calls. `exchange` is local memory with one value
 * for each work-item, and it is free for other use as soon as a call returns. */
#ifndef BITMILL_REDUCE_CL
#define BITMILL_REDUCE_CL

#include <bitmill/base.cl>

/* The warp functions exist only with PTX. All 32 lanes of the warp must take part. */
#ifdef BITMILL_PTX
/* The value that the given lane holds. */
BITMILL_INLINE uint bitmill_warp_read(uint value, uint lane) {
    __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(value) : "r"(lane));
    return value;
}

/* The value of the lane whose number is this lane's XOR the mask. */
BITMILL_INLINE uint bitmill_warp_swap(uint value, uint lane_mask) {
    __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(value) : "r"(lane_mask));
    return value;
}

BITMILL_INLINE bool bitmill_warp_any(bool condition) {
    uint any_lane;
    __asm__ volatile(
        "{.reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.any.pred p, p, -1; selp.u32 %0, 1, 0, p;}"
        : "=r"(any_lane)
        : "r"((uint)condition));
    return any_lane;
}

/* Orders a warp's accesses to local memory. */
BITMILL_INLINE void bitmill_warp_barrier(void) {
    __asm__ volatile("bar.warp.sync -1;" ::: "memory");
}

/* The sum over a warp, in every lane. */
BITMILL_INLINE uint bitmill_warp_sum(uint value) {
#if BITMILL_PTX >= 80
    __asm__ volatile("redux.sync.add.u32 %0, %0, -1;" : "+r"(value));
#else
#pragma unroll
    for (uint distance = 16; distance > 0; distance /= 2)
        value += bitmill_warp_swap(value, distance);
#endif
    return value;
}
#endif

/* A team is `lanes` neighbouring items of a group, a power of two in number; the group's last team
 * may be short. A team sum gives the team's first item the sum of the team's values, and the others
 * get no defined result. The values are added as a tree, in the same order on every device. */
#define BITMILL_DEFINE_TEAM_SUM(name, type)                                                        \
    BITMILL_INLINE type name(type value, uint lanes, local type *exchange) {                       \
        uint size = bitmill_group_size(), item = bitmill_group_item();                             \
        for (uint distance = size > 1 ? lanes / 2 : 0; distance > 0; distance /= 2) {              \
            uint lane = item & (lanes - 1);                                                        \
            if (lane >= distance && lane < 2 * distance)                                           \
                exchange[item] = value;                                                            \
            bitmill_group_barrier();                                                               \
            if (lane < distance && item + distance < size)                                         \
                value += exchange[item + distance];                                                \
        }                                                                                          \
        bitmill_group_barrier();                                                                   \
        return value;                                                                              \
    }

BITMILL_DEFINE_TEAM_SUM(bitmill_team_sum64, ulong)
BITMILL_DEFINE_TEAM_SUM(bitmill_team_sum_float, float)

#ifdef BITMILL_PTX
BITMILL_DEFINE_TEAM_SUM(bitmill_team_sum_by_tree, uint)

BITMILL_INLINE uint bitmill_team_sum32(uint value, uint lanes, local uint *exchange) {
    uint size = bitmill_group_size(), item = bitmill_group_item();
    if (size % 32 != 0)
        return bitmill_team_sum_by_tree(value, lanes, exchange);
    if (lanes < 32) {
        for (uint distance = lanes / 2; distance > 0; distance /= 2)
            value += bitmill_warp_swap(value, distance);
        return value;
    }
    value = bitmill_warp_sum(value);
    if (lanes == 32)
        return value;
    if (item % 32 == 0)
        exchange[item / 32] = value;
    bitmill_group_barrier();
    uint lane = item % 32, warp = (item & -lanes) / 32 + lane;
    value = lane < lanes / 32 && warp < size / 32 ? exchange[warp] : 0;
    bitmill_group_barrier();
    return bitmill_warp_sum(value);
}
#else
BITMILL_DEFINE_TEAM_SUM(bitmill_team_sum32, uint)
#endif

/* A group sum gives every item the sum of all the group's values. The group may have any size.
 *
 * Sixteen items each add every sixteenth value, and then all items add those sums. A tree would
 * need a barrier in a loop, and each such loop doubles the time that PoCL takes to compile. */
#define BITMILL_DEFINE_GROUP_SUM(name, type)                                                       \
    BITMILL_INLINE type name(type value, local type *exchange) {                                   \
        uint size = bitmill_group_size(), item = bitmill_group_item();                             \
        exchange[item] = value;                                                                    \
        bitmill_group_barrier();                                                                   \
        if (item < 16) {                                                                           \
            for (uint other = item + 16; other < size; other += 16)                                \
                value += exchange[other];                                                          \
            exchange[item] = value;                                                                \
        }                                                                                          \
        bitmill_group_barrier();                                                                   \
        value = exchange[0];                                                                       \
        for (uint other = 1; other < min(size, 16u); other++)                                      \
            value += exchange[other];                                                              \
        bitmill_group_barrier();                                                                   \
        return value;                                                                              \
    }

BITMILL_DEFINE_GROUP_SUM(bitmill_group_sum64, ulong)
BITMILL_DEFINE_GROUP_SUM(bitmill_group_sum_float, float)

#ifdef BITMILL_PTX
BITMILL_DEFINE_GROUP_SUM(bitmill_group_sum_in_memory, uint)

/* Where a team is whole warps, all its items get its sum. No group exceeds one team of 1024. */
BITMILL_INLINE uint bitmill_group_sum32(uint value, local uint *exchange) {
    return bitmill_group_size() % 32 == 0 ? bitmill_team_sum32(value, 1024, exchange)
                                          : bitmill_group_sum_in_memory(value, exchange);
}
#else
BITMILL_DEFINE_GROUP_SUM(bitmill_group_sum32, uint)
#endif

/* Votes: for how many of the group's items the condition holds, whether for any, and whether for
 * all. Every item gets the answer. */
BITMILL_INLINE uint bitmill_group_count(bool condition, local uint *exchange) {
    return bitmill_group_sum32(condition, exchange);
}

BITMILL_INLINE bool bitmill_group_any(bool condition, local uint *exchange) {
    return bitmill_group_count(condition, exchange) > 0;
}

BITMILL_INLINE bool bitmill_group_all(bool condition, local uint *exchange) {
    return !bitmill_group_any(!condition, exchange);
}

#endif
