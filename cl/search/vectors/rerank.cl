/* Gives hits their true scores: those whose rows are among the `row_count` from the scorer's first.
 * A team scores one hit at a time, and the groups of a launch are dealt to the queries in turn. */
#include "search/vectors/score.cl"

/* On a GPU, each of a score's eight running sums has an item of its own. */
#if GROUP >= STEP_ELEMENTS
#define TEAM STEP_ELEMENTS
#else
#define TEAM 1
#endif
#define TEAMS (GROUP / TEAM)
#define CACHE_LINE 64

/* A hit's place among the scorer's rows; past their end if it is not one of them. */
INLINE uint place_of(struct search search, uint first_ordinal, ulong hit) {
    return row_of(hit) - search.base_row - first_ordinal;
}

/* A list that overflowed is of no use. */
INLINE uint usable_hits(struct query_state state) {
    return has_overflowed(state) ? 0 : state.count;
}

#if TEAM == 1
INLINE float8 team_sums(struct scorer scorer, uint query, struct vector row, bool has_row,
                        local float *exchange) {
    global const float8 *own = query_steps(scorer, query);
    float8 sums = 0;
    for (uint at = 0; has_row && at < row.dimensions * sizeof(float); at += CACHE_LINE)
        prefetch_line(row.at + at);
    for (uint step = 0; has_row && step < scorer.steps; step++)
        sums = add_terms(sums, own[step], load_step(row, step), is_dot(scorer));
    return sums;
}
#else
INLINE float add_term(float sum, float query, struct vector row, float element, bool multiplies) {
    float value = element * row.scale.x * row.scale.y;
    return sum + (multiplies ? query * value : (query - value) * (query - value));
}

/* The whole group must call it. */
INLINE float8 team_sums(struct scorer scorer, uint query, struct vector row, bool has_row,
                        local float *exchange) {
    global const float *own = (global const float *)query_steps(scorer, query);
    uint item = get_local_id(0), at = item % TEAM, end = has_row ? row.dimensions : 0;
    float sum = 0;
    /* STEPS loads are all under way before the first is needed. */
    for (; row.element == FLOAT32 && at + (STEPS - 1) * TEAM < end; at += STEPS * TEAM) {
        float elements[STEPS];
        UNROLL
        for (uint i = 0; i < STEPS; i++)
            elements[i] = ((global const float *)row.at + at)[i * TEAM];
        UNROLL
        for (uint i = 0; i < STEPS; i++)
            sum = add_term(sum, (own + at)[i * TEAM], row, elements[i], is_dot(scorer));
    }
    UNROLL_BY(4)
    for (; at < end; at += TEAM)
        sum = add_term(sum, own[at], row, load_element(row, at), is_dot(scorer));
    barrier(CLK_LOCAL_MEM_FENCE);
    exchange[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    return vload8(item / TEAM, exchange);
}
#endif

KERNEL void rerank(SEARCH, SCORER, uint row_count, uint first_query, uint query_count) {
    local float exchange[GROUP];
    const struct search search = SEARCH_ARGUMENTS;
    const struct scorer scorer = SCORER_ARGUMENTS;
    uint query = first_query + (uint)get_group_id(0) % query_count;
    uint slice = (uint)get_group_id(0) / query_count,
         slices = (uint)get_num_groups(0) / query_count;
    const struct query_state state = list_state(search, query);
    global ulong *hits = search.lists + state.first;
    uint count = usable_hits(state);
    for (uint first = slice * TEAMS; first < count; first += slices * TEAMS) {
        uint at = first + get_local_id(0) / TEAM;
        ulong hit = at < count ? hits[at] : 0;
        uint place = place_of(search, first_ordinal, hit);
        bool has_row = at < count && place < row_count;
        struct vector row = vector_at(scorer.rows, has_row ? place : 0);
        float8 sums = team_sums(scorer, query, row, has_row, exchange);
        if (has_row && get_local_id(0) % TEAM == 0)
            hits[at] = make_hit(key_of_sums(scorer, query, row, sums), row_of(hit));
    }
}

/* For the host to score them instead. A group writes the places of its query's hits to `words`,
 * from that query's start; or, once `words` holds their keys, takes those. */
KERNEL void exchange(SEARCH, uint first_ordinal, uint row_count, INPUT(starts), OUTPUT(words),
                     uint takes_keys) {
    const struct search search = SEARCH_ARGUMENTS;
    const struct query_state state = list_state(search, get_group_id(0));
    global ulong *hits = search.lists + state.first;
    global uint *words = AT(uint, words) + AT(const uint, starts)[get_group_id(0)];
    for (uint at = get_local_id(0); at < usable_hits(state); at += GROUP) {
        uint place = place_of(search, first_ordinal, hits[at]);
        if (!takes_keys)
            words[at] = place;
        else if (place < row_count)
            hits[at] = make_hit(words[at], row_of(hits[at]));
    }
}
