/* The score matrix on CPUs: groups of one item. A tile of rows stays in the cache while the item's
 * TILE_M queries pass over it. */
#include "search/cpu_products.cl"
#include "search/matrix/matrix.cl"
#include "search/scan.cl"

/* What is added to each score of a tile: 0, or minus infinity where the query may have no hit. */
INLINE void find_penalties(float8 penalties[TILE_GROUPS], struct search search, uint query,
                           uint tile) {
    bool is_full = !search.live && !search.masks && (tile + 1) * TILE_ROWS <= search.rows.lines;
    for (uint group = 0; group < TILE_GROUPS; group++)
        penalties[group] = 0;
    for (uint place = 0; !is_full && place < TILE_ROWS; place++)
        ((float *)penalties)[place] =
            has_row_for(search, query, tile * TILE_ROWS + place) ? 0 : -INFINITY;
}

INLINE void write_tile(struct score_row row, struct search search, uint query, uint tile,
                       uint groups, const int8 *products, const float8 *penalties) {
    float4 form = score_form(search, query, search.tiles[tile]);
    global const uint *sums = search.rows.sums + tile * TILE_ROWS;
    global float8 *steps = (global float8 *)row.scores + tile * TILE_GROUPS;
    for (uint group = 0; group < groups; group++)
        steps[group] = float_scores(form, products[group], vload8(group, sums)) + penalties[group];
    for (uint group = groups; group < TILE_GROUPS; group++)
        steps[group] = -INFINITY;
    for (uint span = 0; span < TILE_SPANS; span++)
        write_maximum(row, tile * TILE_SPANS + span);
}

KERNEL void scan(SEARCH, ROUND, MATRIX) {
    const struct search search = SEARCH_ARGUMENTS;
    struct cursor cursor = FIRST_CURSOR(search);
    uint end_query = min(cursor.first_query + TILE_M, search.queries.lines);
    while (next_tile(&cursor)) {
        uint tile = cursor.tile;
        uint groups = DIVIDE_UP(tile_end(search, tile) - tile * TILE_ROWS, GROUP_LINES);
        float8 penalties[TILE_GROUPS];
        find_penalties(penalties, search, cursor.first_query, tile);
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
            for (uint own = query; own < query + count; own++) {
                if (search.masks && own > cursor.first_query &&
                    search.mask_starts[own] != search.mask_starts[own - 1])
                    find_penalties(penalties, search, own, tile);
                write_tile(SCORE_ROW(search, own), search, own, tile, groups, products[own - query],
                           penalties);
            }
        }
    }
}
