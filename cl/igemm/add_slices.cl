/* The second launch of split-K. Each slice of the terms has left a matrix of partial results, with
 * `elements` in rows of `width`, and an item adds up one element of them all.
 *
 * Atomic additions would need a launch too, to clear C, and would have to read it. */
#ifndef IGEMM_ADD_SLICES_CL
#define IGEMM_ADD_SLICES_CL

#include "lib/base.cl"

#define LOADS_IN_FLIGHT 8

KERNEL void add_slices(INPUT(parts), uint slices, uint elements, uint width, OUTPUT(c), ulong ldc) {
    uint element = get_global_id(0), sum = 0;
    if (element >= elements)
        return;
    for (uint first = 0; first < slices; first += LOADS_IN_FLIGHT) {
        UNROLL
        for (uint i = 0; i < LOADS_IN_FLIGHT; i++)
            sum += first + i < slices ? AT(const uint, parts)[(first + i) * elements + element] : 0;
    }
    AT(uint, c)[element / width * ldc + element % width] = sum;
}

#endif
