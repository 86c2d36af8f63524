/* Merging sorted lists of hits. */
#include "random.h"
#include "search/collect.h"
#include "testing.h"

enum {
    HITS = 60,
    MOST_RUNS = 12
};

TEST(the_result_does_not_depend_on_how_the_hits_were_divided) {
    struct random random = {1};
    any_hit all[HITS];
    for (uint32_t i = 0; i < HITS; i++) {
        /* In each five that tie, the rows rise. From one five to the next they fall. */
        uint64_t row = ((uint64_t)(HITS - i / 5) << 32) + i;
        all[i].of_bits = (bitmill_hit){row, {i / 5, 1}};
    }
    for (size_t trial = 0; trial < 500; trial++) {
        any_hit dealt[MOST_RUNS][HITS], merged[HITS + 1] = {{0}};
        struct hit_list runs[MOST_RUNS];
        size_t run_count = 1 + trial % MOST_RUNS, count = random_below(&random, HITS + 1);
        for (size_t run = 0; run < run_count; run++)
            runs[run] = (struct hit_list){dealt[run], 0};
        for (size_t i = 0; i < count; i++) {
            size_t run = random_below(&random, run_count);
            dealt[run][runs[run].count++] = all[i];
        }
        size_t most = random_below(&random, HITS + 1), due = smaller(most, count);
        assert_int_equal(
            merge_hits(known_metric(BITMILL_HAMMING, NULL), runs, run_count, most, merged), due);
        assert_memory_equal(merged, all, due * sizeof *all);
        assert_int_equal(merged[due].row, 0);
    }
}

TEST(fractions_are_compared_exactly) {
    /* Rows 2 and 3 tie in different terms. Rows 1 and 0 differ by less than a float can tell. */
    any_hit first[] = {{.of_bits = {0, {65534, 65535}}}, {.of_bits = {3, {1, 2}}}};
    any_hit second[] = {{.of_bits = {1, {65535, 65536}}}, {.of_bits = {2, {30000, 60000}}}};
    struct hit_list runs[] = {{first, 2}, {second, 2}};
    any_hit merged[4];
    assert_int_equal(merge_hits(known_metric(BITMILL_TANIMOTO, NULL), runs, 2, SIZE_MAX, merged),
                     4);
    const uint64_t due[] = {1, 0, 2, 3};
    for (size_t i = 0; i < COUNT_OF(due); i++)
        assert_int_equal(merged[i].row, due[i]);
}

TEST(no_runs_give_no_hits) {
    assert_int_equal(merge_hits(known_metric(BITMILL_HAMMING, NULL), NULL, 0, 5, NULL), 0);
}

TEST(the_public_call_merges_each_querys_lists) {
    const bitmill_float_hit first[] = {{7, 1}, {2, 4}, {9, 0}}, second[] = {{3, 1}, {1, 2}};
    uint64_t first_limits[] = {0, 2, 2, 3}, second_limits[] = {0, 2, 2, 2}, limits[4];
    const bitmill_hit_lists parts[] = {{first, first_limits}, {second, second_limits}};
    bitmill_float_hit hits[4];
    bitmill_merge_args args = {sizeof args, BITMILL_L2, 3, parts, 2, .k = 3, hits, limits};
    bitmill_error error;
    assert_int_equal(bitmill_merge(&args, &error), BITMILL_OK);
    const bitmill_float_hit due[] = {{3, 1}, {7, 1}, {1, 2}, {9, 0}};
    const uint64_t due_limits[] = {0, 3, 3, 4};
    assert_memory_equal(hits, due, sizeof due);
    assert_memory_equal(limits, due_limits, sizeof limits);

    second_limits[2] = 1;
    assert_int_equal(bitmill_merge(&args, &error), BITMILL_INVALID_ARGUMENT);
    assert_contains(error.message, "parts[1].limits falls after query 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_result_does_not_depend_on_how_the_hits_were_divided),
        cmocka_unit_test(fractions_are_compared_exactly),
        cmocka_unit_test(no_runs_give_no_hits),
        cmocka_unit_test(the_public_call_merges_each_querys_lists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
