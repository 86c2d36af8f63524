/* The score matrix: a float for every pair of a query and a row, where higher is better. The
 * kernels in this folder write it, and search/select.cl then picks each query's best rows from it.
 *
 * A query's scores lie side by side, by position, and are padded to whole tiles. Padding, and rows
 * that are deleted or filtered out, score minus infinity. Each span of 32 scores also has its
 * maximum, so that a selection need not read the spans that hold no good row. For codes of bytes,
 * the scores are upper bounds. */
#ifndef SEARCH_MATRIX_CL
#define SEARCH_MATRIX_CL

#include "search/metric.cl"

#define SPAN_ROWS 32
#define SPAN_STEPS (SPAN_ROWS / 8) /* of one float8 */
#define TILE_SPANS (TILE_ROWS / SPAN_ROWS)
#define MATRIX OUTPUT(scores), OUTPUT(maxima)

/* One query's part of the matrix. */
struct score_row {
    global float *scores, *maxima;
};

#define SCORE_ROW(search, query)                                                                   \
    ((struct score_row){AT(float, scores) + (ulong)(query)*tile_count(search) * TILE_ROWS,         \
                        AT(float, maxima) + (ulong)(query)*tile_count(search) * TILE_SPANS})

INLINE bool has_row_for(struct search search, uint query, uint position) {
    if (position >= search.rows.lines || (!search.live && !search.masks))
        return position < search.rows.lines;
    uint ordinal = search.ordinals[position];
    return is_live(search, ordinal) && passes_filter(search, query, ordinal);
}

/* Comes once all scores of the span are written. */
INLINE void write_maximum(struct score_row row, uint span) {
    global const float8 *steps = (global const float8 *)row.scores + span * SPAN_STEPS;
    row.maxima[span] = greatest_of(max(max(steps[0], steps[1]), max(steps[2], steps[3])));
}

#endif
