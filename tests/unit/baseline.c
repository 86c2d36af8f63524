/* Where a result starts to count as slower than its baseline. */
#include "reports/baseline.h"
#include "testing.h"

static bool always(const void *user, const char *operation) {
    (void)user;
    (void)operation;
    return true;
}

/* The baseline took a second, and the tolerance is 5%. */
static enum change change_of(double old_spread, struct timing now) {
    json_t *baseline =
        json_pack("{s[{ss ss ss sf sf}]}", "results", "operation", "sgemm", "variant", "tiled",
                  "case", "8x8x8", "seconds", 1.0, "spread", old_spread);
    struct report report = {0};
    report_add(&report, (struct outcome){"sgemm", .variant = "tiled", "8x8x8", .timing = now});
    baseline_compare(baseline, 0.05, always, NULL, &report);
    enum change change = report.results[0].change;
    report_free(&report);
    json_decref(baseline);
    return change;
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tolerance_is_the_limit_for_steady_times),
        cmocka_unit_test(the_larger_spread_adds_to_the_limit),
        cmocka_unit_test(a_result_that_was_not_timed_is_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
