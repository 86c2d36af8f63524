/* The direct scan for GPUs, tiled like a matrix product. A group takes TILE_M queries against
 * TILE_N rows, through local memory, TILE_K steps at a time. An item holds all eight running sums
 * of ITEM_M x ITEM_N pairs. */
#include "search/vectors/direct.cl"

#define ACROSS (TILE_N / ITEM_N)
#define DOWN (TILE_M / ITEM_M)

/* A large tile has a compute unit to itself, so it hides the waits for memory by fetching the next
 * steps while it adds these. A small one leaves that to other groups, and fits Intel's registers.
 */
#if ITEM_M * ITEM_N > 4
#define IS_LARGE true
#define UNROLLED_STEPS 2
#else
#define IS_LARGE false
#define UNROLLED_STEPS 1
#endif

#if TILE_M * TILE_K != GROUP || TILE_N * TILE_K != GROUP || ACROSS * DOWN != GROUP
#error "an item must fetch one step of one query, and one of one row"
#endif

/* A step's halves lie apart, so that neighbouring items read neighbouring float4s. The padding
 * keeps the items that write one vector's steps off each other's banks. */
struct staged {
    float4 halves[TILE_K][2][TILE_N + 1];
};

INLINE void stage_step(local struct staged *staged, float8 step) {
    uint item = get_local_id(0);
    staged->halves[item % TILE_K][0][item / TILE_K] = step.lo;
    staged->halves[item % TILE_K][1][item / TILE_K] = step.hi;
}

INLINE float8 staged_step(local const struct staged *staged, uint step, uint vector) {
    return (float8)(staged->halves[step][0][vector], staged->halves[step][1][vector]);
}

/* `multiplies` is a constant wherever this is inlined. */
INLINE void add_staged_terms(float8 sums[ITEM_M][ITEM_N], local const struct staged *queries,
                             local const struct staged *rows, bool multiplies) {
    uint item = get_local_id(0);
    UNROLL_BY(UNROLLED_STEPS)
    for (uint step = 0; step < TILE_K; step++) {
        float8 own[ITEM_N];
        UNROLL
        for (uint j = 0; j < ITEM_N; j++)
            own[j] = staged_step(rows, step, j * ACROSS + item % ACROSS);
        UNROLL
        for (uint i = 0; i < ITEM_M; i++) {
            float8 query = staged_step(queries, step, i * DOWN + item / ACROSS);
            UNROLL
            for (uint j = 0; j < ITEM_N; j++)
                sums[i][j] = add_terms(sums[i][j], query, own[j], multiplies);
        }
    }
}

/* An item's share of the next steps. */
struct fetched {
    float8 query, row;
};

INLINE struct fetched fetch_own(global const float8 *query, struct vector row, uint step,
                                uint steps) {
    return (struct fetched){.query = step < steps ? query[step] : 0,
                            .row = step < steps ? load_unscaled(row, step) : 0};
}

INLINE void score_block(struct search search, struct scorer scorer, uint first_query, uint left,
                        local struct staged *queries, local struct staged *rows) {
    uint item = get_local_id(0), own_step = item % TILE_K;
    global const float8 *query = query_or_last(search, scorer, first_query + item / TILE_K);
    struct vector row = row_or_last(search, scorer, left + item / TILE_K);
    float8 sums[ITEM_M][ITEM_N];
    UNROLL
    for (uint i = 0; i < ITEM_M * ITEM_N; i++)
        sums[i / ITEM_N][i % ITEM_N] = 0;

    struct fetched next;
    if (IS_LARGE)
        next = fetch_own(query, row, own_step, scorer.steps);
    for (uint first = 0; first < scorer.steps; first += TILE_K) {
        if (!IS_LARGE)
            next = fetch_own(query, row, first + own_step, scorer.steps);
        barrier(CLK_LOCAL_MEM_FENCE);
        stage_step(queries, next.query);
        stage_step(rows, scaled(row, next.row));
        barrier(CLK_LOCAL_MEM_FENCE);
        if (IS_LARGE)
            next = fetch_own(query, row, first + TILE_K + own_step, scorer.steps);
        if (is_dot(scorer))
            add_staged_terms(sums, queries, rows, true);
        else
            add_staged_terms(sums, queries, rows, false);
    }
    UNROLL
    for (uint i = 0; i < ITEM_M * ITEM_N; i++)
        offer_sums(search, scorer, first_query + i / ITEM_N * DOWN + item / ACROSS,
                   left + i % ITEM_N * ACROSS + item % ACROSS, sums[i / ITEM_N][i % ITEM_N]);
}

KERNEL void scan(SEARCH, ROUND, SCORER) {
    local struct staged staged_queries, staged_rows;
    const struct search search = SEARCH_ARGUMENTS;
    const struct scorer scorer = SCORER_ARGUMENTS;
    struct cursor cursor = FIRST_CURSOR(search);
    while (next_tile(&cursor))
        for (uint left = cursor.tile * TILE_ROWS; left < tile_end(search, cursor.tile);
             left += TILE_N)
            score_block(search, scorer, cursor.first_query, left, &staged_queries, &staged_rows);
}
