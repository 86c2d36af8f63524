/* The problem as every scan receives it; host/ops/search/problem.h mirrors it.
 *
 * Rows and queries are packed (lib/packed.cl), and their sums are their weights. Rows are sorted by
 * weight and come in tiles, so one bound on the common bits serves a whole tile. Only a pair that
 * reaches the bound is scored, and it joins its query's list if it is no worse than the limit. */
#ifndef SEARCH_PROBLEM_CL
#define SEARCH_PROBLEM_CL

#include "lib/packed.cl"

#define TILE_ROWS 256

/* A hit is a numerator, a denominator and a row number in 17, 17 and 30 bits. Higher scores are
 * better: a Hamming score is the number of bits that agree, over 1. */
#define ROW_MASK 0x3FFFFFFFu

INLINE ulong make_hit(uint numerator, uint denominator, uint row) {
    return (ulong)numerator << 47 | (ulong)denominator << 30 | row;
}

INLINE uint numerator_of(ulong hit) {
    return hit >> 47;
}

INLINE uint denominator_of(ulong hit) {
    return (uint)(hit >> 30) & 0x1FFFF;
}

INLINE uint row_of(ulong hit) {
    return (uint)hit & ROW_MASK;
}

/* Cross-multiplies the fractions, with the row numbers below to break a tie. */
INLINE bool is_better(ulong x, ulong y) {
    return ((ulong)numerator_of(x) * denominator_of(y) << 30 | row_of(y)) >
           ((ulong)numerator_of(y) * denominator_of(x) << 30 | row_of(x));
}

struct query {
    ulong limit;               /* the worst hit that is still wanted */
    uint first, capacity;      /* its list; once delivered, `first` is where the hits went */
    uint count;                /* goes on past the capacity */
    uint overflowed;           /* in some round */
    uint first_tile, end_tile; /* no other tile has weights that can meet the cutoff */
    int own_row, lowest_row;   /* the first is no hit, and nor is any row below the second */
};

struct search {
    struct packed queries, rows;
    global const uint *row_numbers; /* by position */
    global const uint2 *tiles;      /* each one's lowest weight and lowest row number */
    global struct query *states;
    global ulong *lists;
    uint hamming_bits; /* 0 for Tanimoto */
};

/* A launch takes `turns` tiles, `stride` apart, from `first_tile` on. It leaves out those that are
 * `seen_tile` modulo `seen_stride`, a power of two, which earlier rounds took. */
#define PROBLEM                                                                                    \
    PACKED(queries), PACKED(rows), INPUT(row_numbers), INPUT(tiles), OUTPUT(states),               \
        OUTPUT(lists), uint hamming_bits, uint first_tile, uint stride, uint turns,                \
        uint seen_stride, uint seen_tile
#define UNPACK_PROBLEM                                                                             \
    const struct search search = {PACKED_OF(queries),                                              \
                                  PACKED_OF(rows),                                                 \
                                  AT(const uint, row_numbers),                                     \
                                  AT(const uint2, tiles),                                          \
                                  AT(struct query, states),                                        \
                                  AT(ulong, lists),                                                \
                                  hamming_bits};                                                   \
    struct walk walk = start_walk(search, first_tile, stride, turns, seen_stride, seen_tile)

/* A group's share: TILE_M queries, and a slice of every so many turns, since hits gather at some
 * weights. Neighbouring groups take the same slice, so that they share its rows in the cache. The
 * slices are odd in number, so none meets two seen tiles in a row. */
struct walk {
    uint first_query, tile, stride, end, seen_mask, seen_tile;
};

INLINE struct walk start_walk(struct search search, uint first_tile, uint stride, uint turns,
                              uint seen_stride, uint seen_tile) {
    uint across = DIVIDE_UP(search.queries.lines, TILE_M), group = get_group_id(0);
    uint slices = (uint)get_num_groups(0) / across, slice = group / across;
    uint first_query = group % across * TILE_M,
         last_query = min(first_query + TILE_M, search.queries.lines) - 1;
    /* Queries are in order of weight wherever their bands differ. */
    uint band_begin = search.states[first_query].first_tile,
         band_end = search.states[last_query].end_tile;
    uint band_turn = DIVIDE_UP(sub_sat(band_begin, first_tile), stride);
    uint begin = slice + DIVIDE_UP(sub_sat(band_turn, slice), slices) * slices;
    /* It stands one turn before its first. */
    return (struct walk){first_query,     first_tile + (begin - slices) * stride,
                         slices * stride, min(first_tile + turns * stride, band_end),
                         seen_stride - 1, seen_tile};
}

INLINE bool next_tile(struct walk *walk) {
    walk->tile += walk->stride;
    if ((walk->tile & walk->seen_mask) == walk->seen_tile)
        walk->tile += walk->stride;
    return walk->tile < walk->end;
}

/* What a scan keeps at hand of a query. One past the last is too heavy for any row to match. */
struct asker {
    ulong limit;
    uint weight;
};

INLINE struct asker asker_at(struct search search, uint query) {
    return query < search.queries.lines
               ? (struct asker){search.states[query].limit, search.queries.sums[query]}
               : (struct asker){make_hit(1, 1, 0), 1 << 20};
}

/* Only NVIDIA says how exact native_divide is. */
#ifdef PTX
#define QUICK_DIVIDE native_divide
#else
#define QUICK_DIVIDE(x, y) ((x) / (y))
#endif

/* The fewest common bits with which a row of this weight or more could reach the limit's score,
 * doubled, plus one if so many would only tie with it. */
INLINE int bound_for(struct search search, struct asker asker, uint row_weight) {
    uint weights = asker.weight + row_weight;
    uint numerator = numerator_of(asker.limit), divisor = numerator + denominator_of(asker.limit);
    if (search.hamming_bits)
        return numerator + weights + 1 - search.hamming_bits;
    /* Rounds a quotient up exactly: the float gets within one of it. */
    uint nearest = (uint)(QUICK_DIVIDE((float)numerator * (float)weights, (float)divisor) + 0.5f);
    long excess = (ulong)nearest * divisor - (ulong)numerator * weights;
    return 2 * (nearest + (excess < 0)) + (excess == 0);
}

/* Rows that all come after the limit's lose a tie, which keeps runs of duplicates cheap. */
INLINE int settle_bound(int bound, struct asker asker, uint lowest_row) {
    return (bound + (lowest_row > row_of(asker.limit))) >> 1;
}

INLINE int fewest_common(struct search search, struct asker asker, uint2 tile) {
    return settle_bound(bound_for(search, asker, tile.x), asker, tile.y);
}

/* Scores a pair, and says whether its query wants it. */
INLINE bool score_pair(struct search search, uint query, uint position, uint common, ulong *hit) {
    uint at = min(position, search.rows.lines - 1), row = search.row_numbers[at];
    uint either = search.queries.sums[query] + search.rows.sums[at] - common;
    global const struct query *state = search.states + query;
    *hit = search.hamming_bits ? make_hit(search.hamming_bits - (either - common), 1, row)
                               : make_hit(common, max(either, 1u), row);
    return (position == at) & !is_better(state->limit, *hit) & ((int)row != state->own_row) &
           ((int)row >= state->lowest_row);
}

INLINE uint claim_place(struct search search, uint query) {
    return atomic_inc(&search.states[query].count);
}

INLINE void store_hit(struct search search, uint query, uint place, ulong hit) {
    if (place < search.states[query].capacity)
        search.lists[search.states[query].first + place] = hit;
}

INLINE void offer_pair(struct search search, uint query, uint position, uint common) {
    ulong hit;
    if (score_pair(search, query, position, common, &hit))
        store_hit(search, query, claim_place(search, query), hit);
}

#endif
