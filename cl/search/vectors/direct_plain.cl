/* The direct scan for CPUs, and for any device with few queries. An item holds the sums of ITEM_M
 * queries with ITEM_N rows in registers, and reads both straight from memory. Its rows stay in the
 * cache while the rest of the group's TILE_M queries pass over them. */
#include "search/vectors/direct.cl"

/* `multiplies` is a constant wherever this is inlined. */
INLINE void add_all_terms(float8 sums[ITEM_M][ITEM_N], global const float8 *queries[ITEM_M],
                          const struct vector rows[ITEM_N], uint steps, bool multiplies) {
    for (uint step = 0; step < steps; step++) {
        float8 own[ITEM_N];
        UNROLL
        for (uint j = 0; j < ITEM_N; j++)
            own[j] = load_step(rows[j], step);
        UNROLL
        for (uint i = 0; i < ITEM_M; i++) {
            UNROLL
            for (uint j = 0; j < ITEM_N; j++)
                sums[i][j] = add_terms(sums[i][j], queries[i][step], own[j], multiplies);
        }
    }
}

INLINE void score_block(struct search search, struct scorer scorer, uint query, uint position) {
    global const float8 *queries[ITEM_M];
    struct vector rows[ITEM_N];
    float8 sums[ITEM_M][ITEM_N];
    UNROLL
    for (uint i = 0; i < ITEM_M * ITEM_N; i++) {
        queries[i / ITEM_N] = query_or_last(search, scorer, query + i / ITEM_N);
        rows[i % ITEM_N] = row_or_last(search, scorer, position + i % ITEM_N);
        sums[i / ITEM_N][i % ITEM_N] = 0;
    }
    if (is_dot(scorer))
        add_all_terms(sums, queries, rows, scorer.steps, true);
    else
        add_all_terms(sums, queries, rows, scorer.steps, false);
    UNROLL
    for (uint i = 0; i < ITEM_M * ITEM_N; i++)
        offer_sums(search, scorer, query + i / ITEM_N, position + i % ITEM_N,
                   sums[i / ITEM_N][i % ITEM_N]);
}

KERNEL void scan(SEARCH, ROUND, SCORER) {
    const struct search search = SEARCH_ARGUMENTS;
    const struct scorer scorer = SCORER_ARGUMENTS;
    struct cursor cursor = FIRST_CURSOR(search);
    uint end_query = min(cursor.first_query + TILE_M, search.queries.lines);
    while (next_tile(&cursor))
        for (uint position = cursor.tile * TILE_ROWS + get_local_id(0) * ITEM_N;
             position < tile_end(search, cursor.tile); position += GROUP * ITEM_N)
            for (uint query = cursor.first_query; query < end_query; query += ITEM_M)
                score_block(search, scorer, query, position);
}
