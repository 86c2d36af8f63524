/* Reading vectors as the caller stored them, eight elements to a step. */
#ifndef SEARCH_VECTORS_LOAD_CL
#define SEARCH_VECTORS_LOAD_CL

#include "lib/base.cl"

/* A score must have the same bits everywhere, so no compiler may fuse a product with a sum. */
#pragma OPENCL FP_CONTRACT OFF

#define STEP_ELEMENTS 8

/* As bitmill_element numbers them. */
#define FLOAT32 1
#define FLOAT16 2
#define INT8 3

struct vectors {
    global const uchar *at;
    ulong pitch;
    global const float2 *scales; /* null unless they are to become unit vectors */
    uint element, dimensions;
};

#define VECTORS(name) INPUT(name), ulong name##_pitch, INPUT(name##_scales), uint name##_element
#define VECTORS_OF(name, length)                                                                   \
    ((struct vectors){.at = AT(const uchar, name),                                                 \
                      .pitch = name##_pitch,                                                       \
                      .scales = OPTIONAL(const float2, name##_scales),                             \
                      .element = name##_element,                                                   \
                      .dimensions = length})

struct vector {
    global const uchar *at;
    uint element, dimensions;

    /* Its elements are multiplied by x, a power of two, and then by y. They are worked out in fp64,
     * since OpenCL rounds neither a division nor a root of fp32 correctly. y is 0 for all zeros. */
    float2 scale;
};

INLINE struct vector vector_at(struct vectors vectors, uint row) {
    return (struct vector){.at = vectors.at + row * vectors.pitch,
                           .element = vectors.element,
                           .dimensions = vectors.dimensions,
                           .scale = vectors.scales ? vectors.scales[row] : (float2)1};
}

INLINE struct vector plain_floats(global const void *at, uint dimensions) {
    return (struct vector){.at = at, .element = FLOAT32, .dimensions = dimensions, .scale = 1};
}

INLINE uint step_count_of(uint dimensions) {
    return DIVIDE_UP(dimensions, STEP_ELEMENTS);
}

INLINE float load_element(struct vector vector, uint i) {
    if (i >= vector.dimensions)
        return 0;
    if (vector.element == FLOAT32)
        return ((global const float *)vector.at)[i];
    if (vector.element == FLOAT16)
        return vload_half(i, (global const half *)vector.at);
    return vector.element == INT8 ? (float)as_char(vector.at[i]) : (float)vector.at[i];
}

/* A whole step of fp32. */
INLINE float8 load_floats(global const uchar *at, uint step) {
    global const float4 *halves = (global const float4 *)at + 2 * step;
    if (GROUP > 1 && IS_ALIGNED(at, sizeof(float4)))
        return (float8)(halves[0], halves[1]);
    return vload8(step, (global const float *)at);
}

/* Past the last dimension there are zeros, which change no sum. */
INLINE float8 load_unscaled(struct vector vector, uint step) {
    if ((step + 1) * STEP_ELEMENTS > vector.dimensions) {
        float8 last = 0;
        UNROLL_BY(1)
        for (uint i = STEP_ELEMENTS; i-- > 0;)
            last = (float8)(load_element(vector, step * STEP_ELEMENTS + i), last.s0123, last.s456);
        return last;
    }
    if (vector.element == FLOAT32)
        return load_floats(vector.at, step);
    if (vector.element == FLOAT16)
        return vload_half8(step, (global const half *)vector.at);
    uchar8 bytes = vload8(step, vector.at);
    return vector.element == INT8 ? convert_float8(as_char8(bytes)) : convert_float8(bytes);
}

INLINE float8 scaled(struct vector vector, float8 elements) {
    return elements * vector.scale.x * vector.scale.y;
}

INLINE float8 load_step(struct vector vector, uint step) {
    return scaled(vector, load_unscaled(vector, step));
}

/* In the order that docs/operations.md lays down. */
INLINE float add_lanes(float8 sums) {
    float4 four = sums.lo + sums.hi;
    float2 two = four.lo + four.hi;
    return two.x + two.y;
}

#endif
