/* Looks through vectors that only the device has: it finds the first that holds a value without a
 * score, and works out the scales for cosine. An item owns one vector, and a launch may start part
 * of the way through them, at `first`.
 *
 * A scale has the same bits as scale_of gives on the host, in host/ops/index/vectors.c. The sums
 * run in the same order, and in fp64 OpenCL rounds a root and a division correctly. The host
 * asks for scales only on devices that have fp64. */
#include "search/vectors/load.cl"

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

INLINE float2 scale_of(struct vector vector) {
    double8 squares = 0;
    for (uint step = 0; step < step_count_of(vector.dimensions); step++) {
        double8 values = convert_double8(load_unscaled(vector, step));
        squares += values * values;
    }
    double4 four = squares.lo + squares.hi;
    double2 two = four.lo + four.hi;
    double norm = sqrt(two.x + two.y);
    /* The inverse of a norm can lie beyond what fp32 holds. */
    double power = norm < 0x1p-64 ? 0x1p64 : norm > 0x1p64 ? 0x1p-64 : 1.0;
    return (float2)((float)power, norm == 0 ? 0.0f : (float)(1 / (norm * power)));
}
#endif

INLINE bool is_within(struct vector vector, float largest) {
    int8 are_within = -1;
    for (uint step = 0; step < step_count_of(vector.dimensions); step++)
        are_within &= fabs(load_unscaled(vector, step)) <= (float8)largest;
    return all(are_within);
}

KERNEL void inspect(INPUT(rows), ulong pitch, uint element, uint dimensions, uint first, uint count,
                    float largest, OUTPUT(scales), OUTPUT(first_bad_row)) {
    uint row = first + get_global_id(0);
    if (row >= count)
        return;
    struct vector vector = {
        .at = AT(const uchar, rows) + row * pitch, .element = element, .dimensions = dimensions};
    if (!is_within(vector, largest))
        atomic_min(AT(uint, first_bad_row), row);
#ifdef cl_khr_fp64
    else if (IS_GIVEN(scales))
        AT(float2, scales)[row] = scale_of(vector);
#endif
}
