/* What the two packing kernels for CPUs share. */
#ifndef IGEMM_CPU_SPAN_CL
#define IGEMM_CPU_SPAN_CL

#include "igemm/piece.cl"
#include "lib/shuffle.cl"

#define RUN_BYTES 32
#define SPAN_RUNS 4
#define SPAN_TERMS (SPAN_RUNS * RUN_BYTES)

/* An item's share of a piece. */
struct share {
    struct packed to;
    uint top, lines; /* padding included */
    uint first_span, end_span;
    uint first_run, runs; /* of the piece */
    uint bits, shift;
    ulong4 bias, forbidden; /* in every byte */
    ulong4 padding;         /* bytes whose code is zero */
    bool is_alone;          /* no other item has these lines */
    global uint *fault;
};

/* How many of `all` there are from `first` on, but at most `most`. */
INLINE uint count_from(uint first, uint all, uint most) {
    return first < all ? min(all - first, most) : 0;
}

#define SPANS_PER_WAY DIVIDE_UP(runs, (SPAN_RUNS * ways))
#define SHARE(first_line, most_lines, way)                                                         \
    ((struct share){                                                                               \
        .to = PACKED_OF(to),                                                                       \
        .top = (first_line),                                                                       \
        .lines = count_from(first_line, group_count(PACKED_OF(to)) * GROUP_LINES, most_lines),     \
        .first_span = (way)*SPANS_PER_WAY,                                                         \
        .end_span = min(((way) + 1) * SPANS_PER_WAY, DIVIDE_UP(runs, SPAN_RUNS)),                  \
        .first_run = first_run,                                                                    \
        .runs = runs,                                                                              \
        .bits = bits,                                                                              \
        .shift = shift,                                                                            \
        .bias = EVERY_BYTE(bias),                                                                  \
        .forbidden = ~EVERY_BYTE(allowed),                                                         \
        .padding = EVERY_BYTE(-bias),                                                              \
        .is_alone = ways == 1,                                                                     \
        .fault = AT(uint, fault)})

/* Where a span of a line group goes: `cores` that lie `pitch` apart. They are its chunks of bytes,
 * or its chunk in each plane. Pitches are in chunks. */
struct target {
    global uint4 *at;
    uint cores;
    size_t pitch, group_pitch;
};

INLINE struct target target_of(const struct share *own, uint span, uint line) {
    struct packed to = own->to;
    bool as_bytes = own->bits == 8;
    uint chunk = (own->first_run / SPAN_RUNS + span) * (as_bytes ? BLOCK_CHUNKS : 1);
    uint runs = count_from(span * SPAN_RUNS, own->runs, SPAN_RUNS);
    return (struct target){.at = chunk_at(to, 0, line, chunk),
                           .cores = as_bytes ? 2 * runs : own->bits,
                           .pitch = (as_bytes ? 1 : (size_t)to.groups * to.chunks) * GROUP_LINES,
                           .group_pitch = block_width(to, chunk / BLOCK_CHUNKS) * GROUP_LINES};
}

INLINE void prefetch_core(global const uint4 *core) {
    prefetch_line(core);
    prefetch_line(core + GROUP_LINES / 2);
}

/* `sum` is of codes that are not yet shifted. */
INLINE void hand_in(const struct share *own, uint line, uint sum, bool is_bad) {
    if (own->is_alone)
        own->to.sums[line] += sum >> own->shift;
    else
        atomic_add(own->to.sums + line, sum >> own->shift);
    if (is_bad)
        atomic_min(own->fault, line);
}

INLINE ulong4 load_run(global const uchar *from) {
    return (ulong4)(as_ulong2(vload16(0, from)), as_ulong2(vload16(1, from)));
}

/* The first `count` bytes, and then those of `padding`. It reads the whole run if that lies before
 * the `end` of the source, which is faster. */
INLINE ulong4 load_ragged_run(global const uchar *from, uint count, ulong4 padding,
                              global const uchar *end) {
    if (count > 0 && from + RUN_BYTES <= end) {
        const uchar16 places = (uchar16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
        ulong4 wanted = (ulong4)(as_ulong2(places < (uchar16)count),
                                 as_ulong2(places + (uchar16)16 < (uchar16)count));
        return bitselect(padding, load_run(from), wanted);
    }
    ulong4 run = padding;
    UNROLL_BY(1)
    for (uint i = 0; i < count; i++)
        ((uchar *)&run)[i] = from[i];
    return run;
}

#endif
