/* The score matrix on tensor cores, from compute capability 7.5. A warp multiplies the group's
 * TILE_M queries with one span of a tile's rows.
 *
 * Both factors come straight from global memory, with no staging and no barrier, so that a small
 * search is soon done. A dot product may take its terms in any order. So each lane loads a whole
 * chunk of its line, and a quad's four chunks make two multiplies. */
#include "lib/fragment.cl"
#include "lib/mma.cl"
#include "search/matrix/matrix.cl"
#include "search/scan.cl"

#include <bitmill/reduce.cl>

#define QUERY_FRAGMENTS (TILE_M / FRAGMENT_ROWS)
#define ROW_FRAGMENTS (SPAN_ROWS / FRAGMENT_COLUMNS)

/* This lane's chunk of its line in the line group from `first_line`, or zeros past the block's end.
 * The last line group stands in for those that do not exist. */
INLINE uint4 own_chunk(struct packed matrix, uint block, uint first_chunk, uint first_line) {
    uint chunk = first_chunk + own_lane() % QUAD_LANES;
    uint group = min(first_line / GROUP_LINES, group_count(matrix) - 1);
    global const uint4 *at = group_at(matrix, 0, block, group) + chunk * GROUP_LINES + lane_row();
    return chunk < block_width(matrix, block) ? *at : 0;
}

INLINE void multiply_chunks(uint sums[QUERY_FRAGMENTS][ROW_FRAGMENTS * FRAGMENT_SUMS],
                            struct search search, uint block, uint first_chunk, uint first_query,
                            const uint4 rows[ROW_FRAGMENTS]) {
    UNROLL
    for (uint i = 0; i < QUERY_FRAGMENTS; i++) {
        uint query = first_query + i * FRAGMENT_ROWS;
        if (query >= search.queries.lines)
            break;
        uint4 upper = own_chunk(search.queries, block, first_chunk, query);
        uint4 lower = own_chunk(search.queries, block, first_chunk, query + HALF_ROWS);
        UNROLL
        for (uint j = 0; j < ROW_FRAGMENTS; j++) {
            uint *fragment = sums[i] + j * FRAGMENT_SUMS;
            mma_packed(fragment, (uint4)(upper.x, lower.x, upper.y, lower.y), rows[j].xy);
            mma_packed(fragment, (uint4)(upper.z, lower.z, upper.w, lower.w), rows[j].zw);
        }
    }
}

INLINE void multiply_span(uint sums[QUERY_FRAGMENTS][ROW_FRAGMENTS * FRAGMENT_SUMS],
                          struct search search, uint first_query, uint first_row) {
    for (uint block = 0; block < block_count(search.rows); block++) {
        uint4 front[ROW_FRAGMENTS], back[ROW_FRAGMENTS];
        UNROLL
        for (uint j = 0; j < ROW_FRAGMENTS; j++) {
            front[j] = own_chunk(search.rows, block, 0, first_row + j * GROUP_LINES);
            back[j] = own_chunk(search.rows, block, QUAD_LANES, first_row + j * GROUP_LINES);
        }
        multiply_chunks(sums, search, block, 0, first_query, front);
        if (block_width(search.rows, block) > QUAD_LANES)
            multiply_chunks(sums, search, block, QUAD_LANES, first_query, back);
    }
}

/* A lane has eight columns: a pair in each fragment. */
#define EACH_COLUMN(type, value)                                                                   \
    (type##8)(value(0), value(1), value(2), value(3), value(4), value(5), value(6), value(7))
#define POSITION(n) (first_row + lane_column() + column_offset(nth_in_row(n, 0)))
#define ROW_SUM(n) search.rows.sums[min(POSITION(n), search.rows.lines - 1)]
#define PENALTY(n) (has_row_for(search, existing, POSITION(n)) ? 0 : -INFINITY)
#define PRODUCT(n) (int)sums[slot / 2][nth_in_row(n, slot % 2)]

KERNEL void scan(SEARCH, ROUND, MATRIX) {
    const struct search search = SEARCH_ARGUMENTS;
    struct cursor cursor = FIRST_CURSOR(search);
    while (next_tile(&cursor)) {
        uint span = cursor.tile * TILE_SPANS + get_local_id(0) / 32, first_row = span * SPAN_ROWS;
        uint4 tile = search.tiles[cursor.tile];
        uint sums[QUERY_FRAGMENTS][ROW_FRAGMENTS * FRAGMENT_SUMS] = {{0}};
        multiply_span(sums, search, cursor.first_query, first_row);
        uint8 row_sums = EACH_COLUMN(uint, ROW_SUM);
        float8 penalties = 0;
        UNROLL
        for (uint slot = 0; slot < TILE_M / HALF_ROWS; slot++) {
            if (cursor.first_query + slot * HALF_ROWS >= search.queries.lines)
                break;
            uint query = cursor.first_query + slot * HALF_ROWS + lane_row();
            uint existing = min(query, search.queries.lines - 1);
            if (slot == 0 || (search.masks && query == existing))
                penalties = EACH_COLUMN(float, PENALTY);
            float4 form = score_form(search, existing, tile);
            float8 own = float_scores(form, EACH_COLUMN(int, PRODUCT), row_sums) + penalties;
            float greatest = greatest_of(own);
            greatest = max(greatest, as_float(bitmill_warp_swap(as_uint(greatest), 1)));
            greatest = max(greatest, as_float(bitmill_warp_swap(as_uint(greatest), 2)));
            if (query < search.queries.lines) {
                struct score_row row = SCORE_ROW(search, query);
                *(global float2 *)(row.scores + POSITION(0)) = own.s01;
                *(global float2 *)(row.scores + POSITION(2)) = own.s23;
                *(global float2 *)(row.scores + POSITION(4)) = own.s45;
                *(global float2 *)(row.scores + POSITION(6)) = own.s67;
                if (lane_column() == 0)
                    row.maxima[span] = greatest;
            }
        }
    }
}
