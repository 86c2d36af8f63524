/* What bitmill's public OpenCL C headers share. docs/kernels.md in the manual describes them.
 *
 * A helper gives the same result in all its forms. These macros choose among the forms, and with
 * none of them the headers are plain OpenCL C 1.2. bitmill_build_program and `bitmill run` define
 * those that suit the device:
 *   BITMILL_PTX         NVIDIA's compute capability, such as 90, where inline PTX is allowed
 *   BITMILL_NATIVE_DOT  allows other vendors' byte dot products, if the compiler has them
 *   BITMILL_DP4A        allows NVIDIA's byte dot product in a build that has no other PTX
 *
 * A build for one-dimensional groups of one size may also state that size as BITMILL_GROUP_SIZE. */
#ifndef BITMILL_BASE_CL
#define BITMILL_BASE_CL

#define BITMILL_INLINE static inline __attribute__((always_inline))

/* The number of work-items in the group. */
BITMILL_INLINE uint bitmill_group_size(void) {
#ifdef BITMILL_GROUP_SIZE
    return BITMILL_GROUP_SIZE;
#else
    return (uint)(get_local_size(0) * get_local_size(1) * get_local_size(2));
#endif
}

/* This work-item's number in its group. Dimension 0 counts fastest, as it does within a warp. */
BITMILL_INLINE uint bitmill_group_item(void) {
#ifdef BITMILL_GROUP_SIZE
    return (uint)get_local_id(0);
#else
    return (uint)((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) +
                  get_local_id(0));
#endif
}

/* A barrier for local memory. A group that is known to have one item needs none. */
BITMILL_INLINE void bitmill_group_barrier(void) {
#if !defined(BITMILL_GROUP_SIZE) || BITMILL_GROUP_SIZE > 1
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

#endif
