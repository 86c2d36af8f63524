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

#if defined(HAMMING) || defined(TVERSKY)
/* Where a hit must have every bit of the query, as in a substructure screen, nothing need be
 * counted. A row that has them all gets the query's weight as its product, and any other gets -1.
 */
INLINE int8 screen_tile(int8 products[TILE_GROUPS], struct search search, uint query, uint tile,
                        uint groups) {
    int8 most = -1;
    for (uint group = 0; group < groups; group++) {
        ulong4 lacking[PAIRS] = {0};
        int8 has_all = -1;
        for (uint block = 0; block < block_count(search.rows) && any(has_all); block++) {
            global const uint4 *own = line_at(search.queries, 0, block, query);
            global const uint4 *rows = group_at(search.rows, 0, block, tile * TILE_GROUPS + group);
            for (uint at = 0; at < block_width(search.rows, block) * GROUP_LINES;
                 at += GROUP_LINES) {
                UNROLL
                for (uint pair = 0; pair < PAIRS; pair++)
                    lacking[pair] |=
                        as_ulong2(own[at]).xyxy & ~((global const ulong4 *)(rows + at))[pair];
            }
            ulong4 lacks_any[PAIRS];
            UNROLL
            for (uint pair = 0; pair < PAIRS; pair++)
                lacks_any[pair] = as_ulong4(lacking[pair] != 0) & 1;
            has_all = join_halves(lacks_any) == 0;
        }
        products[group] = select((int8)-1, (int8)search.queries.sums[query], has_all);
        most = max(most, products[group]);
    }
    return most;
}
#endif

INLINE void find_products(int8 products[QUERIES_AT_ONCE][TILE_GROUPS], int8 most[QUERIES_AT_ONCE],
                          struct search search, const struct cursor *cursor, uint first,
                          uint groups, int bound) {
    uint query = cursor->first_query + first;
#if defined(HAMMING) || defined(TVERSKY)
    if (bound >= (int)search.queries.sums[query]) {
        most[0] = screen_tile(products[0], search, query, cursor->tile, groups);
        return;
    }
#endif
    multiply_tile(products, most, search, query, cursor->tile, groups, tile_after(cursor),
                  first == 0);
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
            find_products(products, most, search, &cursor, first, groups,
                          tile_bound(search, slots[first].probe, tile));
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
