/* Dot products of words and chunks, for GPUs without tensor cores.
 *
 * A word holds 32 bits, or four unsigned bytes where BYTES is defined. With SIGNED_BYTES as well,
 * the bytes are signed, and so is the product. Sums wrap at 32 bits.
 *
 * Most GPUs multiply four pairs of bytes and add them to a sum in one instruction. A variant with
 * `dot_products` is built with NATIVE_DOT, which allows it, and with DP4A on NVIDIA's cards from
 * compute capability 6.1. PORTABLE overrules both. */
#ifndef LIB_DOT_CL
#define LIB_DOT_CL

#include "lib/base.cl"

#if defined(PORTABLE)
#elif defined(DP4A) || PTX >= 61
#define NVIDIA_DOT
/* An older clang claims each built-in for all of AMD's GPUs. */
#elif defined(NATIVE_DOT) && defined(__AMDGCN__) && __clang_major__ >= 16
#if __has_builtin(__builtin_amdgcn_udot4)
#define AMD_DOT
#endif
#elif defined(NATIVE_DOT) && defined(cl_khr_integer_dot_product) &&                                \
    defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
#define KHRONOS_DOT
#endif

INLINE uint add_unsigned_dot4(uint sum, uint a, uint b) {
#if defined(NVIDIA_DOT)
    __asm__("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#elif defined(AMD_DOT)
    return __builtin_amdgcn_udot4(a, b, sum, false);
#elif defined(KHRONOS_DOT)
    return sum + dot_4x8packed_uu_uint(a, b);
#else
    uint4 x = convert_uint4(as_uchar4(a));
    uint4 y = convert_uint4(as_uchar4(b));
    return sum + x.s0 * y.s0 + x.s1 * y.s1 + x.s2 * y.s2 + x.s3 * y.s3;
#endif
}

INLINE uint add_signed_dot4(uint sum, uint a, uint b) {
#if defined(NVIDIA_DOT)
    __asm__("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#elif defined(AMD_DOT)
#if __has_builtin(__builtin_amdgcn_sudot4) /* which replaces sdot4 from RDNA 3 on */
    return __builtin_amdgcn_sudot4(true, a, true, b, sum, false);
#else
    return __builtin_amdgcn_sdot4(a, b, sum, false);
#endif
#elif defined(KHRONOS_DOT)
    return sum + dot_4x8packed_ss_int(a, b);
#else
    int4 x = convert_int4(as_char4(a));
    int4 y = convert_int4(as_char4(b));
    return sum + x.s0 * y.s0 + x.s1 * y.s1 + x.s2 * y.s2 + x.s3 * y.s3;
#endif
}

INLINE uint add_word_dot(uint sum, uint a, uint b) {
#if defined(SIGNED_BYTES)
    return add_signed_dot4(sum, a, b);
#elif defined(BYTES)
    return add_unsigned_dot4(sum, a, b);
#else
    return sum + popcount(a & b);
#endif
}

#if defined(NVIDIA_DOT) && !defined(BYTES)
/* NVIDIA's cards count bits at a quarter of the rate of their logic, which takes three inputs. So
 * a carry-save adder first turns three words into two: the ones and the twos of their sum. */
INLINE uint add_dot(uint sum, uint4 a, uint4 b) {
    uint4 common = a & b;
    uint ones, twos;
    __asm__("lop3.b32 %0, %1, %2, %3, 0x96;" /* the truth table of odd parity */
            : "=r"(ones)
            : "r"(common.x), "r"(common.y), "r"(common.z));
    __asm__("lop3.b32 %0, %1, %2, %3, 0xE8;" /* and that of the majority */
            : "=r"(twos)
            : "r"(common.x), "r"(common.y), "r"(common.z));
    return sum + popcount(ones) + 2 * popcount(twos) + popcount(common.w);
}
#else
INLINE uint add_dot(uint sum, uint4 a, uint4 b) {
    sum = add_word_dot(sum, a.x, b.x);
    sum = add_word_dot(sum, a.y, b.y);
    sum = add_word_dot(sum, a.z, b.z);
    return add_word_dot(sum, a.w, b.w);
}
#endif

INLINE uint dot_chunks(uint4 a, uint4 b) {
    return add_dot(0, a, b);
}

#endif
