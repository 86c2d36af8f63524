/* Split-K. Where C has too few tiles to fill the device, the terms are cut into slices. Each
 * slice's product goes to scratch, and this reduction adds them in a fixed order, so results repeat
 * bit for bit. */
#ifndef SGEMM_SLICES_CL
#define SGEMM_SLICES_CL

#include "sgemm/problem.cl"

/* A group takes GROUP / ways elements of C, and `ways` items share each one's slices. */
KERNEL void add_slices(SHAPE, INPUT(partial), RESULT, uint slices, uint ways) {
    local float exchange[GROUP];
    uint width = GROUP / ways, item = get_local_id(0);
    ulong element = get_group_id(0) * width + item % width, size = m * n, batch = element / size;
    ulong within = element - batch * size;
    float sum = 0;
    if (batch < batches) {
        UNROLL_BY(8)
        for (uint slice = item / width; slice < slices; slice += ways)
            sum += AT(const float, partial)[(batch * slices + slice) * size + within];
    }
    exchange[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (batch >= batches || item >= width)
        return;
    for (uint way = 1; way < ways; way++)
        sum += exchange[way * width + item];
    global float *c = RESULT_OF(batch) + within / n * ldc + within % n;
    *c = BLEND(sum, *c);
}

#endif
