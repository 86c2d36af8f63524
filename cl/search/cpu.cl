/* The scan for CPUs: groups of one item. A tile of rows stays in the cache while the item's TILE_M
 * queries pass over it, and one test of the best product usually dismisses the tile. */
#include "search/cpu_products.cl"
#include "search/scan.cl"

/* What the item keeps of each of its queries. */
struct slot {
    struct probe probe;
    uint first_tile, end_tile;
    uint sure_hits;
};

/* Counts the sure hits, and offers the pairs that are in doubt. */
INLINE void sift_tile(struct search search, uint query, struct slot *slot, uint tile_number,
                      const int8 *products, uint groups, int bound) {
    int sure = sure_bound(search, slot->probe, query, tile_number, search.tiles[tile_number]);
    int8 sure_hits = 0;
    for (uint group = 0; group < groups; group++) {
        int8 is_sure = products[group] >= sure; /* -1 where true */
        sure_hits -= is_sure;
        if (!any((products[group] >= bound) & ~is_sure))
            continue;
        for (uint at = group * GROUP_LINES; at < (group + 1) * GROUP_LINES; at++) {
            int product = ((const int *)products)[at];
            if (product >= bound && product < sure &&
                !offer_pair(search, query, tile_number * TILE_ROWS + at, product))
                give_up_if_flooded(search, query, &slot->probe);
        }
    }
    int4 halves = sure_hits.lo + sure_hits.hi;
    slot->sure_hits += halves.x + halves.y + halves.z + halves.w;
}

KERNEL void scan(SEARCH, ROUND) {
    const struct search search = SEARCH_ARGUMENTS;
    struct cursor cursor = FIRST_CURSOR(search);
    uint query_count = min(search.queries.lines - cursor.first_query, (uint)TILE_M);
    struct slot slots[TILE_M];
    for (uint i = 0; i < query_count; i++) {
        uint query = cursor.first_query + i;
        slots[i] = (struct slot){.probe = load_probe(search, query),
                                 .first_tile = search.states[query].first_tile,
                                 .end_tile = search.states[query].end_tile};
    }

    while (next_tile(&cursor)) {
        uint4 tile = search.tiles[cursor.tile];
        uint rows = tile_end(search, cursor.tile) - cursor.tile * TILE_ROWS;
        uint groups = DIVIDE_UP(rows, GROUP_LINES);
        for (uint first = 0; first < query_count; first += QUERIES_AT_ONCE) {
            /* Only bits have bands, and they go one query at a time. */
            if (cursor.tile < slots[first].first_tile || cursor.tile >= slots[first].end_tile)
                continue;
            int8 products[QUERIES_AT_ONCE][TILE_GROUPS], most[QUERIES_AT_ONCE];
            multiply_tile(products, most, search, cursor.first_query + first, cursor.tile, groups,
                          tile_after(&cursor), first == 0);
            for (uint i = first; i < min(first + QUERIES_AT_ONCE, query_count); i++) {
                int bound = tile_bound(search, slots[i].probe, tile);
                if (any(most[i - first] >= bound))
                    sift_tile(search, cursor.first_query + i, &slots[i], cursor.tile,
                              products[i - first], groups, bound);
            }
        }
    }
    for (uint i = 0; i < query_count; i++)
        add_sure_hits(search, cursor.first_query + i, slots[i].sure_hits);
}
