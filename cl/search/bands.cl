/* Which tiles of a segment of bits a cutoff leaves in play. */
#ifndef SEARCH_BANDS_CL
#define SEARCH_BANDS_CL

#include "search/sort_hits.cl"

/* Whether a row of this weight could meet the cutoff, even if one of the two held the other. */
INLINE bool could_match(struct search search, struct probe probe, uint query, uint weight) {
    int most_common = min(search.queries.sums[query], weight);
    return most_common >= tile_bound(search, probe, (uint4)(weight, 0, weight, 0));
}

/* The first tile that is not too light or, with `finds_end`, the first that is too heavy. */
INLINE uint band_edge(struct search search, struct probe probe, uint query, bool finds_end) {
    uint own_weight = search.queries.sums[query];
    uint low = 0, high = tile_count(search);
    while (low < high) {
        uint middle = (low + high) / 2;
        uint4 tile = search.tiles[middle];
        uint weight = finds_end ? LOWEST_WEIGHT(tile) : HIGHEST_WEIGHT(tile);
        bool matches = could_match(search, probe, query, weight);
        bool is_before =
            finds_end ? matches || weight <= own_weight : !matches && weight < own_weight;
        low = is_before ? middle + 1 : low;
        high = is_before ? high : middle;
    }
    return low;
}

/* The BitBound of Swamidass and Baldi: only rows whose weight is near the query's can meet a
 * cutoff, and in a sorted segment their tiles form a band. An item owns one query. */
KERNEL void find_bands(SEARCH, uint2 cutoff) {
    const struct search search = SEARCH_ARGUMENTS;
    struct rank limit = {.numerator = cutoff.x, .denominator = cutoff.y, .row = INT_MAX};
    uint query = get_global_id(0);
    if (query >= search.queries.lines)
        return;
    struct probe probe = probe_for(search, query, limit);
    search.states[query].first_tile = band_edge(search, probe, query, false);
    search.states[query].end_tile = band_edge(search, probe, query, true);
}

#endif
