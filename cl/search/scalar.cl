/* The scan for any device. An item owns one row of a tile, reads it once, and multiplies it with
 * all of the group's TILE_M queries, which every item reads alike. With few queries that is bound
 * by reading the rows, and with many by the rate of popcounts. */
#include "search/scalar_products.cl"
#include "search/scan.cl"

KERNEL void scan(SEARCH, ROUND) {
    const struct search search = SEARCH_ARGUMENTS;
    struct cursor cursor = FIRST_CURSOR(search);
    uint query_count = min(search.queries.lines - cursor.first_query, (uint)TILE_M);
    struct probe probes[TILE_M];
    uint sure_hits[TILE_M] = {0};
    UNROLL
    for (uint i = 0; i < TILE_M; i++)
        probes[i] = load_probe(search, cursor.first_query + i);

    while (next_tile(&cursor)) {
        uint4 tile = search.tiles[cursor.tile];
        for (uint position = cursor.tile * TILE_ROWS + get_local_id(0);
             position < tile_end(search, cursor.tile); position += GROUP) {
            uint products[TILE_M] = {0};
            multiply_row(products, search, position, cursor.first_query, query_count);
            UNROLL
            for (uint i = 0; i < TILE_M; i++) {
                uint query = cursor.first_query + i;
                int product = products[i];
                if (i >= query_count || product < tile_bound(search, probes[i], tile))
                    continue;
                if (product >= sure_bound(search, probes[i], query, cursor.tile, tile))
                    sure_hits[i]++;
                else if (!offer_pair(search, query, position, product))
                    stop_if_overflowed(search, query, &probes[i]);
            }
        }
    }
    UNROLL
    for (uint i = 0; i < TILE_M; i++)
        add_sure_hits(search, cursor.first_query + i, sure_hits[i]);
}
