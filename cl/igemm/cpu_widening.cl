/* Bytes times bit planes for CPUs. B is read at its packed size, and has at most PLANES planes.
 *
 * It is igemm/cpu.cl with one more step: a block of a line group of B is widened to bytes, which
 * stay in the first-level cache while the tile's rows pass by. */
#define BYTES

#include "igemm/cpu_codes.cl"
#include "igemm/cpu_tile.cl"

/* One chunk of a line group, as it is written and as it is read. */
union core {
    ulong4 pairs[PAIRS];
    partial_t vectors[CORE_VECTORS];
};

/* Each of so many chunks of the planes becomes a block of `cores`. */
INLINE void widen_group(union core cores[][BLOCK_CHUNKS], struct packed b, uint block, uint group,
                        uint chunks) {
    global const ulong4 *planes = (global const ulong4 *)group_at(b, 0, block, group);
    for (uint chunk = 0; chunk < chunks; chunk++) {
        for (uint pair = 0; pair < PAIRS; pair++, planes++) {
            ulong4 codes[BLOCK_CHUNKS];
            widen_pair(codes, b, planes, PLANES);
            UNROLL
            for (uint i = 0; i < BLOCK_CHUNKS; i++)
                cores[chunk][i].pairs[pair] = codes[i];
        }
    }
}

/* The blocks of A that meet one block of B's planes, from the tile's first row on. */
struct row_blocks {
    uint count;
    global const uint4 *at[BLOCK_CHUNKS];
    uint width[BLOCK_CHUNKS];
};

INLINE void find_row_blocks(struct row_blocks *own, struct packed a, uint first, uint top) {
    own->count = min(block_count(a) - first, (uint)BLOCK_CHUNKS);
    for (uint i = 0; i < own->count; i++) {
        own->at[i] = line_at(a, 0, first + i, top);
        own->width[i] = block_width(a, first + i);
    }
}

/* As add_products. */
INLINE void add_widened(uint8 *sums, const struct row_blocks *a, uint row, uint rows,
                        const union core cores[][BLOCK_CHUNKS]) {
    partial_t partial[MOST_ROWS][CORE_VECTORS] = {{0}};
    for (uint i = 0; i < a->count; i++) {
        size_t pitch = a->width[i] * GROUP_LINES;
        global const uint4 *line = a->at[i] + row / GROUP_LINES * pitch + row % GROUP_LINES;
        const union core *core = cores[i], *end = core + a->width[i];
        UNROLL_BY(1)
        for (; core < end; core++, line += GROUP_LINES) {
            FOR_EACH_ROW(r, rows) {
                UNROLL
                for (uint v = 0; v < CORE_VECTORS; v++)
                    partial[r][v] = add_chunk(partial[r][v], line[r], core->vectors[v]);
            }
        }
    }
    add_partial_sums(sums, partial, rows, 0);
}

KERNEL void multiply(PROBLEM) {
    UNPACK_PROBLEM;
    const struct tile tile = nth_tile(OWN_TILE, a, b);
    uint8 sums[TILE_GROUPS][TILE_M];
    start_sums(sums, tile, a, slice);

    for (uint block = 0; block < block_count(b); block++) {
        struct row_blocks own;
        find_row_blocks(&own, a, BLOCK_CHUNKS * block, tile.top);
        for (uint group = 0; group < tile.groups; group++) {
            union core cores[BLOCK_CHUNKS][BLOCK_CHUNKS];
            widen_group(cores, b, block, tile.left / GROUP_LINES + group, own.count);
            for (uint row = 0; row < tile.rows_together; row += MOST_ROWS)
                add_widened(sums[group] + row, &own, row, MOST_ROWS, cores);
            for (uint row = tile.rows_together; row < tile.rows; row++)
                add_widened(sums[group] + row, &own, row, 1, cores);
        }
    }
    store_tile(c, a, b, tile, sums);
}
