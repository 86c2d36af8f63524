/* Reading floats that may be unaligned, and copying a factor to where its vectors are aligned. */
#ifndef SGEMM_ALIGN_CL
#define SGEMM_ALIGN_CL

#include "lib/base.cl"

INLINE float4 load_up_to(global const float *from, int count) {
    return (float4)(count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0,
                    count > 3 ? from[3] : 0);
}

/* Runs of `length` floats lie `ld` apart. Their copies are padded with zeros to whole vectors, of
 * which an item writes one. */
KERNEL void align_runs(INPUT(from), ulong ld, uint runs, uint length, OUTPUT(to)) {
    uint vector = get_global_id(0), per_run = DIVIDE_UP(length, 4);
    uint run = vector / per_run, first = vector % per_run * 4;
    if (run < runs)
        AT(float4, to)
    [vector] = load_up_to(AT(const float, from) + run * ld + first, length - first);
}

#endif
