/* Integer multiplication for CPUs: groups of one item, explicit vectors, no barriers.
 *
 * An item owns a TILE_M x TILE_N tile and takes a few blocks of terms at a time. Those of one line
 * group of B stay in the first-level cache while the tile's rows pass by, and every plane of them
 * is used before moving on, so a thin A reads B from memory just once. */
#include "igemm/add_slices.cl"
#include "igemm/problem.cl"
#include "lib/packed_cpu.cl"

#ifdef BYTES
#define PLANES_OF(matrix) 1
#else
#define PLANES_OF(matrix) ((matrix).planes)
#endif

KERNEL void multiply(PROBLEM) {
    UNPACK_PROBLEM;
    uint down = DIVIDE_UP(a.lines, TILE_M);
    uint top = OWN_TILE % down * TILE_M, left = OWN_TILE / down * TILE_N;
    uint rows = min(a.lines - top, (uint)TILE_M), columns = min(b.lines - left, (uint)TILE_N);
    uint groups = DIVIDE_UP(columns, GROUP_LINES);
    /* A last few rows go one at a time. */
    uint rows_together = (rows + MOST_ROWS - FEWEST_ROWS_TOGETHER) / MOST_ROWS * MOST_ROWS;
    /* A starting sum is for the whole line, so only the first slice has one. */
    uint8 sums[TILE_N / GROUP_LINES][TILE_M];
    for (uint row = 0; row < max(rows, rows_together); row++)
        for (uint group = 0; group < groups; group++)
            sums[group][row] = row < rows && slice == 0 ? starting_sum(a, top + row) : 0;

    for (uint block = 0; block < block_count(a); block += BLOCKS_PER_SUM) {
        for (uint j = 0; j < PLANES_OF(b); j++) {
            struct blocks theirs = blocks_at(b, j, block, left);
            for (uint group = 0; group < groups; group++) {
                for (uint i = 0; i < PLANES_OF(a); i++) {
                    struct blocks own = blocks_at(a, i, block, top);
                    for (uint row = 0; row < rows_together; row += MOST_ROWS)
                        add_products(sums[group] + row, &own, row, MOST_ROWS, &theirs, group,
                                     i + j);
                    for (uint row = rows_together; MOST_ROWS > 1 && row < rows; row++)
                        add_products(sums[group] + row, &own, row, 1, &theirs, group, i + j);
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
