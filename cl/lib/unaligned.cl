/* Loads and stores at any address. They cost a CPU nothing extra, while a GPU goes byte by byte. */
#ifndef LIB_UNALIGNED_CL
#define LIB_UNALIGNED_CL

#include "lib/base.cl"

#define DEFINE_UNALIGNED(bytes, type)                                                              \
    struct __attribute__((packed)) unaligned_##bytes {                                             \
        type value;                                                                                \
    };                                                                                             \
    INLINE type load_##bytes##_bytes(global const void *from) {                                    \
        return ((global const struct unaligned_##bytes *)from)->value;                             \
    }                                                                                              \
    INLINE void store_##bytes##_bytes(global void *to, type value) {                               \
        ((global struct unaligned_##bytes *)to)->value = value;                                    \
    }

DEFINE_UNALIGNED(4, uint)
DEFINE_UNALIGNED(8, uint2)
DEFINE_UNALIGNED(16, uint4)
DEFINE_UNALIGNED(32, uint8)

/* prefetch_line for a loop that walks along several rows at once. If those are a power of two
 * apart, they fill one set of the cache. So it asks for a line nearby, which is in another set. */
INLINE void prefetch_later_row(global const void *address) {
    prefetch_line((global const uchar *)address + ((size_t)address & 128 ? -128 : 128));
}

/* For a short loop, such as one over a ragged end, which a CPU's compiler would only slow down by
 * preparing it for vectors. */
#if GROUP == 1 && defined(__clang__)
#define KEEP_SCALAR PRAGMA(clang loop vectorize(disable) interleave(disable) unroll(disable))
#else
#define KEEP_SCALAR
#endif

#endif
