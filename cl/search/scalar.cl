/* The scan for any device. An item owns one row of a tile, reads it once, and multiplies it with
 * all of the group's TILE_M queries, which every item reads alike. With few queries that is bound
 * by reading the rows, and with many by the rate of popcounts. */
#include "search/scan.cl"

#if TILE_M > GROUP_LINES
#error "the queries must lie in one group of lines"
#endif

INLINE void multiply_block(uint products[TILE_M], struct search search, uint block, uint position,
                           uint first_query, uint query_count) {
    uint width = block_width(search.rows, block);
    global const uint4 *row = line_at(search.rows, 0, block, position);
    uint4 own[BLOCK_CHUNKS];
    UNROLL
    for (uint chunk = 0; chunk < BLOCK_CHUNKS; chunk++)
        own[chunk] = chunk < width ? row[chunk * GROUP_LINES] : 0;
    UNROLL
    for (uint i = 0; i < TILE_M; i++) {
        if (i >= query_count)
            break;
        for (uint plane = 0; plane < QUERY_PLANES; plane++) {
            global const uint4 *query = line_at(search.queries, plane, block, first_query) + i;
            uint sum = 0;
            UNROLL
            for (uint chunk = 0; chunk < BLOCK_CHUNKS; chunk++)
                if (chunk < width)
                    sum = add_dot(sum, query[chunk * GROUP_LINES], own[chunk]);
            products[i] += sum * plane_weight(plane);
        }
    }
}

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
            for (uint block = 0; block < block_count(search.rows); block++)
                multiply_block(products, search, block, position, cursor.first_query, query_count);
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
