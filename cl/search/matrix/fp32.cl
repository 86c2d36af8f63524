/* The score matrix from the raw vectors, for so few pairs that encoding the queries and reranking
 * would take longer than the codes save. A group scores one span of rows for one query. */
#include "search/matrix/matrix.cl"
#include "search/vectors/score.cl"

KERNEL void scan(SEARCH, uint first_span, MATRIX, SCORER) {
    local float exchange[GROUP];
    const struct search search = SEARCH_ARGUMENTS;
    const struct scorer scorer = SCORER_ARGUMENTS;
    uint query = (uint)get_group_id(0) % search.queries.lines;
    uint span = first_span + (uint)get_group_id(0) / search.queries.lines;
    struct score_row row = SCORE_ROW(search, query);
    for (uint done = 0; done < SPAN_ROWS; done += ROWS_AT_ONCE) {
        uint first = span * SPAN_ROWS + done + get_local_id(0) / TEAM * OWN_ROWS;
        uint places[OWN_ROWS], keys[OWN_ROWS];
        UNROLL
        for (uint i = 0; i < OWN_ROWS; i++)
            places[i] = min(first + i, row_count - 1);
        score_rows(keys, scorer, query, places, first < row_count, exchange);
        UNROLL
        for (uint i = 0; i < OWN_ROWS; i++) {
            bool exists = first + i < row_count && is_live(search, first_ordinal + places[i]) &&
                          passes_filter(search, query, first_ordinal + places[i]);
            if (get_local_id(0) % TEAM == 0)
                row.scores[first + i] = exists ? float_of_key(keys[i]) : -INFINITY;
        }
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        write_maximum(row, span);
}
