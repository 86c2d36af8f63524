/* Gives the survivors of a scan their true scores. An item scores one hit at a time, and the groups
 * of a launch are dealt to the queries in turn. */
#include "search/vectors/score.cl"

#define CACHE_LINE 64

/* Where an unsettled hit's row is in the segment. A hit of byte codes names its position. One of
 * one-bit codes names its row, which may be another segment's; it then comes out past the end. */
INLINE uint ordinal_of(struct search search, ulong hit, bool by_position) {
    return by_position ? search.ordinals[row_of(hit)] : row_of(hit) - search.base_row;
}

INLINE uint true_key(struct scorer scorer, uint query, uint ordinal) {
    struct vector row = vector_at(scorer.rows, ordinal - scorer.first_ordinal);
    global const float8 *own = query_steps(scorer, query);
    for (uint at = 0; GROUP == 1 && at < scorer.rows.pitch; at += CACHE_LINE)
        prefetch_line(row.at + at);

    /* The loads of several steps are all under way before the first is needed. */
    float8 sums = 0;
    uint step = 0;
    bool is_plain = row.element == FLOAT32 && IS_ALIGNED(row.at, sizeof(float4));
    for (; is_plain && step + STEPS <= row.dimensions / STEP_ELEMENTS; step += STEPS) {
        global const float4 *halves = (global const float4 *)row.at + 2 * step;
        UNROLL
        for (uint i = 0; i < STEPS; i++)
            sums =
                add_terms(sums, own[step + i],
                          scaled(row, (float8)(halves[2 * i], halves[2 * i + 1])), is_dot(scorer));
    }
    for (; step < scorer.steps; step++)
        sums = add_terms(sums, own[step], load_step(row, step), is_dot(scorer));
    return key_of_sums(scorer, query, row, sums);
}

KERNEL void rescore(SEARCH, SCORER, uint first_query, uint query_count, uint segment_rows,
                    uint by_position) {
    const struct search search = SEARCH_ARGUMENTS;
    const struct scorer scorer = SCORER_ARGUMENTS;
    uint query = first_query + (uint)get_group_id(0) % query_count;
    uint first = (uint)get_group_id(0) / query_count * GROUP + get_local_id(0);
    uint items = (uint)get_num_groups(0) / query_count * GROUP;
    const struct query_state state = list_state(search, query);
    global ulong *hits = search.lists + state.first;
    for (uint at = state.settled + first; at < state.count; at += items) {
        uint ordinal = ordinal_of(search, hits[at], by_position);
        if (ordinal < segment_rows)
            hits[at] = make_hit(true_key(scorer, query, ordinal), search.base_row + ordinal);
    }
}

/* For the host to score them instead. A group writes the ordinals of its query's unsettled hits to
 * `words`, from that query's start; or, once `words` holds their keys, takes those. */
KERNEL void exchange(SEARCH, INPUT(starts), OUTPUT(words), uint segment_rows, uint by_position,
                     uint takes_keys) {
    const struct search search = SEARCH_ARGUMENTS;
    const struct query_state state = list_state(search, get_group_id(0));
    global ulong *hits = search.lists + state.first + state.settled;
    global uint *words = AT(uint, words) + AT(const uint, starts)[get_group_id(0)];
    for (uint at = get_local_id(0); at < state.count - state.settled; at += GROUP) {
        uint ordinal = ordinal_of(search, hits[at], by_position);
        if (!takes_keys)
            words[at] = ordinal;
        else if (ordinal < segment_rows)
            hits[at] = make_hit(words[at], search.base_row + ordinal);
    }
}
