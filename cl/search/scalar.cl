/* The scan for any device. An item owns one row of a tile, reads it once, and counts it against all
 * of the group's TILE_M queries, which every item reads alike. With few queries that is bound by
 * reading the rows, and with many by the rate of popcounts. */
#include "search/select.cl"

INLINE void count_block(uint common[TILE_M], global const uint4 *row, global const uint4 *queries,
                        uint width, uint live) {
    uint4 own[BLOCK_CHUNKS];
    UNROLL
    for (uint chunk = 0; chunk < BLOCK_CHUNKS; chunk++)
        own[chunk] = chunk < width ? row[chunk * GROUP_LINES] : 0;
    UNROLL
    for (uint i = 0; i < TILE_M; i++) {
        if (i >= live)
            break;
        UNROLL
        for (uint chunk = 0; chunk < BLOCK_CHUNKS; chunk++)
            if (chunk < width)
                common[i] += dot_chunks(own[chunk], queries[chunk * GROUP_LINES + i]);
    }
}

#if TILE_M > GROUP_LINES
#error "the queries must lie in one group of lines"
#endif

KERNEL void scan(PROBLEM) {
    UNPACK_PROBLEM;
    uint live = min(search.queries.lines - walk.first_query, (uint)TILE_M);
    struct asker askers[TILE_M];
    UNROLL
    for (uint i = 0; i < TILE_M; i++)
        askers[i] = asker_at(search, walk.first_query + i);

    while (next_tile(&walk)) {
        uint2 tile = search.tiles[walk.tile];
        uint end = min((walk.tile + 1) * TILE_ROWS, search.rows.lines);
        for (uint position = walk.tile * TILE_ROWS + get_local_id(0); position < end;
             position += GROUP) {
            uint common[TILE_M] = {0};
            for (uint block = 0; block < block_count(search.rows); block++)
                count_block(common, line_at(search.rows, 0, block, position),
                            line_at(search.queries, 0, block, walk.first_query),
                            block_width(search.rows, block), live);
            UNROLL
            for (uint i = 0; i < TILE_M; i++)
                if (i < live && (int)common[i] >= fewest_common(search, askers[i], tile))
                    offer_pair(search, walk.first_query + i, position, common[i]);
        }
    }
}
