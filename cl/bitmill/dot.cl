/* Dot products of four bytes. Each function multiplies the bytes of `a` by those of `b`, pair by
 * pair, and adds the four products to `sum`. Sums wrap at 32 bits.
 *
 * Most GPUs do this in one instruction: NVIDIA's from compute capability 6.1, AMD's that have
 * v_dot4, and those with the extension cl_khr_integer_dot_product. */
#ifndef BITMILL_DOT_CL
#define BITMILL_DOT_CL

#include <bitmill/base.cl>

#if defined(BITMILL_DP4A) || (defined(BITMILL_PTX) && BITMILL_PTX >= 61)
#define BITMILL_NVIDIA_DOT
/* An older clang claims each built-in for all of AMD's GPUs. */
#elif defined(BITMILL_NATIVE_DOT) && defined(__AMDGCN__) && __clang_major__ >= 16
#if __has_builtin(__builtin_amdgcn_udot4)
#define BITMILL_AMD_DOT
#endif
#elif defined(BITMILL_NATIVE_DOT) && defined(cl_khr_integer_dot_product) &&                        \
    defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
#define BITMILL_KHRONOS_DOT
#endif

/* All bytes are unsigned. */
BITMILL_INLINE uint bitmill_dot4(uint a, uint b, uint sum) {
#if defined(BITMILL_NVIDIA_DOT)
    __asm__("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#elif defined(BITMILL_AMD_DOT)
    return __builtin_amdgcn_udot4(a, b, sum, false);
#elif defined(BITMILL_KHRONOS_DOT)
    return sum + dot_4x8packed_uu_uint(a, b);
#else
    uint4 x = convert_uint4(as_uchar4(a));
    uint4 y = convert_uint4(as_uchar4(b));
    return sum + x.s0 * y.s0 + x.s1 * y.s1 + x.s2 * y.s2 + x.s3 * y.s3;
#endif
}

/* All bytes are signed. */
BITMILL_INLINE int bitmill_dot4_signed(uint a, uint b, int sum) {
#if defined(BITMILL_NVIDIA_DOT)
    __asm__("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#elif defined(BITMILL_AMD_DOT)
#if __has_builtin(__builtin_amdgcn_sudot4) /* which replaces sdot4 from RDNA 3 on */
    return __builtin_amdgcn_sudot4(true, a, true, b, sum, false);
#else
    return __builtin_amdgcn_sdot4(a, b, sum, false);
#endif
#elif defined(BITMILL_KHRONOS_DOT)
    return (int)((uint)sum + dot_4x8packed_ss_int(a, b));
#else
    int4 x = convert_int4(as_char4(a));
    int4 y = convert_int4(as_char4(b));
    return (int)((uint)sum + x.s0 * y.s0 + x.s1 * y.s1 + x.s2 * y.s2 + x.s3 * y.s3);
#endif
}

/* The bytes of `a` are unsigned, and those of `b` are signed. */
BITMILL_INLINE int bitmill_dot4_mixed(uint a, uint b, int sum) {
#if defined(BITMILL_NVIDIA_DOT)
    __asm__("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#else
    /* Flipping its top bit adds 128 to a signed byte, and the second product takes that off. */
    return (int)(bitmill_dot4(a, b ^ 0x80808080u, sum) - bitmill_dot4(a, 0x80808080u, 0));
#endif
}

#endif
