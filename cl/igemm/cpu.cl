/* Integer multiplication for CPUs: groups of one item, explicit vectors, no barriers.
 *
 * An item owns a TILE_M x TILE_N tile and takes a few blocks of terms at a time. Those of one group
 * of B's lines stay in the first-level cache while the tile's rows pass by, and every plane of them
 * is used before moving on, so a thin A reads B from memory just once. */
#include "igemm/problem.cl"
#include "lib/packed_cpu.cl"

/* Two rows share the work of spreading B's bytes. Bits have none to share. */
#ifdef BYTES
#define ROWS 2
#else
#define ROWS 1
#endif

/* A few blocks of one plane of some lines. */
struct blocks {
    global const uint4 *at[BLOCKS_PER_SUM];
    uint width[BLOCKS_PER_SUM]; /* 0 past the end */
};

INLINE struct blocks blocks_at(struct packed matrix, uint plane, uint first_block, uint line) {
    struct blocks blocks;
    UNROLL
    for (uint i = 0; i < BLOCKS_PER_SUM; i++) {
        bool exists = first_block + i < block_count(matrix);
        blocks.at[i] = line_at(matrix, plane, first_block + (exists ? i : 0), line);
        blocks.width[i] = exists ? block_width(matrix, first_block + i) : 0;
    }
    return blocks;
}

INLINE void multiply_rows(uint8 *sums, const struct blocks *a, uint row, const struct blocks *b,
                          uint shift) {
    ulong4 partial[ROWS][PAIRS] = {{0}};
    UNROLL
    for (uint i = 0; i < BLOCKS_PER_SUM; i++) {
        uint end = b->width[i] * GROUP_LINES;
        global const uint4 *line = a->at[i] + row / GROUP_LINES * end + row % GROUP_LINES;
        for (uint at = 0; at < end; at += GROUP_LINES) {
            UNROLL
            for (uint r = 0; r < ROWS; r++)
                add_chunk(partial[r], line + at + r, b->at[i] + at);
        }
    }
    UNROLL
    for (uint r = 0; r < ROWS; r++)
        sums[row + r] += finish_sums(partial[r]) << shift;
}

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
                        multiply_rows(sums[group], &own, row, &theirs, i + j);
                }
            }
        }
    }

    for (uint row = 0; row < rows; row++) {
        for (uint group = 0; group < groups; group++) {
            uint column = left + group * GROUP_LINES;
            if (c.column_stride == 1 && column + GROUP_LINES <= b.lines)
                vstore8((sums[group][row] << c.shift) + row_term(c, a, top + row) +
                            c.b_weight * vload8(0, b.sums + column),
                        0, c.at + (top + row) * c.row_stride + column);
            else
                for (uint i = 0; i < GROUP_LINES; i++)
                    store_result(c, a, b, top + row, column + i, ((uint *)&sums[group][row])[i]);
        }
    }
}
