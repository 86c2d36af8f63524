/* What every kernel file starts from.
 *
 * The build defines the variant's geometry (GROUP and the rest), and at most one of:
 *   PTX         the compute capability, as 90, where inline PTX is allowed
 *   NATIVE_CPU  where the CPU compiler's own built-ins are allowed */
#ifndef LIB_BASE_CL
#define LIB_BASE_CL

/* PoCL prints its count of warnings to the user's terminal, and these two are no news: wide vectors
 * that cross an inlined call, and a loop that was not unrolled. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wpsabi"
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#define INLINE static inline __attribute__((always_inline))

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

#ifdef PTX
#define ASM __asm__
#define LOCAL_ADDRESS(pointer) ((uint)(size_t)(pointer))
#endif
#if defined(NATIVE_CPU) && defined(__AVX2__)
#define AVX2
#endif

/* Asks a CPU for a cache line that will be needed soon. The address need not be valid. */
INLINE void prefetch_line(global const void *address) {
#ifdef AVX2
    __builtin_prefetch((const void *)(size_t)address);
#endif
}

#endif
