/* What the scans by strips (lib/strips.cl) share. Queries are the left factor, and are arranged
 * once for all the tiles that an item takes. Rows are the right factor, and are arranged a strip at
 * a time. */
#ifndef SEARCH_STRIP_PRODUCTS_CL
#define SEARCH_STRIP_PRODUCTS_CL

#include "lib/strips.cl"
#include "search/scan.cl"

#ifdef AMX
#include "lib/amx.cl"
#else
#include "lib/strip_dot.cl"
#define claim_tiles()
#define release_tiles()
#endif

#define TILE_STRIPS (TILE_ROWS / STRIP_LINES)

/* Query number `query` and the following ones, up to `count` of them, as strips one after another.
 */
INLINE void arrange_queries(local struct step *to, struct search search, uint query, uint count) {
    for (uint first = 0; first < count; first += STRIP_LINES, to += STEPS_FOR(search.used_chunks)) {
        struct strip strip = {search.queries, query + first, 0, search.used_chunks};
#if QUERY_PLANES > 1
        for (uint plane = 0; plane < QUERY_PLANES; plane++)
            arrange_left_plane(to, strip, plane, plane_weight(plane));
#else
        arrange_left(to, strip);
#endif
#ifndef AMX
        find_starts(to, strip.chunks);
#endif
    }
}

INLINE void arrange_rows(local struct step *to, struct search search, uint position) {
    arrange_right(to, (struct strip){search.rows, position, 0, search.used_chunks});
}

/* Fetches the next tile's codes while so many strips of queries pass over the cursor's tile. */
INLINE struct lookahead look_at_next_tile(struct search search, const struct cursor *cursor,
                                          uint query_strips) {
    uint cache_lines = search.rows.chunks * PANEL_GROUPS * CORE_BYTES / ROW_BYTES;
    uint steps = TILE_STRIPS * query_strips * STEPS_FOR(search.used_chunks);
    return (struct lookahead){
        .at = (global const uchar *)line_at(search.rows, 0, 0, tile_after(cursor) * TILE_ROWS),
        .lines_per_step = cursor->turns_left > 0 ? DIVIDE_UP(cache_lines, steps) : 0};
}

#endif
