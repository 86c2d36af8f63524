/* The bits that popcount counts: those of its input, or of a bitwise operation on two inputs. */
#ifndef POPCOUNT_SOURCE_CL
#define POPCOUNT_SOURCE_CL

#include "lib/bytes.cl"
#include "lib/stream.cl"
#include "lib/unaligned.cl"

/* Each operation is the XOR of some of a & b, a and b. A mask of all ones keeps that term. */
struct source {
    global const uchar *a, *b;
    uint both_mask, a_mask, b_mask;
};

#define SOURCE INPUT(a), INPUT(b), uint both_mask, uint a_mask, uint b_mask
#define THE_SOURCE                                                                                 \
    ((struct source){AT(const uchar, a), OPTIONAL(const uchar, b), both_mask, a_mask, b_mask})

/* The kernels for rows are built for one input or for two. Those for columns take either. */
#if defined(PAIRS)
#define IS_PAIR(source) true
#elif defined(COLUMNS)
#define IS_PAIR(source) ((source).b != 0)
#else
#define IS_PAIR(source) false
#endif

/* For uint and its vectors. */
#define COMBINE(source, x, y)                                                                      \
    (((x) & (((y) & (source).both_mask) ^ (source).a_mask)) ^ ((y) & (source).b_mask))

/* The source's bits, where `load` reads them from a pointer, `at` bytes in. */
#define LOAD(source, load, at)                                                                     \
    (IS_PAIR(source) ? COMBINE(source, load((source).a + (at)), load((source).b + (at)))           \
                     : load((source).a + (at)))

INLINE struct source source_at(struct source source, ulong a_bytes, ulong b_bytes) {
    source.a += a_bytes;
    if (IS_PAIR(source))
        source.b += b_bytes;
    return source;
}

INLINE bool source_is_aligned(struct source source, uint bytes) {
    return IS_ALIGNED((size_t)source.a | (IS_PAIR(source) ? (size_t)source.b : 0), bytes);
}

INLINE uint load_byte(global const uchar *from) {
    return *from;
}

#endif
