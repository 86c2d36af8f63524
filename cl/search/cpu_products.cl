/* A CPU's products of QUERIES_AT_ONCE queries with the rows of a tile, eight rows to a step. */
#ifndef SEARCH_CPU_PRODUCTS_CL
#define SEARCH_CPU_PRODUCTS_CL

#include "lib/packed_cpu.cl"
#include "search/metric.cl"

#define TILE_GROUPS (TILE_ROWS / GROUP_LINES)
#define CHUNKS_PER_CACHE_LINE 4

/* Bytes are bound by the multiplier, once two queries share each load. */
#ifdef BYTES
#define QUERIES_AT_ONCE 2
#else
#define QUERIES_AT_ONCE 1
#endif

#if QUERY_PLANES == 4 && defined(AVX2)
#include "search/cpu_planes.cl"
#else
/* The first query to pass over a tile asks for the next, a group for each that it multiplies. */
INLINE void prefetch_group(const struct blocks *rows, uint group) {
    UNROLL
    for (uint i = 0; i < BLOCKS_PER_SUM; i++)
        for (uint at = 0; at < rows->pitch[i]; at += CHUNKS_PER_CACHE_LINE)
            prefetch_line(rows->at[i] + group * rows->pitch[i] + at);
}

/* Adds the products over a few blocks. */
INLINE void multiply_group(uint8 sums[QUERIES_AT_ONCE], const struct blocks own[QUERY_PLANES],
                           const struct blocks *rows, uint group) {
    UNROLL
    for (uint plane = 0; plane < QUERY_PLANES; plane++) {
        uint8 products[QUERIES_AT_ONCE] = {0};
        add_products(products, &own[plane], 0, rows, group, 0);
        UNROLL
        for (uint i = 0; i < QUERIES_AT_ONCE; i++)
            sums[i] += products[i] * (uint)plane_weight(plane);
    }
}

/* `query` is a multiple of QUERIES_AT_ONCE. `most` gets each query's greatest product in each of
 * the eight places of a group. */
INLINE void multiply_tile(int8 products[QUERIES_AT_ONCE][TILE_GROUPS], int8 most[QUERIES_AT_ONCE],
                          struct search search, uint query, uint tile, uint groups, uint next_tile,
                          bool prefetches) {
    uint starts[QUERIES_AT_ONCE] = {0};
#ifdef SIGNED_BYTES
    /* Takes out what multiply_small_bytes adds. */
    UNROLL
    for (uint i = 0; i < QUERIES_AT_ONCE; i++)
        starts[i] = -128 * search.queries.sums[query + i];
#endif
    for (uint block = 0; block < block_count(search.rows); block += BLOCKS_PER_SUM) {
        struct blocks own[QUERY_PLANES];
        UNROLL
        for (uint plane = 0; plane < QUERY_PLANES; plane++)
            own[plane] = blocks_at(search.queries, plane, block, query);
        struct blocks rows = blocks_at(search.rows, 0, block, tile * TILE_ROWS);
        struct blocks next = blocks_at(search.rows, 0, block, next_tile * TILE_ROWS);
        skip_padding(&rows, block, search.used_chunks);
        UNROLL
        for (uint i = 0; i < QUERIES_AT_ONCE; i++)
            most[i] = INT_MIN;
        for (uint group = 0; group < groups; group++) {
            if (prefetches)
                prefetch_group(&next, group);
            uint8 sums[QUERIES_AT_ONCE];
            UNROLL
            for (uint i = 0; i < QUERIES_AT_ONCE; i++)
                sums[i] = block > 0 ? as_uint8(products[i][group]) : starts[i];
            multiply_group(sums, own, &rows, group);
            UNROLL
            for (uint i = 0; i < QUERIES_AT_ONCE; i++) {
                products[i][group] = as_int8(sums[i]);
                most[i] = max(most[i], as_int8(sums[i]));
            }
        }
    }
}
#endif

#endif
