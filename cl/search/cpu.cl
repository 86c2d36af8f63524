/* The scan for CPUs: groups of one item. A tile of rows stays in the cache while the item's TILE_M
 * queries pass over it, and one test of the best product usually dismisses the tile. */
#include "search/cpu_products.cl"
#include "search/held_hits.cl"

/* What the item keeps of each of its queries. */
struct slot {
    struct probe probe;
    uint first_tile, end_tile;
    uint sure_hits;
    struct held_hits held;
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
                !hold_pair(search, query, tile_number * TILE_ROWS + at, product, &slot->held))
                stop_if_overflowed(search, query, &slot->probe);
        }
    }
    int4 halves = sure_hits.lo + sure_hits.hi;
    slot->sure_hits += halves.x + halves.y + halves.z + halves.w;
}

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

/* What a tile takes for one query. */
enum work {
    NO_WORK,
    SCREEN,
    MULTIPLY
};

INLINE enum work work_for(struct search search, uint query, const struct slot *slot, uint tile,
                          int bound) {
    if (tile < slot->first_tile || tile >= slot->end_tile)
        return NO_WORK;
#if defined(HAMMING) || defined(TVERSKY)
    if (bound >= (int)search.queries.sums[query])
        return SCREEN;
#endif
    return MULTIPLY;
}

/* Scans the cursor's tile for up to MOST_ROWS queries. They are multiplied together if enough of
 * them need it. Returns whether the next tile has yet to be prefetched. */
INLINE bool scan_tile(struct search search, const struct cursor *cursor, uint first_query,
                      struct slot *slots, uint count, bool prefetches) {
    uint tile = cursor->tile, groups = groups_in_tile(search, tile);
    int bounds[MOST_ROWS];
    enum work works[MOST_ROWS];
    uint multiplies = 0;
    for (uint i = 0; i < count; i++) {
        bounds[i] = tile_bound(search, slots[i].probe, search.tiles[tile]);
        works[i] = work_for(search, first_query + i, &slots[i], tile, bounds[i]);
        multiplies += works[i] == MULTIPLY;
    }

    int8 products[MOST_ROWS][TILE_GROUPS], most[MOST_ROWS];
    bool together = MOST_ROWS > 1 && multiplies >= FEWEST_ROWS_TOGETHER;
    if (together) {
        multiply_tile(products, most, search, first_query, MOST_ROWS, tile, groups,
                      tile_after(cursor), prefetches);
        prefetches = false;
    }
    for (uint i = 0; i < count; i++) {
        uint query = first_query + i;
        if (works[i] == NO_WORK)
            continue;
        if (!together && works[i] == SCREEN) {
            most[i] = screen_tile(products[i], search, query, tile, groups);
        } else if (!together) {
            multiply_tile(&products[i], &most[i], search, query, 1, tile, groups,
                          tile_after(cursor), prefetches);
            prefetches = false;
        }
        if (any(most[i] >= bounds[i]))
            sift_tile(search, query, &slots[i], tile, products[i], groups, bounds[i]);
    }
    return prefetches;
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
        bool prefetches = true;
        for (uint first = 0; first < query_count; first += MOST_ROWS)
            prefetches = scan_tile(search, &cursor, cursor.first_query + first, slots + first,
                                   min(query_count - first, (uint)MOST_ROWS), prefetches);
    }
    for (uint i = 0; i < query_count; i++) {
        append_held_hits(search, cursor.first_query + i, &slots[i].held);
        add_sure_hits(search, cursor.first_query + i, slots[i].sure_hits);
    }
}
