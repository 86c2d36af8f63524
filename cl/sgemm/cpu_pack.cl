/* Copies A into panels of ITEM_M lines and B into panels of ITEM_N, for sgemm/cpu.cl. Each is
 * stored as [term][line] and padded with zeros. Either source is read in the order in which it is
 * stored.
 *
 * Every `width` and `count` here is a constant, even, and at most ITEM_N. Loops run to that bound,
 * since a compiler unrolls them before it inlines them. */
#ifndef SGEMM_CPU_PACK_CL
#define SGEMM_CPU_PACK_CL

#include "sgemm/problem.cl"

#define PANELS_PER_GROUP 16
#define CACHE_LINE_FLOATS 16

INLINE void prefetch_floats(global const float *first, uint count) {
    UNROLL
    for (uint at = 0; at < ITEM_N; at += CACHE_LINE_FLOATS)
        if (at < count)
            prefetch_line(first + at);
}

/* Stores the first `count` floats, or all eight if it is more. */
INLINE void store_some(float8 values, uint count, global float *to) {
    if (count >= 8) {
        vstore8(values, 0, to);
        return;
    }
    if (count & 4)
        vstore4(values.lo, 0, to);
    if (count & 2)
        vstore2(count & 4 ? values.s45 : values.s01, 0, to + (count & 4));
}

INLINE void copy_floats(global float *to, global const float *from, uint count) {
    UNROLL
    for (uint at = 0; at < ITEM_N; at += 8)
        if (at + 8 <= count)
            vstore8(vload8(0, from + at), 0, to + at);
    if (count & 4)
        vstore4(vload4(0, from + count / 8 * 8), 0, to + count / 8 * 8);
    if (count & 2)
        vstore2(vload2(0, from + count - 2), 0, to + count - 2);
}

/* For a source whose lines lie side by side. */
INLINE void copy_panels(global float *restrict to, struct factor from, ulong k, uint width,
                        uint panels) {
    for (ulong term = 0; term < k; term++) {
        for (uint panel = 0; panel < panels; panel++) {
            global const float *piece = from.at + term * from.term + panel * width;
            prefetch_floats(piece + 4 * from.term, width);
            copy_floats(to + (panel * k + term) * width, piece, width);
        }
    }
}

/* Within each half, as x86 does it in one instruction: a0 b0 a1 b1, and a2 b2 a3 b3. */
INLINE float8 interleave_low(float8 a, float8 b) {
    return (float16)(a, b).s08194c5d;
}

INLINE float8 interleave_high(float8 a, float8 b) {
    return (float16)(a, b).s2a3b6e7f;
}

/* Turns four terms of eight lines, of which only the first `count` are read and stored. Vector i
 * starts with line i in its low half and line i + 4 in its high one, and ends with term i. */
INLINE void turn_block(global float *to, uint width, global const float *from, ulong line_stride,
                       uint count) {
    float8 lines[4];
    UNROLL
    for (uint i = 0; i < 4; i++) {
        lines[i].lo = i < count ? vload4(0, from + i * line_stride) : 0;
        lines[i].hi = i + 4 < count ? vload4(0, from + (i + 4) * line_stride) : 0;
    }
    float8 even_low = interleave_low(lines[0], lines[2]);
    float8 odd_low = interleave_low(lines[1], lines[3]);
    float8 even_high = interleave_high(lines[0], lines[2]);
    float8 odd_high = interleave_high(lines[1], lines[3]);
    store_some(interleave_low(even_low, odd_low), count, to);
    store_some(interleave_high(even_low, odd_low), count, to + width);
    store_some(interleave_low(even_high, odd_high), count, to + 2 * width);
    store_some(interleave_high(even_high, odd_high), count, to + 3 * width);
}

/* For a source whose terms lie side by side; `k` is a multiple of a cache line. Lines that are a
 * power of two apart share a set of the cache, so each cache line is used up at once. */
INLINE void turn_panel(global float *restrict to, struct factor from, ulong k, uint width) {
    for (ulong first = 0; first < k; first += CACHE_LINE_FLOATS) {
        UNROLL
        for (uint line = 0; line < ITEM_N; line += 8) {
            if (line >= width)
                continue;
            UNROLL_BY(1)
            for (ulong term = first; term < first + CACHE_LINE_FLOATS; term += 4)
                turn_block(to + term * width + line, width, from.at + line * from.line + term,
                           from.line, width - line);
        }
    }
}

/* For the edges: the terms from `first_term` on, of a panel that has only so many lines. */
INLINE void gather_panel(global float *restrict to, struct factor from, ulong first_term, ulong k,
                         uint width, uint lines) {
    for (ulong term = first_term; term < k; term++) {
        UNROLL_BY(2)
        for (uint line = 0; line < width; line++)
            to[term * width + line] = line < lines ? term_of(from, line, term) : 0;
    }
}

INLINE void pack_panels(global float *restrict to, struct factor from, ulong lines, ulong k,
                        uint width, ulong first_panel) {
    ulong first_line = first_panel * width;
    uint count = min(lines - first_line, (ulong)PANELS_PER_GROUP * width);
    from.at += first_line * from.line;
    to += first_line * k;
    uint copied = from.line == 1 ? count / width : 0;
    if (copied > 0)
        copy_panels(to, from, k, width, copied);
    for (uint line = copied * width; line < count; line += width) {
        struct factor panel = {from.at + line * from.line, from.line, from.term};
        bool turns = from.term == 1 && line + width <= count;
        ulong turned = turns ? k - k % CACHE_LINE_FLOATS : 0;
        turn_panel(to + line * k, panel, turned, width);
        gather_panel(to + line * k, panel, turned, k, width, count - line);
    }
}

/* Each batch's packed form is all of B's panels, which keeps them aligned, then all of A's. */
INLINE ulong packed_floats(ulong lines, ulong k, uint width) {
    return DIVIDE_UP(DIVIDE_UP(lines, width) * width * k, 16) * 16;
}

KERNEL void pack(SHAPE, FACTOR(a), FACTOR(b), OUTPUT(packed)) {
    ulong a_groups = DIVIDE_UP(m, PANELS_PER_GROUP * ITEM_M);
    ulong b_groups = DIVIDE_UP(n, PANELS_PER_GROUP * ITEM_N);
    ulong b_floats = packed_floats(n, k, ITEM_N);
    /* Neighbouring groups run on one core, so A's and B's are spread evenly among each other. */
    ulong groups = a_groups + b_groups, batch = get_group_id(0) / groups;
    ulong group = get_group_id(0) % groups, b_before = group * b_groups / groups;
    global float *to = AT(float, packed) + batch * (b_floats + packed_floats(m, k, ITEM_M));
    if ((group + 1) * b_groups / groups > b_before)
        pack_panels(to, FACTOR_OF(b, batch), n, k, ITEM_N, b_before * PANELS_PER_GROUP);
    else
        pack_panels(to + b_floats, FACTOR_OF(a, batch), m, k, ITEM_M,
                    (group - b_before) * PANELS_PER_GROUP);
}

#endif
