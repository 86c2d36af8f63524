/* Integer multiplication for CPUs: groups of one item, explicit vectors, no barriers.
 *
 * An item owns a TILE_M x TILE_N tile and takes a few blocks of terms at a time. Those of one line
 * group of B stay in the first-level cache while the tile's rows pass by, and every plane of them
 * is used before moving on, so a thin A reads B from memory just once. */
#include "igemm/cpu_tile.cl"

#ifdef BYTES
#define PLANES_OF(matrix) 1
#else
#define PLANES_OF(matrix) ((matrix).planes)
#endif

KERNEL void multiply(PROBLEM) {
    UNPACK_PROBLEM;
    const struct tile tile = nth_tile(OWN_TILE, a, b);
    uint8 sums[TILE_GROUPS][TILE_M];
    start_sums(sums, tile, a, slice);

    for (uint block = 0; block < block_count(a); block += BLOCKS_PER_SUM) {
        for (uint j = 0; j < PLANES_OF(b); j++) {
            struct blocks theirs = blocks_at(b, j, block, tile.left);
            for (uint group = 0; group < tile.groups; group++) {
                for (uint i = 0; i < PLANES_OF(a); i++) {
                    struct blocks own = blocks_at(a, i, block, tile.top);
                    for (uint row = 0; row < tile.rows_together; row += MOST_ROWS)
                        add_products(sums[group] + row, &own, row, MOST_ROWS, &theirs, group,
                                     i + j);
                    for (uint row = tile.rows_together; MOST_ROWS > 1 && row < tile.rows; row++)
                        add_products(sums[group] + row, &own, row, 1, &theirs, group, i + j);
                }
            }
        }
    }
    store_tile(c, a, b, tile, sums);
}
