/* What the direct scans share. They score every pair in fp32, for the queries on which the codes
 * rule out too little. A row's position is its place among the raw rows, and nothing is sorted. */
#ifndef SEARCH_VECTORS_DIRECT_CL
#define SEARCH_VECTORS_DIRECT_CL

#include "search/scan.cl"
#include "search/vectors/score.cl"

/* Past the edges, the last query and the last row stand in, and their scores are dropped. */
INLINE global const float8 *query_or_last(struct search search, struct scorer scorer, uint query) {
    return query_steps(scorer, min(query, search.queries.lines - 1));
}

INLINE struct vector row_or_last(struct search search, struct scorer scorer, uint position) {
    return vector_at(scorer.rows, min(position, search.rows.lines - 1));
}

INLINE void offer_sums(struct search search, struct scorer scorer, uint query, uint position,
                       float8 sums) {
    if (query >= search.queries.lines || position >= search.rows.lines)
        return;
    uint ordinal = scorer.first_ordinal + position;
    uint key = key_of_sums(scorer, query, vector_at(scorer.rows, position), sums);
    ulong hit = make_hit(key, search.base_row + ordinal);
#ifdef STORES_SCORES
    /* In place of the lists there is a matrix of all scores, whose lines are whole tiles. */
    ((global uint *)search.lists)[query * tile_count(search) * TILE_ROWS + position] =
        public_score(decoder_for(search, query), hit).x;
#else
    if (reaches(rank_of(decoder_for(search, query), hit), threshold_of(search, query)) &&
        is_eligible(search, query, ordinal))
        store_hit(search, query, claim_place(search, query), hit);
#endif
}

#endif
