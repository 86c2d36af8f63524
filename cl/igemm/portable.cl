/* Integer multiplication for any device. An item owns one element of C. */
#include "igemm/epilogue.cl"

KERNEL void multiply(PROBLEM) {
    UNPACK_PROBLEM;
    uint row = get_global_id(0) / b.lines, column = get_global_id(0) % b.lines, sum = 0;
    if (row >= a.lines)
        return;
    for (uint i = 0; i < a.planes; i++)
        for (uint j = 0; j < b.planes; j++)
            for (uint chunk = 0; chunk < a.chunks; chunk++)
                sum += dot_chunks(*chunk_at(a, i, row, chunk), *chunk_at(b, j, column, chunk))
                       << (i + j);
    store_result(c, a, b, row, column, sum);
}
