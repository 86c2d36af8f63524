/* The score matrix on CPUs with AMX: groups of one item, which owns TILE_M queries. It keeps their
 * products with a whole tile of rows, and then writes each query's scores in one run. */
#include "search/matrix/cpu_scores.cl"
#include "search/strip_products.cl"

#define QUERY_STRIPS (TILE_M / STRIP_LINES)

/* A group's local memory. The steps hold a strip of rows, and then the strips of queries. */
struct workspace {
    struct strip_sums products[QUERY_STRIPS][TILE_STRIPS];
    struct step steps[STEPS];
};

INLINE void multiply_tile(struct search search, const struct cursor *cursor, uint query_strips,
                          local struct workspace *work) {
    struct lookahead ahead = look_at_next_tile(search, cursor, query_strips);
    uint steps = STEPS_FOR(search.used_chunks);
    for (uint strip = 0; strip < TILE_STRIPS; strip++) {
        arrange_rows(work->steps, search, cursor->tile * TILE_ROWS + strip * STRIP_LINES);
        for (uint i = 0; i < query_strips; i++)
            write_products(&work->products[i][strip], work->steps + (1 + i) * steps, work->steps,
                           search.used_chunks, &ahead);
    }
}

KERNEL void scan(SEARCH, ROUND, MATRIX) {
    local struct workspace work;
    const struct search search = SEARCH_ARGUMENTS;
    struct cursor cursor = FIRST_CURSOR(search);
    uint count = min(search.queries.lines - cursor.first_query, (uint)TILE_M);
    claim_tiles();
    arrange_queries(work.steps + STEPS_FOR(search.used_chunks), search, cursor.first_query, count);
    while (next_tile(&cursor)) {
        multiply_tile(search, &cursor, DIVIDE_UP(count, STRIP_LINES), &work);
        float8 penalties[PANEL_GROUPS];
        for (uint i = 0; i < count; i++) {
            int16 products[TILE_STRIPS][2];
            UNROLL
            for (uint strip = 0; strip < TILE_STRIPS; strip++) {
                local const int16 *row =
                    work.products[i / STRIP_LINES][strip].rows[i % STRIP_LINES];
                products[strip][0] = row[0];
                products[strip][1] = row[1];
            }
            uint query = cursor.first_query + i;
            write_tile(SCORE_ROW(search, query), search, &cursor, query, (const int8 *)products,
                       penalties);
        }
    }
    release_tiles();
}
