/* Where a result starts to count as slower than its baseline. */
#include "reports/baseline.h"
#include "testing.h"

static bool always(void *user, const char *operation) {
    (void)user;
    (void)operation;
    return true;
}

/* The user is a list of timings, whose last one repeats. */
static struct outcome next_timing(void *user, const struct result *result) {
    const struct timing *timings = user;
    unsigned turn = 0;
    while (turn <= result->retimings && timings[turn + 1].samples)
        turn++;
    return (struct outcome){"sgemm", .variant = "tiled", "8x8x8", .timing = timings[turn]};
}

/* The baseline took a second, and the tolerance is 5%. */
static struct result judged(double old_spread, struct timing timings[]) {
    json_t *baseline =
        json_pack("{s[{ss ss ss sf sf}]}", "results", "operation", "sgemm", "variant", "tiled",
                  "case", "8x8x8", "seconds", 1.0, "spread", old_spread);
    struct report report = {0};
    report_add(&report, (struct outcome){"sgemm", .variant = "tiled", "8x8x8", .timing = *timings});
    baseline_compare(baseline, &(struct rerun){0.05, always, next_timing, timings}, &report);
    struct result result = report.results[0];
    report_free(&report);
    json_decref(baseline);
    return result;
}

#define JUDGED(old_spread, ...) judged(old_spread, (struct timing[]){__VA_ARGS__, {0}})

static enum change change_of(double old_spread, struct timing now) {
    return JUDGED(old_spread, now).change;
}

TEST(the_tolerance_is_the_limit_for_steady_times) {
    assert_int_equal(change_of(0, (struct timing){9, 0.5}), HELD_UP);
    assert_int_equal(change_of(0, (struct timing){9, 1.04}), HELD_UP);
    assert_int_equal(change_of(0, (struct timing){9, 1.06}), SLOWER);
}

TEST(the_larger_spread_adds_to_the_limit) {
    assert_int_equal(change_of(0.10, (struct timing){9, 1.14, 0.02}), HELD_UP);
    assert_int_equal(change_of(0.02, (struct timing){9, 1.14, 0.10}), HELD_UP);
    assert_int_equal(change_of(0.10, (struct timing){9, 1.16, 0.10}), SLOWER);
}

TEST(a_result_that_was_not_timed_is_missing) {
    assert_int_equal(change_of(0, (struct timing){0}), MISSING);
}

TEST(only_a_suspect_is_timed_again_and_it_keeps_its_best) {
    assert_int_equal(JUDGED(0, {9, 1.04}).retimings, 0);
    struct result result = JUDGED(0, {9, 1.5}, {9, 1.6}, {9, 1.01}, {9, 0.5});
    assert_int_equal(result.retimings, 2);
    assert_true(result.outcome.timing.seconds == 1.01);
    assert_true(result.change == HELD_UP && !result.is_too_noisy);
}

TEST(timings_that_disagree_by_more_than_the_slowdown_are_too_noisy) {
    struct result result = JUDGED(0, {9, 1.2}, {9, 1.6}, {9, 1.3});
    assert_true(result.change == HELD_UP && result.is_too_noisy);
    result = JUDGED(0, {9, 2.2}, {9, 2.6}, {9, 2.3});
    assert_true(result.change == SLOWER && !result.is_too_noisy);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tolerance_is_the_limit_for_steady_times),
        cmocka_unit_test(the_larger_spread_adds_to_the_limit),
        cmocka_unit_test(only_a_suspect_is_timed_again_and_it_keeps_its_best),
        cmocka_unit_test(timings_that_disagree_by_more_than_the_slowdown_are_too_noisy),
        cmocka_unit_test(a_result_that_was_not_timed_is_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
