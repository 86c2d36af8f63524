/* The median, the spread and the choice of clock, on a wall clock that only the steps move. */
#include "harness.h"
#include "testing.h"

#include <math.h>

static double now;

/* Takes the place of the C library's. */
int clock_gettime(clockid_t clock_id, struct timespec *tp) {
    (void)clock_id;
    *tp = (struct timespec){(time_t)now, lround(fmod(now, 1) * 1e9)};
    return 0;
}

struct work {
    double seconds[3]; /* of the steps, over and over */
    double device_share;
    size_t steps, failing_step;
};

static double step(void *state) {
    struct work *work = state;
    double seconds = work->seconds[work->steps++ % COUNT_OF(work->seconds)];
    now += seconds;
    return work->steps == work->failing_step ? -1 : seconds * work->device_share;
}

static struct timing time_steady(double seconds, double device_share) {
    return time_repeatedly(step, &(struct work){{seconds, seconds, seconds}, device_share}, 1);
}

static void assert_timing(struct timing timing, double seconds, bool by_wall_clock) {
    assert_true(fabs(timing.seconds / seconds - 1) < 1e-3);
    assert_int_equal(timing.by_wall_clock, by_wall_clock);
}

TEST(a_believable_device_time_is_used) {
    assert_timing(time_steady(0.1, 0.9), 0.09, false);
}

TEST(a_short_kernel_may_be_mostly_launch) {
    assert_timing(time_steady(40e-6, 0.1), 4e-6, false);
}

TEST(the_wall_clock_overrules_times_too_short_too_long_or_absent) {
    assert_timing(time_steady(0.1, 1.0 / 42), 0.1, true);
    assert_timing(time_steady(0.1, 2), 0.1, true);
    assert_timing(time_steady(0.1, 0), 0.1, true);
}

TEST(outliers_move_the_spread_and_not_the_median) {
    struct timing timing = time_repeatedly(step, &(struct work){{0.01, 0.02, 0.09}, 1}, 1);
    assert_timing(timing, 0.02, false);
    assert_float_equal(timing.spread, (0.09 - 0.01) / 0.02, 1e-3);
}

TEST(slow_work_gets_a_warm_up_and_three_samples) {
    struct work work = {{10, 10, 10}, 1};
    assert_int_equal(time_repeatedly(step, &work, 1).samples, 3);
    assert_int_equal(work.steps, 4);
}

TEST(a_failed_step_leaves_no_time) {
    for (size_t failing = 1; failing <= 4; failing++) {
        struct work work = {{10, 10, 10}, 1, .failing_step = failing};
        assert_int_equal(time_repeatedly(step, &work, 1).samples, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_believable_device_time_is_used),
        cmocka_unit_test(a_short_kernel_may_be_mostly_launch),
        cmocka_unit_test(the_wall_clock_overrules_times_too_short_too_long_or_absent),
        cmocka_unit_test(outliers_move_the_spread_and_not_the_median),
        cmocka_unit_test(slow_work_gets_a_warm_up_and_three_samples),
        cmocka_unit_test(a_failed_step_leaves_no_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
