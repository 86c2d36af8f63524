/* Multiplies small matrices of bytes, on any device. An item computes one element of C.
 *
 * It is no faster than a textbook loop. But a whole batch takes one launch, where packing would
 * take several for each product. */
#include "igemm/unpacked_problem.cl"

KERNEL void multiply(UNPACKED_PROBLEM) {
    struct byte_factor few = BYTE_FACTOR_OF(few), many = BYTE_FACTOR_OF(many);
    ulong line = get_global_id(0) % many.lines, row = get_global_id(0) / many.lines % few.lines;
    ulong batch = get_global_id(0) / many.lines / few.lines;
    if (batch >= batches)
        return;
    few.at += batch * few.batch_stride;
    many.at += batch * many.batch_stride;
    uint sum = 0, few_seen = 0, many_seen = 0;
    UNROLL_BY(4)
    for (uint term = 0; term < k; term++)
        sum += value_at(few, row, term, &few_seen) * value_at(many, line, term, &many_seen);
    AT(uint, c)[batch * c_batch + row * c_few + line * c_many] = sum;
    if (few_seen & few.banned_bits || many_seen & many.banned_bits)
        atomic_or(AT(uint, misfit), 1);
}
