/* multiply_tile for a query of four bit planes, with AVX2. A popcount there is a look-up of each
 * nibble, and the tables can hold the planes' weights, so that all four add into one vector of
 * bytes. */
#ifndef SEARCH_CPU_PLANES_CL
#define SEARCH_CPU_PLANES_CL

/* Keeps the sign plane's table from being negative: it is 8 x (4 - count), not -8 x count. */
#define SIGN_BIAS 32
#define CHUNK_BIAS (32 * SIGN_BIAS) /* a chunk has 32 nibbles */

INLINE ulong2 weighted_counts(uint plane) {
    return (plane == 0 ? SIGN_BIAS * 0x0101010101010101UL : 0) +
           NIBBLE_COUNTS * (ulong)plane_weight(plane);
}

/* One chunk of the query stays in registers while the same chunk of every row passes. */
INLINE void add_planes(ulong4 halves[TILE_GROUPS][PAIRS], struct search search, uint query,
                       uint tile, uint groups, uint chunk, uint next_tile, bool prefetches) {
    ulong4 low[QUERY_PLANES], high[QUERY_PLANES];
    UNROLL
    for (uint plane = 0; plane < QUERY_PLANES; plane++) {
        ulong4 own = as_ulong2(*chunk_at(search.queries, plane, query, chunk)).xyxy;
        split_nibbles(own, &low[plane], &high[plane]);
    }
    global const uint4 *rows = chunk_at(search.rows, 0, tile * TILE_ROWS, chunk);
    global const uint4 *next = chunk_at(search.rows, 0, next_tile * TILE_ROWS, chunk);
    uint pitch = block_width(search.rows, chunk / BLOCK_CHUNKS) * GROUP_LINES;
    for (uint group = 0; group < groups; group++) {
        if (prefetches)
            prefetch_core(next + group * pitch);
        UNROLL
        for (uint pair = 0; pair < PAIRS; pair++) {
            ulong4 theirs = ((global const ulong4 *)(rows + group * pitch))[pair], bytes = 0;
            UNROLL
            for (uint plane = 0; plane < QUERY_PLANES; plane++)
                bytes += look_up_nibbles(weighted_counts(plane), theirs & low[plane]) +
                         look_up_nibbles(weighted_counts(plane), theirs >> 4 & high[plane]);
            halves[group][pair] += add_bytes(bytes);
        }
    }
}

/* `count` is 1. */
INLINE void multiply_tile(int8 products[][TILE_GROUPS], int8 *most, struct search search,
                          uint query, uint count, uint tile, uint groups, uint next_tile,
                          bool prefetches) {
    ulong4 halves[TILE_GROUPS][PAIRS] = {{0}};
    for (uint chunk = 0; chunk < search.used_chunks; chunk++)
        add_planes(halves, search, query, tile, groups, chunk, next_tile, prefetches);
    most[0] = INT_MIN;
    for (uint group = 0; group < groups; group++) {
        products[0][group] = as_int8(join_halves(halves[group]) - search.used_chunks * CHUNK_BIAS);
        most[0] = max(most[0], products[0][group]);
    }
}

#endif
