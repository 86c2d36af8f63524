/* A CPU's products of a few queries with the rows of a tile, eight rows to a step. */
#ifndef SEARCH_CPU_PRODUCTS_CL
#define SEARCH_CPU_PRODUCTS_CL

#include "lib/packed_cpu.cl"
#include "search/metric.cl"

#define TILE_GROUPS (TILE_ROWS / GROUP_LINES)
#define CHUNKS_PER_CACHE_LINE 4

INLINE void prefetch_core(global const uint4 *core) {
    prefetch_line(core);
    prefetch_line(core + CHUNKS_PER_CACHE_LINE);
}

#if QUERY_PLANES == 4 && defined(AVX2) && !defined(CORE_512)
#include "search/cpu_planes.cl"
#else
/* The first query to pass over a tile asks for the next, a group for each that it multiplies. */
INLINE void prefetch_group(const struct blocks *rows, uint group) {
    UNROLL
    for (uint i = 0; i < BLOCKS_PER_SUM; i++) {
        global const uint4 *start = rows->at[i] + group * rows->pitch[i];
        UNROLL_BY(1)
        for (size_t at = 0; at < rows->pitch[i]; at += GROUP_LINES)
            prefetch_core(start + at);
    }
}

/* Adds the products over a few blocks. */
INLINE void multiply_group(uint8 *sums, const struct blocks own[QUERY_PLANES], uint count,
                           const struct blocks *rows, uint group) {
    UNROLL
    for (uint plane = 0; plane < QUERY_PLANES; plane++) {
        uint8 products[MOST_ROWS] = {0};
        add_products(products, &own[plane], 0, count, rows, group, 0);
        FOR_EACH_ROW(i, count)
            sums[i] += products[i] * (uint)plane_weight(plane);
    }
}

/* For `count` queries, which is a constant, 1 or MOST_ROWS, and divides `query`. `most` gets each
 * query's greatest product in each of the eight places of a group. */
INLINE void multiply_tile(int8 products[][TILE_GROUPS], int8 *most, struct search search,
                          uint query, uint count, uint tile, uint groups, uint next_tile,
                          bool prefetches) {
    uint starts[MOST_ROWS];
    FOR_EACH_ROW(i, count)
        starts[i] = starting_sum(search.queries, query + i);
    for (uint block = 0; block < block_count(search.rows); block += BLOCKS_PER_SUM) {
        struct blocks own[QUERY_PLANES];
        UNROLL
        for (uint plane = 0; plane < QUERY_PLANES; plane++)
            own[plane] = blocks_at(search.queries, plane, block, query);
        struct blocks rows = blocks_at(search.rows, 0, block, tile * TILE_ROWS);
        struct blocks next = blocks_at(search.rows, 0, block, next_tile * TILE_ROWS);
        skip_padding(&rows, block, search.used_chunks);
        int8 highest[MOST_ROWS];
        FOR_EACH_ROW(i, count)
            highest[i] = INT_MIN;
        for (uint group = 0; group < groups; group++) {
            if (prefetches)
                prefetch_group(&next, group);
            uint8 sums[MOST_ROWS];
            FOR_EACH_ROW(i, count)
                sums[i] = block > 0 ? as_uint8(products[i][group]) : starts[i];
            multiply_group(sums, own, count, &rows, group);
            FOR_EACH_ROW(i, count) {
                products[i][group] = as_int8(sums[i]);
                highest[i] = max(highest[i], as_int8(sums[i]));
            }
        }
        FOR_EACH_ROW(i, count)
            most[i] = highest[i];
    }
}
#endif

#endif
