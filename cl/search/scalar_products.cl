/* One item's products of a row with a few queries, without vector or matrix instructions. */
#ifndef SEARCH_SCALAR_PRODUCTS_CL
#define SEARCH_SCALAR_PRODUCTS_CL

#include "search/metric.cl"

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

/* The products of the row at `position` with `query_count` queries. */
INLINE void multiply_row(uint products[TILE_M], struct search search, uint position,
                         uint first_query, uint query_count) {
    for (uint block = 0; block < block_count(search.rows); block++)
        multiply_block(products, search, block, position, first_query, query_count);
}

#endif
