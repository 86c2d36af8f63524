/* The score matrix on CPUs: groups of one item. A tile of rows stays in the cache while the item's
 * TILE_M queries pass over it. */
#include "search/cpu_products.cl"
#include "search/matrix/cpu_scores.cl"

KERNEL void scan(SEARCH, ROUND, MATRIX) {
    const struct search search = SEARCH_ARGUMENTS;
    struct cursor cursor = FIRST_CURSOR(search);
    uint end_query = min(cursor.first_query + TILE_M, search.queries.lines);
    while (next_tile(&cursor)) {
        uint tile = cursor.tile, groups = groups_in_tile(search, tile);
        float8 penalties[TILE_GROUPS];
        for (uint query = cursor.first_query, count; query < end_query; query += count) {
            int8 products[MOST_ROWS][TILE_GROUPS], most[MOST_ROWS];
            bool together = MOST_ROWS > 1 && end_query - query >= FEWEST_ROWS_TOGETHER;
            bool prefetches = query == cursor.first_query;
            if (together)
                multiply_tile(products, most, search, query, MOST_ROWS, tile, groups,
                              tile_after(&cursor), prefetches);
            else
                multiply_tile(products, most, search, query, 1, tile, groups, tile_after(&cursor),
                              prefetches);
            count = together ? min(end_query - query, (uint)MOST_ROWS) : 1;
            for (uint own = query; own < query + count; own++)
                write_tile(SCORE_ROW(search, own), search, &cursor, own, products[own - query],
                           penalties);
        }
    }
}
