/* The scan for CPUs: groups of one item. A tile of rows stays in the cache while the item's TILE_M
 * queries pass over it, eight rows to a step, and one test of the best count usually dismisses the
 * tile. */
#include "lib/packed_cpu.cl"
#include "search/select.cl"

#define TILE_GROUPS (TILE_ROWS / GROUP_LINES)

/* The first query to pass over a tile finds it in memory, and asks for it some way ahead. */
INLINE void prefetch_group(const struct blocks *rows, uint group) {
    UNROLL
    for (uint i = 0; i < BLOCKS_PER_SUM; i++)
        for (uint at = 0; at < rows->pitch[i]; at += 4)
            prefetch_line(rows->at[i] + group * rows->pitch[i] + at + 128);
}

INLINE void scan_tile(struct search search, uint query, uint tile, bool is_first) {
    uint groups = min(group_count(search.rows) - tile * TILE_GROUPS, (uint)TILE_GROUPS);
    uint8 common[TILE_GROUPS] = {0};
    int8 most = 0;
    for (uint block = 0; block < block_count(search.rows); block += BLOCKS_PER_SUM) {
        struct blocks own = blocks_at(search.queries, 0, block, query);
        struct blocks rows = blocks_at(search.rows, 0, block, tile * TILE_ROWS);
        for (uint group = 0; group < groups; group++) {
            if (is_first)
                prefetch_group(&rows, group);
            add_products(common + group, &own, 0, &rows, group, 0);
            most = max(most, as_int8(common[group]));
        }
    }
    int fewest = fewest_common(search, asker_at(search, query), search.tiles[tile]);
    for (uint at = 0, end = any(most >= fewest) ? groups * GROUP_LINES : 0; at < end; at++)
        if (((const int *)common)[at] >= fewest)
            offer_pair(search, query, tile * TILE_ROWS + at, ((const uint *)common)[at]);
}

KERNEL void scan(PROBLEM) {
    UNPACK_PROBLEM;
    uint end = min(walk.first_query + TILE_M, search.queries.lines);
    while (next_tile(&walk))
        for (uint query = walk.first_query; query < end; query++)
            if (walk.tile >= search.states[query].first_tile &&
                walk.tile < search.states[query].end_tile)
                scan_tile(search, query, walk.tile, query == walk.first_query);
}
