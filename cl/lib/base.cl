/* What every kernel file starts from.
 *
 * The build defines the variant's geometry (GROUP and the rest), and at most one of:
 *   BITMILL_PTX  the compute capability, as 90, where inline PTX is allowed; PTX is short for it
 *   NATIVE_CPU   where a CPU's own instructions are allowed; then also the HOST_ macros of
 *                host/runtime/cpu_features.h, if the device is known to be the host's CPU */
#ifndef LIB_BASE_CL
#define LIB_BASE_CL

#include <bitmill/base.cl>

/* PoCL prints its count of warnings to the user's terminal, and these two are no news: wide vectors
 * that cross an inlined call, and a loop that was not unrolled. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wpsabi"
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

/* For Intel's Data Center GPU Max, its only GPU without images, the compiler gives a thread 32
 * items even if their registers then spill. */
#if defined(cl_intel_required_subgroup_size) && !defined(__IMAGE_SUPPORT__) && GROUP >= 16
#define THREAD_WIDTH __attribute__((intel_reqd_sub_group_size(16)))
#else
#define THREAD_WIDTH
#endif

/* Debian 12's PoCL for arm64 compiles kernels for no CPU, and so defines no __ARM_NEON. LLVM would
 * not inline its built-in functions, such as min and vload8, which were compiled with these
 * features. */
#if defined(NATIVE_CPU) && defined(__aarch64__) && !defined(__ARM_NEON) && __clang_major__ == 15
#define KERNEL_TARGET __attribute__((target("neon,outline-atomics,v8a")))
#else
#define KERNEL_TARGET
#endif

#define KERNEL kernel KERNEL_TARGET THREAD_WIDTH __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#define INLINE BITMILL_INLINE

#define PRAGMA(text) _Pragma(#text)
#define UNROLL PRAGMA(unroll)
#define UNROLL_BY(count) PRAGMA(unroll count)

#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)

#define DIVIDE_UP(value, unit) (((value) + (unit)-1) / (unit))

/* An operand arrives as a buffer and a byte offset. AT turns the pair into a pointer. Some
 * drivers crash on a null buffer, so an operand that is left out has a placeholder, and the offset
 * ABSENT: ask IS_GIVEN, or take its pointer from OPTIONAL, which is then null. */
#define ABSENT (1ul << 63)
#define INPUT(name) global const uchar *name##_buffer, ulong name##_offset
#define OUTPUT(name) global uchar *name##_buffer, ulong name##_offset
#define AT(type, name) ((global type *)(name##_buffer + name##_offset))
#define IS_GIVEN(name) (name##_offset != ABSENT)
#define OPTIONAL(type, name) (IS_GIVEN(name) ? AT(type, name) : (global type *)0)

#define IS_ALIGNED(pointer, bytes) ((size_t)(pointer) % (bytes) == 0)

#ifdef BITMILL_PTX
#define PTX BITMILL_PTX
#define ASM __asm__
#define LOCAL_ADDRESS(pointer) ((uint)(size_t)(pointer))
#endif

/* A CPU's instructions, by what the compiler targets and by what the host has found. */
#ifdef NATIVE_CPU
#define INTRINSIC(name) __asm__("llvm." name)
/* Intel's runtime parses for SPIR, which has no assembly. In groups of several items, any assembly
 * crashes PoCL 5 and 6. */
#if !defined(__SPIR__) && GROUP == 1
#define CPU_ASM
#endif
#if defined(__AVX2__) || (defined(__SPIR__) && defined(HOST_AVX2))
#define AVX2
#endif
#if defined(__AVX512BW__) && defined(__AVX512VL__)
#define AVX512
#endif
#if defined(AVX512) && defined(CPU_ASM) && defined(HOST_VNNI)
#define AVX512_VNNI
#endif
#if defined(AVX2) && defined(CPU_ASM) && defined(HOST_AVX_VNNI) && __clang_major__ >= 12
#define AVX_VNNI
#endif
#if defined(AVX512) && defined(CPU_ASM) && defined(HOST_VPOPCNTDQ)
#define AVX512_POPCOUNT
#endif
/* The intrinsic's operands were words in older versions of LLVM, and a mismatch is fatal. */
#if defined(__SPIR__) && defined(HOST_VNNI) && __clang_major__ >= 23
#define AVX512_VNNI
#endif
#if defined(__SPIR__) && defined(HOST_VPOPCNTDQ)
#define AVX512_POPCOUNT
#endif
#ifdef __aarch64__
#define NEON
#endif
#if defined(NEON) && defined(CPU_ASM) && defined(HOST_DOTPROD)
#define NEON_DOT
#endif
#endif

/* Asks a CPU for a cache line that will be needed soon. The address need not be valid. */
INLINE void prefetch_line(global const void *address) {
#if defined(AVX2) || defined(NEON)
    __builtin_prefetch((const void *)(size_t)address);
#endif
}

#endif
