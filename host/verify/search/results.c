/* Receives the results of a case of search, and compares them with the reference's. */
#include "search_state.h"
#include "true_scores.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define HIT_BYTES ((size_t)16)
_Static_assert(sizeof(bitmill_hit) == HIT_BYTES && sizeof(bitmill_float_hit) == HIT_BYTES,
               "one array holds hits of either kind");

/* The first query from `query` on for which the callback should be called. */
static uint64_t next_live_query(const struct search_case *test, uint64_t query) {
    const bool *removed = test->args.all_pairs ? test->state->removed : NULL;
    while (removed && query < queries_of(test) && removed[query])
        query++;
    return query;
}

/* Stores a query's hits in the verified run. Timed runs discard them. */
static bool keep_list(const struct search_case *test, uint64_t query, const void *hits,
                      size_t count) {
    struct search_state *state = test->state;
    if (state->has_run)
        return true;
    state->out_of_order |=
        query != next_live_query(test, state->next_query) || query >= queries_of(test);
    if (state->out_of_order)
        return false;
    if (state->list_total + count > state->capacity) {
        state->capacity = 2 * (state->list_total + count);
        char *grown = realloc(state->hits, state->capacity * HIT_BYTES);
        state->out_of_memory = !grown;
        if (!grown)
            return false;
        state->hits = grown;
    }
    if (count)
        memcpy(state->hits + state->list_total * HIT_BYTES, hits, count * HIT_BYTES);
    state->lists[query] = (struct kept_list){state->list_total, count};
    state->list_total += count;
    state->next_query = query + 1;
    return true;
}

static bool keep_bit_list(void *user, uint64_t query, const bitmill_hit *hits, size_t count) {
    return keep_list(user, query, hits, count);
}

static bool keep_float_list(void *user, uint64_t query, const bitmill_float_hit *hits,
                            size_t count) {
    return keep_list(user, query, hits, count);
}

static void *poisoned_memory(struct trial *trial, size_t count, size_t size) {
    void *memory = trial_memory(trial, size_product(count, size));
    return memory ? memset(memory, POISON & 0xFF, count * size) : NULL;
}

void add_results(struct trial *trial, struct search_case *test) {
    struct search_state *state = test->state;
    bitmill_search_args *args = &test->args;
    size_t queries = queries_of(test);
    bool vectors = holds_vectors(&test->rows);
    args->counts = state->counts = poisoned_memory(trial, queries, sizeof *state->counts);
    if (test->result_form == AS_ARRAY) {
        void *hits = state->hits =
            poisoned_memory(trial, size_product(queries, args->k), HIT_BYTES);
        args->hits = vectors ? NULL : hits;
        args->float_hits = vectors ? hits : NULL;
    }
    if (test->result_form == AS_LISTS) {
        state->lists = trial_memory(trial, size_product(queries, sizeof *state->lists));
        args->on_hits = vectors ? NULL : keep_bit_list;
        args->on_float_hits = vectors ? keep_float_list : NULL;
        args->user = test;
    }
}

static struct hit_list list_of(const struct search_case *test, size_t query) {
    const struct search_state *state = test->state;
    struct hit_list list = {.count = state->counts[query]};
    if (!state->hits)
        return list;
    size_t start = test->result_form == AS_ARRAY ? query * test->args.k : state->lists[query].start;
    const void *hits = state->hits + start * HIT_BYTES;
    if (holds_vectors(&test->rows))
        list.float_hits = hits;
    else
        list.hits = hits;
    return list;
}

static void check_padding(const struct search_case *test, size_t query, struct hit_list list,
                          struct comparison *comparison) {
    double worst = test->args.metric == BITMILL_L2 ? INFINITY : -INFINITY;
    for (size_t i = list.count; list.float_hits && i < test->args.k; i++) {
        expect_bits(comparison, query, BITMILL_NO_ROW, list.float_hits[i].row);
        expect_near(comparison, query, worst, 0, list.float_hits[i].score);
    }
    for (size_t i = list.count; list.hits && i < test->args.k; i++) {
        expect_bits(comparison, query, BITMILL_NO_ROW, list.hits[i].row);
        expect_integer(comparison, query, 0, list.hits[i].score.numerator);
        expect_integer(comparison, query, 1, list.hits[i].score.denominator);
    }
}

/* A mismatch's index is the first query whose list is missing or out of order. */
static void check_lists(const struct search_case *test, struct comparison *comparison) {
    const struct search_state *state = test->state;
    uint64_t expected = next_live_query(test, state->next_query);
    expect_integer(comparison, expected, (int64_t)queries_of(test),
                   state->out_of_order ? -1 : (int64_t)expected);
    for (size_t query = 0; query < expected; query++)
        expect_integer(comparison, query, (int64_t)state->lists[query].count,
                       (int64_t)state->counts[query]);
}

static void check_recall(const struct search_case *test, struct comparison *comparison) {
    if (comparison->failed || recall_of(comparison) >= test->least_recall)
        return;
    snprintf(comparison->expected, VALUE_BYTES, "at least %g", test->least_recall);
    snprintf(comparison->actual, VALUE_BYTES, "a recall of %.3f", recall_of(comparison));
    comparison->failed = true;
}

void compare_results(const struct search_case *test, struct comparison *comparison) {
    const struct search_state *state = test->state;
    comparison->out_of_memory = state->out_of_memory;
    if (test->result_form == AS_LISTS)
        check_lists(test, comparison);
    size_t wanted = queries_within_budget(&state->searched, comparison);
    FOR_SAMPLE(query, comparison, queries_of(test), wanted) {
        struct hit_list list = list_of(test, query);
        /* A count beyond k would lead outside the array. */
        if (test->result_form == AS_ARRAY && list.count > test->args.k)
            expect_integer(comparison, query, (int64_t)test->args.k, (int64_t)list.count);
        struct searched_rows searched = state->searched;
        searched.filter_varies = state->filter_count > 1;
        if (searched.filtered_out)
            searched.filtered_out += query % state->filter_count * test->rows.rows;
        compare_search(&searched, &test->args, query, list, comparison);
        if (test->result_form == AS_ARRAY)
            check_padding(test, query, list, comparison);
        for (size_t i = 0; list.float_hits && i < list.count && !comparison->failed; i++)
            expect_bits(comparison, query, 0, list.float_hits[i].reserved);
    }
    check_recall(test, comparison);
}
