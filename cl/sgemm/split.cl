/* What the tensor-core SGEMMs share.
 *
 * TF32 keeps 11 of a float's 24 bits. `split` stores each value as a high and a low TF32 part, and
 * a product is then low x high + high x low + high x high. Tensor cores truncate as they add, so
 * only a few terms are summed there before they move into an ordinary fp32 sum.
 *
 * A line is packed (see lib/packed.cl) as 8 high parts, their 8 low parts, and so on. A value that
 * two parts cannot hold sets `unfit`; the multiply then does nothing, and the fma kernel runs. */
#ifndef SGEMM_SPLIT_CL
#define SGEMM_SPLIT_CL

#include "lib/fragment.cl"
#include "lib/packed.cl"
#include "sgemm/problem.cl"

#define SPLIT_PROBLEM PACKED(a), PACKED(b), RESULT, INPUT(unfit)

INLINE float8 round_to_tf32(float8 values) {
    return as_float8((as_uint8(values) + 0x1000) & 0xFFFFE000);
}

/* Above, rounding could reach infinity; below, the low part would be denormal. */
INLINE bool all_fit(float8 values) {
    uint8 magnitudes = as_uint8(values) & 0x7FFFFFFF;
    return all(magnitudes == 0 ||
               (magnitudes >= as_uint(0x1p-102f) && magnitudes < as_uint(0x1p127f)));
}

/* An item takes eight terms of a line, and neighbours take what lies next to them in memory. */
KERNEL void split(FACTOR(from), uint k, PACKED(to), OUTPUT(unfit)) {
    struct factor from = FACTOR_OF(from, 0);
    struct packed to = PACKED_OF(to);
    uint run = from.term == 1 ? GROUP_LINES : group_count(to) * GROUP_LINES, octets = to.chunks / 4;
    uint item = get_global_id(0), octet = item / run % octets,
         line = item / run / octets * run + item % run;
    if (line >= group_count(to) * GROUP_LINES)
        return;
    global const float *first = from.at + line * from.line + 8 * octet * from.term;
    int terms = line < to.lines ? k - 8 * octet : 0;
    float loaded[8];
    if (from.term == 1 && terms >= 8 && IS_ALIGNED(first, 16)) {
        vstore8((float8)(((global const float4 *)first)[0], ((global const float4 *)first)[1]), 0,
                loaded);
    } else {
        UNROLL
        for (int i = 0; i < 8; i++)
            loaded[i] = i < terms ? first[i * from.term] : 0;
    }
    float8 values = vload8(0, loaded), high = round_to_tf32(values),
           low = round_to_tf32(values - high);
    if (!all_fit(values))
        *AT(uint, unfit) = 1;
    global float4 *chunks = (global float4 *)chunk_at(to, 0, line, 4 * octet);
    chunks[0] = high.lo;
    chunks[GROUP_LINES] = high.hi;
    chunks[2 * GROUP_LINES] = low.lo;
    chunks[3 * GROUP_LINES] = low.hi;
}

/* The epilogue: stores a warp's row of fragments, whose first column and row are `corner`. */
INLINE void store_fragments(const float *sums, uint fragments, uint2 corner, uint m, uint n,
                            global float *c, ulong ldc, float alpha, float beta) {
    uint left = corner.x + lane_column();
    bool is_inside = corner.x + FRAGMENT_COLUMNS * fragments <= n;
    bool in_pairs = is_inside && IS_ALIGNED(c, 8) && ldc % 2 == 0;
    UNROLL
    for (uint lower = 0; lower < 2; lower++) {
        uint row = corner.y + HALF_ROWS * lower + lane_row();
        global float *to = c + row * ldc + left;
        if (row < m && in_pairs) {
            UNROLL
            for (uint j = 0; j < fragments; j++) {
                const float *pair = sums + pair_in(j, lower);
                global float2 *both = (global float2 *)(to + FRAGMENT_COLUMNS * j);
                *both = BLEND((float2)(pair[0], pair[1]), *both);
            }
        } else if (row < m) {
            UNROLL
            for (uint nth = 0; nth < 2 * fragments; nth++) {
                uint i = nth_in_row(nth, lower);
                if (left + column_offset(i) < n)
                    to[column_offset(i)] = BLEND(sums[i], to[column_offset(i)]);
            }
        }
    }
}

#endif
