/* The scan for CPUs: groups of one item. A tile of rows stays in the cache while the item's TILE_M
 * queries pass over it, eight rows to a step, and one test of the best product usually dismisses
 * the tile. */
#include "lib/packed_cpu.cl"
#include "search/scan.cl"

#define TILE_GROUPS (TILE_ROWS / GROUP_LINES)
#define CHUNKS_PER_CACHE_LINE 4

/* The first query to pass over a tile asks for the next, a group for each that it multiplies. */
INLINE void prefetch_group(const struct blocks *rows, uint group) {
    UNROLL
    for (uint i = 0; i < BLOCKS_PER_SUM; i++)
        for (uint at = 0; at < rows->pitch[i]; at += CHUNKS_PER_CACHE_LINE)
            prefetch_line(rows->at[i] + group * rows->pitch[i] + at);
}

/* Returns the greatest product in each of the eight places of a group. */
INLINE int8 multiply_tile(uint8 products[TILE_GROUPS], struct search search, uint query,
                          const struct cursor *cursor, uint groups) {
    int8 most = 0;
    for (uint block = 0; block < block_count(search.rows); block += BLOCKS_PER_SUM) {
        struct blocks own = blocks_at(search.queries, 0, block, query);
        struct blocks rows = blocks_at(search.rows, 0, block, cursor->tile * TILE_ROWS);
        struct blocks next = blocks_at(search.rows, 0, block, tile_after(cursor) * TILE_ROWS);
        for (uint group = 0; group < groups; group++) {
            if (query == cursor->first_query)
                prefetch_group(&next, group);
            add_products(products + group, &own, 0, &rows, group, 0);
            most = max(most, as_int8(products[group]));
        }
    }
    return most;
}

/* Offers the pairs that are in doubt, and returns how many are sure hits. */
INLINE uint sift_tile(struct search search, uint query, uint tile, const int8 *products,
                      uint groups, int bound, int sure) {
    int8 sure_hits = 0;
    for (uint group = 0; group < groups; group++) {
        int8 is_sure = products[group] >= sure; /* -1 where true */
        sure_hits -= is_sure;
        if (!any((products[group] >= bound) & ~is_sure))
            continue;
        for (uint at = group * GROUP_LINES; at < (group + 1) * GROUP_LINES; at++) {
            int product = ((const int *)products)[at];
            if (product >= bound && product < sure)
                offer_pair(search, query, tile * TILE_ROWS + at, product);
        }
    }
    int4 halves = sure_hits.lo + sure_hits.hi;
    return halves.x + halves.y + halves.z + halves.w;
}

KERNEL void scan(SEARCH, ROUND) {
    const struct search search = SEARCH_ARGUMENTS;
    struct cursor cursor = FIRST_CURSOR(search);
    uint query_count = min(search.queries.lines - cursor.first_query, (uint)TILE_M);
    struct probe probes[TILE_M];
    uint2 bands[TILE_M];
    uint sure_hits[TILE_M] = {0};
    for (uint i = 0; i < query_count; i++) {
        global const struct query_state *state = search.states + cursor.first_query + i;
        probes[i] = load_probe(search, cursor.first_query + i);
        bands[i] = (uint2)(state->first_tile, state->end_tile);
    }

    while (next_tile(&cursor)) {
        uint4 tile = search.tiles[cursor.tile];
        uint groups =
            DIVIDE_UP(tile_end(search, cursor.tile), GROUP_LINES) - cursor.tile * TILE_GROUPS;
        for (uint i = 0; i < query_count; i++) {
            if (cursor.tile < bands[i].x || cursor.tile >= bands[i].y)
                continue;
            uint query = cursor.first_query + i;
            uint8 products[TILE_GROUPS] = {0};
            int8 most = multiply_tile(products, search, query, &cursor, groups);
            int bound = tile_bound(search, probes[i], tile);
            if (any(most >= bound))
                sure_hits[i] +=
                    sift_tile(search, query, cursor.tile, (const int8 *)products, groups, bound,
                              sure_bound(search, probes[i], query, cursor.tile, tile));
        }
    }
    for (uint i = 0; i < query_count; i++)
        add_sure_hits(search, cursor.first_query + i, sure_hits[i]);
}
