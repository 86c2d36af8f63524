/* The arithmetic of k-means that must give the same bits on every device: distances, and the sums
 * and means of rows.
 *
 * FLUSHES is defined for a device that flushes subnormal numbers to zero. The few operations that
 * this would change are then done on integers. */
#ifndef KMEANS_EXACT_CL
#define KMEANS_EXACT_CL

#include "search/vectors/key.cl"
#include "search/vectors/load.cl"

/* ---- Floats as integers ---- */

#define FRACTION_BITS 23
#define LEAST_EXPONENT (-149) /* of the smallest subnormal */

/* A float's magnitude is mantissa_of(x) * 2^(shift_of(x) + LEAST_EXPONENT). */
INLINE uint shift_of(float value) {
    return max((as_uint(value) & ~SIGN_BIT) >> FRACTION_BITS, 1u) - 1;
}

INLINE uint mantissa_of(float value) {
    return (as_uint(value) & ~SIGN_BIT) - (shift_of(value) << FRACTION_BITS);
}

/* The bits of the float nearest to magnitude * 2^exponent, with ties to even. */
INLINE uint round_to_float(ulong magnitude, int exponent) {
    int length = 64 - (int)clz(magnitude);
    int shift = max(exponent + length - (FRACTION_BITS + 1) - LEAST_EXPONENT, 0);
    int kept_bits = exponent + length - LEAST_EXPONENT - shift;
    if (magnitude == 0 || kept_bits < 0)
        return 0;
    ulong aligned = magnitude << (64 - length);
    uint kept = (uint)(aligned >> 1 >> (63 - kept_bits));
    ulong dropped = aligned << kept_bits;
    bool rounds_up = (dropped | (kept & 1)) > 1ul << 63;
    return ((uint)shift << FRACTION_BITS) + kept + rounds_up;
}

/* ---- Products and sums that keep subnormals ---- */

INLINE float exact_product(float a, float b) {
#ifdef FLUSHES
    if (fabs(a * b) < FLT_MIN) {
        uint bits = round_to_float((ulong)mantissa_of(a) * mantissa_of(b),
                                   (int)(shift_of(a) + shift_of(b)) + 2 * LEAST_EXPONENT);
        return as_float(bits | ((as_uint(a) ^ as_uint(b)) & SIGN_BIT));
    }
#endif
    return a * b;
}

/* Adding a subnormal to a number from this size on does not change it. */
#define ABSORBS_SUBNORMALS 0x1p-100f

/* Neither may be negative. */
INLINE float exact_sum(float a, float b) {
#ifdef FLUSHES
    if (a + b < 2 * ABSORBS_SUBNORMALS) {
        ulong sum = ((ulong)mantissa_of(a) << shift_of(a)) + ((ulong)mantissa_of(b) << shift_of(b));
        return as_float(round_to_float(sum, LEAST_EXPONENT));
    }
#endif
    return a + b;
}

#ifdef FLUSHES
/* Applies one of the two to each lane. Rotating the vectors keeps them in registers. */
static float8 exact_lanes(float8 a, float8 b, bool multiplies) {
    UNROLL_BY(1)
    for (uint lane = 0; lane < STEP_ELEMENTS; lane++) {
        a.s0 = multiplies ? exact_product(a.s0, b.s0) : exact_sum(a.s0, b.s0);
        a = a.s12345670;
        b = b.s12345670;
    }
    return a;
}
#endif

INLINE float8 exact_products(float8 a, float8 b) {
#ifdef FLUSHES
    if (any(fabs(a * b) < FLT_MIN))
        return exact_lanes(a, b, true);
#endif
    return a * b;
}

INLINE float8 exact_sums(float8 a, float8 b) {
#ifdef FLUSHES
    if (any(a + b < 2 * ABSORBS_SUBNORMALS))
        return exact_lanes(a, b, false);
#endif
    return a + b;
}

/* ---- Distances ---- */

INLINE float8 exactly_scaled(float8 elements, float2 scale) {
    return exact_products(exact_products(elements, scale.x), scale.y);
}

/* A flushed difference does no harm: its square is zero either way. */
INLINE float8 add_squared_differences(float8 sums, float8 a, float8 b) {
    return exact_sums(sums, exact_products(a - b, a - b));
}

/* The eight running sums of docs/operations.md's l2 score. `centre` is scaled already, and padded
 * to whole steps. */
INLINE float8 sum_squares(struct vector row, bool is_scaled, global const float8 *centre) {
    uint step = 0;
    float8 sums = 0;
#ifndef FLUSHES /* whose steps are too long to compile so many times */
    uint whole_steps = row.element == FLOAT32 ? row.dimensions / STEP_ELEMENTS : 0;
    UNROLL_BY(4)
    for (; step < whole_steps; step++) {
        float8 elements = load_floats(row.at, step);
        sums = add_squared_differences(
            sums, is_scaled ? exactly_scaled(elements, row.scale) : elements, centre[step]);
    }
#endif
    for (; step < step_count_of(row.dimensions); step++)
        sums = add_squared_differences(sums, exactly_scaled(load_unscaled(row, step), row.scale),
                                       centre[step]);
    return sums;
}

INLINE float add_squared_difference(float sum, float element, float2 scale, float centre) {
    float difference = exact_product(exact_product(element, scale.x), scale.y) - centre;
    return exact_sum(sum, exact_product(difference, difference));
}

/* One of those sums, for a GPU, where eight items read a row together. */
#define LOADS_IN_FLIGHT 16
INLINE float sum_lane_of_squares(struct vector row, global const float *centre, uint at) {
    float sum = 0;
#ifndef FLUSHES
    for (; row.element == FLOAT32 && at + (LOADS_IN_FLIGHT - 1) * STEP_ELEMENTS < row.dimensions;
         at += LOADS_IN_FLIGHT * STEP_ELEMENTS) {
        float2 pairs[LOADS_IN_FLIGHT];
        UNROLL
        for (uint i = 0; i < LOADS_IN_FLIGHT; i++)
            pairs[i] = (float2)(((global const float *)row.at + at)[i * STEP_ELEMENTS],
                                (centre + at)[i * STEP_ELEMENTS]);
        UNROLL
        for (uint i = 0; i < LOADS_IN_FLIGHT; i++)
            sum = add_squared_difference(sum, pairs[i].x, row.scale, pairs[i].y);
    }
    UNROLL_BY(4)
#endif
    for (; at < row.dimensions; at += STEP_ELEMENTS)
        sum = add_squared_difference(sum, load_element(row, at), row.scale, centre[at]);
    return sum;
}

INLINE float add_lanes_exactly(float8 sums) {
    sums = exact_sums(sums, sums.s45670123);
    sums = exact_sums(sums, sums.s23012301);
    return exact_sum(sums.s0, sums.s1);
}

/* ---- Exact sums of floats ----
 *
 * A sum is a two's complement integer of LIMBS words, in units of the smallest subnormal. That has
 * room for 2^32 elements of up to 2^55. Nothing is rounded, so terms can be added in any order, and
 * taken out again. The words of one sum lie `pitch` apart, the lowest first. */
#define LIMBS 8

/* Adds atomically. Each carry is added by the item that caused it, so no order matters. */
INLINE void add_to_sum(global uint *sum, uint pitch, float term, bool subtracts) {
    long rest = (long)mantissa_of(term) << shift_of(term) % 32;
    rest = (as_int(term) < 0) != subtracts ? -rest : rest;
    for (uint limb = shift_of(term) / 32; limb < LIMBS && rest != 0; limb++) {
        uint old = atomic_add(sum + limb * pitch, (uint)rest);
        rest = (rest >> 32) + (old + (uint)rest < old);
    }
}

/* The same for eight neighbouring sums that an item has to itself, without a branch. */
INLINE void add_to_sums(global uint *sums, uint pitch, float8 terms, bool subtracts) {
    uint8 magnitudes = as_uint8(terms) & ~SIGN_BIT;
    uint8 shifts = max(magnitudes >> FRACTION_BITS, (uint8)1) - 1;
    uint8 mantissas = magnitudes - (shifts << FRACTION_BITS);
    uint8 low = mantissas << shifts % 32, high = mantissas >> 1 >> (31 - shifts % 32);
    uint8 negates = as_uint8(as_int8(terms) >> 31) ^ (subtracts ? ~0u : 0);
    uint8 carries = negates & 1;
    UNROLL
    for (uint limb = 0; limb < LIMBS; limb++) {
        global uint8 *at = (global uint8 *)(sums + limb * pitch);
        uint8 words =
            (low & as_uint8(shifts / 32 == limb)) | (high & as_uint8(shifts / 32 == limb - 1));
        words ^= negates;
        uint8 old = *at, total = old + words + carries;
        carries = ((old & words) | ((old | words) & ~total)) >> 31;
        *at = total;
    }
}

/* The float nearest to the sum divided by `count`. */
INLINE float mean_of_sum(global const uint *sum, uint pitch, uint count) {
    bool is_negative = (int)sum[(LIMBS - 1) * pitch] < 0;

    /* The magnitude's highest word that is not zero, the two below it, and whether more follows. */
    uint4 recent = 0, top = 0;
    uint carry = is_negative;
    int top_limb = 0;
    for (int limb = 0; limb < LIMBS; limb++) {
        uint word = (is_negative ? ~sum[limb * pitch] : sum[limb * pitch]) + carry;
        carry &= word == 0;
        recent = (uint4)(word, recent.xy, recent.z | recent.w);
        if (word != 0) {
            top = recent;
            top_limb = limb;
        }
    }
    if (top.x == 0)
        return 0;

    /* The quotient has at least 32 bits, so its last can stand for all that was left out. */
    uint zeros = clz(top.x);
    ulong low = (ulong)top.z << zeros;
    ulong dividend = upsample(top.x, top.y) << zeros | low >> 32;
    ulong quotient = dividend / count;
    bool is_inexact = quotient * count != dividend || (uint)low != 0 || top.w != 0;
    int exponent = 32 * (top_limb - 1) - (int)zeros + LEAST_EXPONENT;
    uint bits = round_to_float(quotient | is_inexact, exponent);
    return as_float(is_negative && bits != 0 ? bits | SIGN_BIT : bits);
}

#endif
