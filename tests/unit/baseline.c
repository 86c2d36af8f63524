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

/* The baseline took a second, and the tolerance is 5%. Its own spread excuses nothing. */
static struct result judged(struct timing timings[]) {
    json_t *baseline =
        json_pack("{s[{ss ss ss sf sf}]}", "results", "operation", "sgemm", "variant", "tiled",
                  "case", "8x8x8", "seconds", 1.0, "spread", 0.5);
    struct report report = {0};
    report_add(&report, (struct outcome){"sgemm", .variant = "tiled", "8x8x8", .timing = *timings});
    baseline_compare(baseline, &(struct rerun){0.05, always, next_timing, timings}, &report);
    struct result result = report.results[0];
    report_free(&report);
    json_decref(baseline);
    return result;
}

#define JUDGED(...) judged((struct timing[]){__VA_ARGS__, {0}})

TEST(the_tolerance_is_the_limit_whatever_the_spread) {
    assert_int_equal(JUDGED({9, 0.5}).change, NOT_SLOWER);
    assert_int_equal(JUDGED({9, 1.04, 2}).change, NOT_SLOWER);
    assert_int_equal(JUDGED({9, 1.06}).change, SLOWER);
    assert_int_equal(JUDGED({9, 1.06, 2}).change, SLOWER);
}

TEST(a_result_that_was_not_timed_is_missing) {
    assert_int_equal(JUDGED({0}).change, MISSING);
}

TEST(only_a_suspect_is_timed_again_and_it_keeps_its_best) {
    assert_int_equal(JUDGED({9, 1.04}).retimings, 0);
    struct result result = JUDGED({9, 1.5}, {9, 1.6}, {9, 1.01}, {9, 0.5});
    assert_int_equal(result.retimings, 2);
    assert_true(result.outcome.timing.seconds == 1.01);
    assert_true(result.change == NOT_SLOWER && !result.is_too_noisy);
}

TEST(one_wild_timing_does_not_excuse_a_slowdown) {
    struct result result = JUDGED({9, 1.87, 0.02}, {9, 9.0, 3}, {9, 1.9, 0.02});
    assert_true(result.change == SLOWER && !result.is_too_noisy);
    assert_int_equal(result.retimings, 4);
}

TEST(timing_goes_on_until_the_best_is_confirmed_or_beaten) {
#define SIX_UNCLEAR                                                                                \
    {9, 1.5}, {9, 3}, {9, 3}, {9, 3}, {9, 3}, {                                                    \
        9, 3                                                                                       \
    }
    struct result result = JUDGED(SIX_UNCLEAR, {9, 1.55});
    assert_true(result.change == SLOWER && !result.is_too_noisy && result.retimings == 6);
    result = JUDGED(SIX_UNCLEAR, {9, 1});
    assert_true(result.change == NOT_SLOWER && !result.is_too_noisy && result.retimings == 6);
}

TEST(a_result_that_stays_too_noisy_does_not_pass) {
    struct result result = JUDGED({9, 1.87, 0.9});
    assert_true(result.is_too_noisy && is_regression(&result));
    assert_int_equal(result.retimings, 24);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tolerance_is_the_limit_whatever_the_spread),
        cmocka_unit_test(a_result_that_was_not_timed_is_missing),
        cmocka_unit_test(only_a_suspect_is_timed_again_and_it_keeps_its_best),
        cmocka_unit_test(one_wild_timing_does_not_excuse_a_slowdown),
        cmocka_unit_test(timing_goes_on_until_the_best_is_confirmed_or_beaten),
        cmocka_unit_test(a_result_that_stays_too_noisy_does_not_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
