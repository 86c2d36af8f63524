/* The score matrix on any device. An item owns one row of a tile, and multiplies it with the
 * group's TILE_M queries. */
#include "search/matrix/matrix.cl"
#include "search/scalar_products.cl"
#include "search/scan.cl"

KERNEL void scan(SEARCH, ROUND, MATRIX) {
    const struct search search = SEARCH_ARGUMENTS;
    struct cursor cursor = FIRST_CURSOR(search);
    uint first_query = cursor.first_query;
    uint query_count = min(search.queries.lines - first_query, (uint)TILE_M);
    for (uint turns = cursor.turns_left; turns > 0; turns--) {
        next_tile(&cursor);
        for (uint place = get_local_id(0); place < TILE_ROWS; place += GROUP) {
            uint position = cursor.tile * TILE_ROWS + place;
            uint existing = min(position, search.rows.lines - 1);
            uint products[TILE_M] = {0};
            multiply_row(products, search, existing, first_query, query_count);
            UNROLL
            for (uint i = 0; i < TILE_M; i++) {
                if (i >= query_count)
                    break;
                float4 form = score_form(search, first_query + i, search.tiles[cursor.tile]);
                float score = float_scores(form, (int)products[i], search.rows.sums[existing]).s0;
                SCORE_ROW(search, first_query + i).scores[position] =
                    has_row_for(search, first_query + i, position) ? score : -INFINITY;
            }
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
        for (uint at = get_local_id(0); at < query_count * TILE_SPANS; at += GROUP)
            write_maximum(SCORE_ROW(search, first_query + at / TILE_SPANS),
                          cursor.tile * TILE_SPANS + at % TILE_SPANS);
    }
}
