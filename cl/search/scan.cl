/* What all scans share: which tiles a group takes, and what becomes of a promising pair.
 *
 * A scan multiplies queries with rows and stores no product. Only a pair whose product reaches its
 * tile's bound is scored, and it joins its query's list if it reaches the threshold too. */
#ifndef SEARCH_SCAN_CL
#define SEARCH_SCAN_CL

#include "search/metric.cl"

/* A launch takes the turns from `first_turn` to `end_turn`, and turn t is the tile t x `tile_step`,
 * modulo the number of tiles. host/ops/search/plan.h says why. */
#define ROUND uint first_turn, uint end_turn, uint tile_step
#define FIRST_CURSOR(search) start_cursor(search, first_turn, end_turn, tile_step)

/* A group's share of a launch: TILE_M queries, and one of several interleaved slices of the turns.
 * Neighbouring groups take the same slice, so that they find its rows in the cache.
 *
 *     group   0   1   2   3   4   5        with three blocks of queries and two slices
 *     block   0   1   2   0   1   2
 *     turns   0, 2, 4 ... 1, 3, 5 ... */
struct cursor {
    uint first_query;
    uint tile;
    uint turns_left, tiles_per_turn, tiles;
    uint band_start, band_size;
};

INLINE struct cursor start_cursor(struct search search, uint first_turn, uint end_turn,
                                  uint tile_step) {
    uint blocks = DIVIDE_UP(search.queries.lines, TILE_M);
    uint slices = (uint)get_num_groups(0) / blocks;
    uint slice = (uint)get_group_id(0) / blocks;
    uint first_query = (uint)get_group_id(0) % blocks * TILE_M;
    uint last_query = min(first_query + TILE_M, search.queries.lines) - 1;
    uint tiles = tile_count(search);

    /* Queries are in order of weight wherever their bands differ. */
    uint band_start = search.states[first_query].first_tile;
    uint band_end = min(search.states[last_query].end_tile, tiles);
    uint turn = first_turn + slice;
    if (tile_step == 1) {
        turn += DIVIDE_UP(sub_sat(band_start, turn), slices) * slices;
        end_turn = min(end_turn, band_end);
    }

    uint tiles_per_turn = (ulong)slices * tile_step % tiles;
    uint first_tile = (ulong)turn * tile_step % tiles;
    return (struct cursor){.first_query = first_query,
                           .tile = first_tile - tiles_per_turn, /* next_tile comes first */
                           .turns_left = DIVIDE_UP(sub_sat(end_turn, turn), slices),
                           .tiles_per_turn = tiles_per_turn,
                           .tiles = tiles,
                           .band_start = band_start,
                           .band_size = sub_sat(band_end, band_start)};
}

INLINE uint tile_after(const struct cursor *cursor) {
    uint tile = cursor->tile + cursor->tiles_per_turn;
    return tile < cursor->tiles ? tile : tile - cursor->tiles;
}

INLINE bool next_tile(struct cursor *cursor) {
    while (cursor->turns_left > 0) {
        cursor->turns_left--;
        cursor->tile = tile_after(cursor);
        if (cursor->tile - cursor->band_start < cursor->band_size)
            return true;
    }
    return false;
}

INLINE uint tile_end(struct search search, uint tile) {
    return min((tile + 1) * TILE_ROWS, search.rows.lines);
}

INLINE uint groups_in_tile(struct search search, uint tile) {
    return DIVIDE_UP(tile_end(search, tile) - tile * TILE_ROWS, GROUP_LINES);
}

/* A query past the last gets a probe too, so that a group needs no other test of its edge. */
INLINE struct probe load_probe(struct search search, uint query) {
    if (query >= search.queries.lines)
        return idle_probe();
#ifdef LISTS_UPPER_BOUNDS
    if (search.states[query].overflowed)
        return idle_probe();
#endif
    return probe_for(search, query, threshold_of(search, query));
}

/* Candidates that overflow their list are of no use, and there may be one for every row. */
INLINE void stop_if_overflowed(struct search search, uint query, struct probe *probe) {
#ifdef LISTS_UPPER_BOUNDS
    if (query < search.queries.lines &&
        atomic_add(&search.states[query].count, 0) > search.states[query].capacity)
        *probe = idle_probe();
#endif
}

/* Scores a pair, and says whether its query wants it. The position may lie past the last row. */
INLINE bool score_pair(struct search search, uint query, uint position, int product, ulong *hit) {
    uint existing = min(position, search.rows.lines - 1);
    uint ordinal = search.ordinals[existing];
    *hit = make_hit(pair_key(search, query, existing, product), search.base_row + ordinal);
    return (position == existing) & is_eligible(search, query, ordinal) &
           reaches(rank_of(decoder_for(search, query), *hit), threshold_of(search, query));
}

/* Returns false if the list had no room. */
INLINE bool offer_pair(struct search search, uint query, uint position, int product) {
    ulong hit;
    return !score_pair(search, query, position, product, &hit) ||
           store_hit(search, query, claim_place(search, query), hit);
}

/* With COUNTS, only the number of hits is wanted. A product that would be a hit for the worst row
 * of its tile is then counted in a register, unscored. This is the least such product, or NEVER
 * where the tile may have a row that is not eligible. */
#define NEVER INT_MAX

INLINE int sure_bound(struct search search, struct probe probe, uint query, uint tile_number,
                      uint4 tile) {
#ifdef COUNTS
    query = min(query, search.queries.lines - 1);
    int lowest = search.base_row + LOWEST_ORDINAL(tile);
    int highest = search.base_row + HIGHEST_ORDINAL(tile);
    int first = search.states[query].first_excluded, end = search.states[query].end_excluded;
    /* A single excluded row is the query itself, which only a tile with its weight can hold. */
    uint weight = search.queries.sums[query];
    bool has_weight = (LOWEST_WEIGHT(tile) <= weight) & (weight <= HIGHEST_WEIGHT(tile));
    bool may_hold_excluded = (lowest < end) & (first <= highest) & ((first < end - 1) | has_weight);
    bool is_full = (tile_number + 1) * TILE_ROWS <= search.rows.lines;
    if (is_full & !search.live & !search.masks & !may_hold_excluded)
        return tile_bound(search, probe, tile.zwzw);
#endif
    return NEVER;
}

INLINE void add_sure_hits(struct search search, uint query, uint count) {
#ifdef COUNTS
    if (count > 0)
        atomic_add(&search.states[query].count, count);
#endif
}

#endif
