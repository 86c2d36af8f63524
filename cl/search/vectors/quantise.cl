/* Rounds a vector's difference from a centre to a byte for each dimension, and measures the error.
 * Search and k-means make their codes with it. */
#ifndef SEARCH_VECTORS_QUANTISE_CL
#define SEARCH_VECTORS_QUANTISE_CL

#include "lib/packed.cl"
#include "search/vectors/key.cl"
#include "search/vectors/load.cl"

/* What a sum of 16,384 squares can lose to underflow is at most the square of this. */
#define NORM_FLOOR 0x1p-56f

/* The product of two scales is then never subnormal. */
#define SCALE_FLOOR 0x1p-63f

#define ROW_LEVELS 127

/* Without VNNI, a CPU's scan adds pairs of products in 16 bits: see multiply_small_bytes, in
 * lib/bytes.cl. This source and that scan are built with the same options. */
#if defined(AVX512_VNNI) || defined(AVX_VNNI)
#define CPU_QUERY_LEVELS 127
#else
#define CPU_QUERY_LEVELS 64
#endif

/* lib/strip_dot.cl then adds 16 products in 16 bits, so their terms' magnitudes may add up to 258.
 * Rounding can add a half to each. */
#define RUN_STEPS 4
#define RUN_LEVELS (258 - 16 / 2)

/* A device that flushes subnormals would lose the direction of a vector that has nothing else. Such
 * a one is scaled by 2^64 first, which can be done from its bits. */
INLINE float8 load_faithfully(struct vector vector, uint step) {
    float8 elements = load_unscaled(vector, step);
    if (vector.scale.x <= 1)
        return scaled(vector, elements);
    uint8 magnitudes = as_uint8(elements) & ~SIGN_BIT;
    float8 rebuilt = convert_float8(magnitudes) * 0x1p-85f;
    rebuilt = as_float8(as_uint8(rebuilt) | (as_uint8(elements) & SIGN_BIT));
    int8 is_subnormal = magnitudes < as_uint(FLT_MIN);
    return select(elements * vector.scale.x, rebuilt, is_subnormal) * vector.scale.y;
}

/* A vector less `weight` times the centre, where that is 1 or 0. */
struct residual {
    struct vector vector, centre;
    float weight;
    uint first_step, step_stride; /* this item's part of it */
};

INLINE float8 residual_step(struct residual residual, uint step) {
    return load_faithfully(residual.vector, step) -
           residual.weight * load_unscaled(residual.centre, step);
}

/* The squared norm (x) and the greatest magnitude (y). */
INLINE float2 measure(struct residual residual) {
    float8 squares = 0, greatest = 0;
    for (uint step = residual.first_step; step < step_count_of(residual.vector.dimensions);
         step += residual.step_stride) {
        float8 values = residual_step(residual, step);
        squares += values * values;
        greatest = max(greatest, fabs(values));
    }
    return (float2)(add_lanes(squares), greatest_of(greatest));
}

/* The greatest of those sums of magnitudes, among this item's part of the runs. */
INLINE float heaviest_run(struct residual residual) {
    float heaviest = 0;
#if CPU_QUERY_LEVELS < ROW_LEVELS && !defined(NEON)
    uint steps = step_count_of(residual.vector.dimensions);
    for (uint run = residual.first_step; run * RUN_STEPS < steps; run += residual.step_stride) {
        float8 sums = 0;
        for (uint step = run * RUN_STEPS; step < min((run + 1) * RUN_STEPS, steps); step++)
            sums += fabs(residual_step(residual, step));
        float4 places = sums.lo + sums.hi;
        heaviest = max(heaviest, max(places.x + places.y, places.z + places.w));
    }
#endif
    return heaviest;
}

/* Adding this rounds a small float to a whole number, which takes PoCL's rint far longer. */
#define ROUNDER 0x1.8p23f

/* Writes the nearest multiples of `scale` to a line, as signed bytes. Returns the squared norm
 * of what that leaves out, and gives the sum of the multiples. */
INLINE float quantise(struct residual residual, float scale, float levels, struct packed to,
                      uint line, int *sum) {
    float inverse = 1 / scale;
    float8 squares = 0, total = 0;
    uint steps = step_count_of(residual.vector.dimensions);
    for (uint step = residual.first_step; step < 2 * to.chunks; step += residual.step_stride) {
        float8 values = step < steps ? residual_step(residual, step) : 0;
        float8 clipped = min(max(values * inverse, (float8)-levels), (float8)levels);
        float8 multiples = (clipped + ROUNDER) - ROUNDER;
        float8 errors = values - multiples * scale;
        squares += errors * errors;
        total += multiples;
        ((global char8 *)chunk_at(to, 0, line, step / 2))[step % 2] =
            convert_char8(convert_int8(multiples));
    }
    *sum = (int)add_lanes(total);
    return add_lanes(squares);
}

#endif
