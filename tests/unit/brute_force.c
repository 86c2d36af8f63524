/* The search reference must give the defined scores, and object to each way in which a list of
 * hits can be wrong. */
#include "search/brute_force.h"
#include "search/true_scores.h"
#include "testing.h"

#include <math.h>

static float score_of(bitmill_metric metric, const float *x, const float *y, size_t dimensions) {
    static struct scored_vector query, row;
    load_scored_vector(metric, BITMILL_ELEMENT_FLOAT32, x, dimensions, &query);
    load_scored_vector(metric, BITMILL_ELEMENT_FLOAT32, y, dimensions, &row);
    return true_float_score(metric, &query, &row);
}

TEST(sums_follow_the_defined_order_and_fuse_nothing) {
    const float ones[] = {1, 1, 1, 1, 1, 1, 1, 1, 1}, big = 0x1p24F;
    /* 2^24 + 1 rounds to 2^24, so a 1 counts only if the large terms cancel before it joins. */
    assert_true(score_of(BITMILL_DOT, ones, (float[9]){big, 1, 1, 1, 1, [8] = -big}, 9) == 4);
    assert_true(score_of(BITMILL_DOT, ones, (float[9]){big, 1, 1, 1, -big}, 9) == 3);
    assert_true(score_of(BITMILL_DOT, ones, (float[9]){big, 1, -big, 1, 1}, 9) == 2);

    /* A fused multiply-add would keep the 2^-24 of (1 + 2^-12)^2. */
    const float x[9] = {-1, [8] = 1 + 0x1p-12F}, y[9] = {1, [8] = 1 + 0x1p-12F};
    assert_true(score_of(BITMILL_DOT, x, y, 9) == 0x1p-11F);
    assert_true(score_of(BITMILL_L2, (float[]){0x1p-70F}, (float[]){0}, 1) == 0x1p-140F);
    assert_false(signbit(score_of(BITMILL_DOT, (float[]){-1}, (float[]){0}, 1)));
}

TEST(cosine_holds_at_any_scale) {
    const float tiny[] = {0x3p-149F, 0x4p-149F}, vast[] = {0x3p125F, 0x4p125F}, zero[] = {0, 0};
    assert_true(score_of(BITMILL_COSINE, tiny, vast, 2) == 1);
    assert_float_equal(score_of(BITMILL_COSINE, tiny, (float[]){-1, 0}, 2), -0.6F, 1e-6F);
    assert_true(score_of(BITMILL_COSINE, zero, vast, 2) == 0);
    assert_true(score_of(BITMILL_COSINE, zero, zero, 2) == 0);
}

TEST(halves_convert_exactly) {
    static struct scored_vector vector;
    const uint16_t halves[] = {0x3C00, 0xC100, 0x0001, 0x03FF, 0x0400, 0x7BFF};
    const float due[] = {1, -2.5F, 0x1p-24F, 0x3FFp-24F, 0x1p-14F, 65504};
    load_scored_vector(BITMILL_DOT, BITMILL_ELEMENT_FLOAT16, halves, COUNT_OF(halves), &vector);
    assert_memory_equal(vector.values, due, sizeof due);
}

/* Rows 10 to 15 of one dimension, whose scores are their values. Row 14 is filtered out, and row
 * 15 is removed. */
static struct comparison judged(size_t code_bits, size_t count, const bitmill_float_hit *hits) {
    const float values[] = {1, 3, 2, 3, 8, 9}, query = 1;
    struct searched_rows searched = {.rows = {.rows = COUNT_OF(values),
                                              .input.host = values,
                                              .row_bytes = sizeof *values,
                                              .element = BITMILL_ELEMENT_FLOAT32,
                                              .dimensions = 1,
                                              .code_bits = code_bits},
                                     .numbers = (uint64_t[]){10, 11, 12, 13, 14, 15},
                                     .removed = (bool[6]){[5] = true},
                                     .filtered_out = (bool[6]){[4] = true}};
    bitmill_search_args args = {
        .metric = BITMILL_DOT, .queries.host = &query, .k = 2, .candidates = 3};
    struct comparison comparison = {0};
    compare_search(&searched, &args, 0, (struct hit_list){count, .float_hits = hits}, &comparison);
    return comparison;
}

#define HITS(...)                                                                                  \
    COUNT_OF(((bitmill_float_hit[]){__VA_ARGS__})), (bitmill_float_hit[]) {                        \
        __VA_ARGS__                                                                                \
    }

TEST(a_wrong_list_is_caught_whether_or_not_hits_may_be_missed) {
    for (size_t bits = 1; bits <= 8; bits += 7) {
        assert_false(judged(bits, HITS({11, 3}, {13, 3})).failed);
        assert_true(judged(bits, HITS({13, 3}, {11, 3})).failed);
        assert_true(judged(bits, HITS({11, 3}, {11, 3})).failed);
        assert_true(judged(bits, HITS({11, 3}, {13, nextafterf(3, 0)})).failed);
        assert_true(judged(bits, HITS({14, 8}, {11, 3})).failed);
        assert_true(judged(bits, HITS({15, 9}, {11, 3})).failed);
        assert_true(judged(bits, HITS({1, 3}, {13, 3})).failed);
        assert_true(judged(bits, HITS({11, 3})).failed);
        assert_true(judged(bits, HITS({11, 3}, {13, 3}, {12, 2})).failed);
    }
}

TEST(a_missed_hit_fails_an_exact_search_and_lowers_the_recall_of_another) {
    assert_true(judged(8, HITS({11, 3}, {12, 2})).failed);
    struct comparison comparison = judged(1, HITS({11, 3}, {12, 2}));
    assert_false(comparison.failed);
    assert_true(recall_of(&comparison) == 0.5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_follow_the_defined_order_and_fuse_nothing),
        cmocka_unit_test(cosine_holds_at_any_scale),
        cmocka_unit_test(halves_convert_exactly),
        cmocka_unit_test(a_wrong_list_is_caught_whether_or_not_hits_may_be_missed),
        cmocka_unit_test(a_missed_hit_fails_an_exact_search_and_lowers_the_recall_of_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
