/* The scan for CPUs: groups of one item. A tile of rows stays in the cache while the item's TILE_M
 * queries pass over it, eight rows to a step, and one test of a vector dismisses all eight. */
#include "lib/packed_cpu.cl"
#include "search/select.cl"

INLINE uint8 count_common(struct search search, uint query, uint group, uint first_block,
                          uint end_block) {
    ulong4 partial[PAIRS] = {0};
    for (uint block = first_block; block < end_block; block++) {
        global const uint4 *line = line_at(search.queries, 0, block, query),
                           *rows = group_at(search.rows, 0, block, group);
        UNROLL_BY(2)
        for (uint at = 0; at < block_width(search.rows, block) * GROUP_LINES; at += GROUP_LINES) {
            prefetch_line(rows + at + 256);
            prefetch_line(rows + at + 260);
            add_chunk(partial, line + at, rows + at);
        }
    }
    return finish_sums(partial);
}

INLINE void scan_tile(struct search search, uint query, uint tile) {
    int fewest = fewest_common(search, asker_at(search, query), search.tiles[tile]);
    uint first = tile * (TILE_ROWS / GROUP_LINES), blocks = block_count(search.rows);
    for (uint group = first; group < min(first + TILE_ROWS / GROUP_LINES, group_count(search.rows));
         group++) {
        uint8 common = 0;
        for (uint block = 0; block < blocks; block += BLOCKS_PER_SUM)
            common +=
                count_common(search, query, group, block, min(block + BLOCKS_PER_SUM, blocks));
        ulong4 reached = as_ulong4(as_int8(common) >= fewest);
        if (!(reached.x | reached.y | reached.z | reached.w))
            continue;
        uint each[GROUP_LINES];
        vstore8(common, 0, each);
        for (uint i = 0; i < GROUP_LINES; i++)
            if ((int)each[i] >= fewest)
                offer_pair(search, query, group * GROUP_LINES + i, each[i]);
    }
}

KERNEL void scan(PROBLEM) {
    UNPACK_PROBLEM;
    uint end = min(walk.first_query + TILE_M, search.queries.lines);
    while (next_tile(&walk, search))
        for (uint query = walk.first_query; query < end; query++)
            if (walk.tile >= search.states[query].first_tile &&
                walk.tile < search.states[query].end_tile)
                scan_tile(search, query, walk.tile);
}
