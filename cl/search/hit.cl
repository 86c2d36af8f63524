/* Hits, thresholds, and what all the kernels of a pass are given. host/ops/search/launch.h mirrors
 * it. */
#ifndef SEARCH_HIT_CL
#define SEARCH_HIT_CL

#include "lib/packed.cl"
#include "search/tile.cl"

/* A hit is one word: the metric's key for the score in 34 bits, and the row in 30. The row counts
 * from the shard's first and is stored inverted, so that of two equal keys the larger word is the
 * better hit. */
#define ROW_BITS 30
#define LAST_ROW ((1u << ROW_BITS) - 1)

INLINE ulong make_hit(ulong key, uint row) {
    return key << ROW_BITS | (LAST_ROW - row);
}

INLINE ulong key_of(ulong hit) {
    return hit >> ROW_BITS;
}

INLINE uint row_of(ulong hit) {
    return ~(uint)hit & LAST_ROW;
}

/* The keys of vectors take only 32 bits. This further bit marks a candidate: a hit whose key is not
 * yet its true score. */
#define CANDIDATE_KEY (1ul << 33)
#define CANDIDATE (CANDIDATE_KEY << ROW_BITS)

/* A place in the order of hits: a higher fraction comes first, and then a lower row. As a threshold
 * it is the last place that is still wanted. A cutoff has the row INT_MAX, which every tie beats,
 * or -1 if it is exclusive. */
struct rank {
    uint numerator, denominator;
    int row;
};

INLINE bool reaches(struct rank x, struct rank threshold) {
    ulong own = (ulong)x.numerator * threshold.denominator;
    ulong wanted = (ulong)threshold.numerator * x.denominator;
    return (own > wanted) | ((own == wanted) & (x.row <= threshold.row));
}

struct query_state {
    struct rank threshold;
    uint first,
        capacity;      /* its list; once its results are written, `first` is where the hits went */
    uint count;        /* goes on past the capacity */
    ushort overflowed; /* in some round */
    ushort longest;    /* vectors: the most hits that reached a threshold, up to USHRT_MAX */
    uint first_tile, end_tile; /* its band: no other tile of the segment can meet the cutoff */
    uint top_key;              /* the candidates that reach this key are reranked first */
    int first_excluded, end_excluded; /* the rows from the one up to the other are no hits */
};

/* Some queries, and one segment's rows. A query goes by its line, and a row by its position. */
struct search {
    struct packed queries, rows;
    global const float4 *query_terms; /* vectors: what the metric needs beside the codes */
    global const float *row_terms;
    global const uint
        *ordinals; /* by position: the row's place in the segment; null for raw vectors */
    global const uint4 *tiles; /* what the metric's bound needs to know of each */
    global const uint *live;   /* a bit for each ordinal; null if all positions are live */
    global struct query_state *states;
    global ulong *lists;
    uint4 parameters; /* of the metric */
    uint used_chunks; /* of a line; the rest is padding */
    uint base_row;    /* of the segment in its shard */

    /* Null unless the queries have filters. A mask is the number of its bits, and then a bit for
     * each row number. Rows have `numbers`, by ordinal, or if that is null count up from
     * `first_number`. */
    global const ulong *masks;
    global const uint *mask_starts; /* by query */
    global const ulong *numbers;
    ulong first_number;
};

#define SEARCH                                                                                     \
    PACKED(queries), PACKED(rows), INPUT(query_terms), INPUT(row_terms), INPUT(ordinals),          \
        INPUT(tiles), INPUT(live), OUTPUT(states), OUTPUT(lists), uint4 parameters,                \
        uint used_chunks, uint base_row, INPUT(masks), INPUT(mask_starts), INPUT(numbers),         \
        ulong first_row_number
#define SEARCH_ARGUMENTS                                                                           \
    ((struct search){.queries = PACKED_OF(queries),                                                \
                     .rows = PACKED_OF(rows),                                                      \
                     .query_terms = AT(const float4, query_terms),                                 \
                     .row_terms = AT(const float, row_terms),                                      \
                     .ordinals = OPTIONAL(const uint, ordinals),                                   \
                     .tiles = AT(const uint4, tiles),                                              \
                     .live = OPTIONAL(const uint, live),                                           \
                     .states = AT(struct query_state, states),                                     \
                     .lists = AT(ulong, lists),                                                    \
                     .parameters = parameters,                                                     \
                     .used_chunks = used_chunks,                                                   \
                     .base_row = base_row,                                                         \
                     .masks = OPTIONAL(const ulong, masks),                                        \
                     .mask_starts = AT(const uint, mask_starts),                                   \
                     .numbers = OPTIONAL(const ulong, numbers),                                    \
                     .first_number = first_row_number})

/* These go field by field, since NVIDIA's compiler copies a whole struct a byte at a time. */
INLINE struct rank threshold_of(struct search search, uint query) {
    global const struct rank *threshold = &search.states[query].threshold;
    return (struct rank){.numerator = threshold->numerator,
                         .denominator = threshold->denominator,
                         .row = threshold->row};
}

INLINE void set_threshold(global struct query_state *state, struct rank threshold) {
    state->threshold.numerator = threshold.numerator;
    state->threshold.denominator = threshold.denominator;
    state->threshold.row = threshold.row;
}

INLINE uint tile_count(struct search search) {
    return DIVIDE_UP(search.rows.lines, TILE_ROWS);
}

/* The threshold's row as an ordinal of this segment, which may lie outside it. */
INLINE int threshold_ordinal(struct search search, struct rank threshold) {
    return threshold.row - (int)search.base_row;
}

INLINE bool is_live(struct search search, uint ordinal) {
    return !search.live || search.live[ordinal / 32] >> ordinal % 32 & 1;
}

INLINE bool passes_filter(struct search search, uint query, uint ordinal) {
    if (!search.masks)
        return true;
    global const ulong *mask = search.masks + search.mask_starts[query];
    ulong number = search.numbers ? search.numbers[ordinal] : search.first_number + ordinal;
    return number < mask[0] && mask[1 + number / 64] >> number % 64 & 1;
}

/* Whether the query may have this row as a hit at all. */
INLINE bool is_eligible(struct search search, uint query, uint ordinal) {
    global const struct query_state *state = search.states + query;
    int row = search.base_row + ordinal;
    return is_live(search, ordinal) & passes_filter(search, query, ordinal) &
           ((row < state->first_excluded) | (row >= state->end_excluded));
}

INLINE uint claim_place(struct search search, uint query) {
    return atomic_inc(&search.states[query].count);
}

/* Returns false if the list had no room. */
INLINE bool store_hit(struct search search, uint query, uint place, ulong hit) {
    bool has_room = place < search.states[query].capacity;
    if (has_room)
        search.lists[search.states[query].first + place] = hit;
    return has_room;
}

#endif
