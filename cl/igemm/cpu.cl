/* Integer multiplication for CPUs: groups of one item, explicit vectors, no barriers.
 *
 * An item owns a TILE_M x TILE_N tile and takes a few blocks of terms at a time. Those of one line
 * group of B stay in the first-level cache while the tile's rows pass by, and every plane of them
 * is used before moving on, so a thin A reads B from memory just once. */
#include "igemm/problem.cl"
#include "lib/packed_cpu.cl"

KERNEL void multiply(PROBLEM) {
    UNPACK_PROBLEM;
    uint down = DIVIDE_UP(a.lines, TILE_M);
    uint top = get_group_id(0) % down * TILE_M, left = get_group_id(0) / down * TILE_N;
    uint rows = min(a.lines - top, (uint)TILE_M), columns = min(b.lines - left, (uint)TILE_N);
    uint groups = DIVIDE_UP(columns, GROUP_LINES);
    uint8 sums[TILE_N / GROUP_LINES][TILE_M];
    for (uint group = 0; group < groups; group++)
        for (uint row = 0; row < DIVIDE_UP(rows, ROWS) * ROWS; row++)
            sums[group][row] = 0;

    for (uint block = 0; block < block_count(a); block += BLOCKS_PER_SUM) {
        for (uint j = 0; j < b.planes; j++) {
            for (uint group = 0; group < groups; group++) {
                struct blocks theirs = blocks_at(b, j, block, left + group * GROUP_LINES);
                for (uint i = 0; i < a.planes; i++) {
                    struct blocks own = blocks_at(a, i, block, top);
                    for (uint row = 0; row < rows; row += ROWS)
                        add_products(sums[group] + row, &own, row, &theirs, 0, i + j);
                }
            }
        }
    }

    for (uint row = 0; row < rows; row++) {
        for (uint group = 0; group < groups; group++) {
            uint column = left + group * GROUP_LINES;
            if (c.column_stride == 1 && column + GROUP_LINES <= b.lines)
                vstore8((sums[group][row] << c.shift) + row_term(c, a, top + row) +
                            c.b_scale * vload8(0, b.sums + column),
                        0, c.at + (top + row) * c.row_stride + column);
            else
                for (uint i = 0; i < GROUP_LINES; i++)
                    store_result(c, a, b, top + row, column + i, ((uint *)&sums[group][row])[i]);
        }
    }
}
