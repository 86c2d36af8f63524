/* Lists every row that passes a query's filter as a candidate, without reading any code. An item
 * takes 32 rows at a time from the filter's mask, and a group takes TILE_N rows for one query. */
#include "search/metric.cl"

/* A bit for each of 32 rows from this ordinal on, which is set if the row may pass. */
INLINE uint rows_that_may_pass(struct search search, uint query, uint ordinal) {
    if (search.numbers)
        return UINT_MAX;
    global const ulong *mask = search.masks + search.mask_starts[query];
    ulong number = search.first_number + ordinal;
    if (number >= mask[0])
        return 0;
    ulong bits = mask[1 + number / 64] >> number % 64;
    if (number % 64 > 32 && number / 64 * 64 + 64 < mask[0])
        bits |= mask[2 + number / 64] << (64 - number % 64);
    return (uint)bits;
}

KERNEL void scan(SEARCH, uint first_group, uint first_ordinal, uint row_count) {
    const struct search search = SEARCH_ARGUMENTS;
    uint group = first_group + (uint)get_group_id(0), query = group % search.queries.lines;
    uint start = group / search.queries.lines * TILE_N, end = min(start + TILE_N, row_count);
    for (uint place = start + 32 * (uint)get_local_id(0); place < end; place += 32 * GROUP) {
        uint bits = rows_that_may_pass(search, query, first_ordinal + place);
        for (bits &= UINT_MAX >> (32 - min(end - place, 32u)); bits; bits &= bits - 1) {
            uint ordinal = first_ordinal + place + 31 - clz(bits & -bits);
            if (is_eligible(search, query, ordinal))
                store_hit(search, query, claim_place(search, query),
                          make_hit(CANDIDATE_KEY | UINT_MAX, search.base_row + ordinal));
        }
    }
}
