/* How a CPU turns a query's products with a tile into its part of the score matrix. */
#ifndef SEARCH_MATRIX_CPU_SCORES_CL
#define SEARCH_MATRIX_CPU_SCORES_CL

#include "search/matrix/matrix.cl"
#include "search/scan.cl"

/* What is added to each score of a tile: 0, or minus infinity where the query may have no hit. */
INLINE void find_penalties(float8 penalties[PANEL_GROUPS], struct search search, uint query,
                           uint tile) {
    bool is_full = !search.live && !search.masks && (tile + 1) * TILE_ROWS <= search.rows.lines;
    for (uint group = 0; group < PANEL_GROUPS; group++)
        penalties[group] = 0;
    for (uint place = 0; !is_full && place < TILE_ROWS; place++)
        ((float *)penalties)[place] =
            has_row_for(search, query, tile * TILE_ROWS + place) ? 0 : -INFINITY;
}

/* The cursor's queries must come in order, since those with the same filter share `penalties`. */
INLINE void write_tile(struct score_row row, struct search search, const struct cursor *cursor,
                       uint query, const int8 *products, float8 penalties[PANEL_GROUPS]) {
    uint tile = cursor->tile, groups = groups_in_tile(search, tile);
    if (query == cursor->first_query ||
        (search.masks && search.mask_starts[query] != search.mask_starts[query - 1]))
        find_penalties(penalties, search, query, tile);

    float4 form = score_form(search, query, search.tiles[tile]);
    global const uint *sums = search.rows.sums + tile * TILE_ROWS;
    global float8 *steps = (global float8 *)row.scores + tile * PANEL_GROUPS;
    for (uint group = 0; group < groups; group++)
        steps[group] = float_scores(form, products[group], vload8(group, sums)) + penalties[group];
    for (uint group = groups; group < PANEL_GROUPS; group++)
        steps[group] = -INFINITY;
    for (uint span = 0; span < TILE_SPANS; span++)
        write_maximum(row, tile * TILE_SPANS + span);
}

#endif
