/* No share of a ceiling passes 100% without a reason. */
#include "reports/report.h"
#include "testing.h"

/* Every ceiling is 100, and the cache holds 64 MiB. */
static const char *reason_for(struct result result, double rate, size_t bytes) {
    struct report report = {.device.cache_bytes = 64 * MIB, .ceilings = {0, 100, 100, 100, 100}};
    result.outcome = (struct outcome){.unit = "B/s", .bytes = bytes, .rate = rate};
    result.outcome.timing = (struct timing){.samples = 9, .seconds = 1, .spread = 0.02};
    const char *reason = explain_excess(&report, &result);
    return reason ? reason : "none";
}

TEST(a_rate_of_memory) {
    struct result read = {.ceiling = READ_CEILING, .suite = &bandwidth_suite};
    assert_string_equal(reason_for(read, 100, GIB), "none");
    assert_string_equal(reason_for(read, 101, GIB), "over by less than its spread");
    assert_string_equal(reason_for(read, 500, MIB), "may be cached");
    assert_string_equal(reason_for(read, 120, 128 * MIB), "may be partly cached");
    assert_string_equal(reason_for(read, 120, GIB), "faster than the probe of the ceiling ran");
    read.suite = &pack_suite;
    assert_string_equal(reason_for(read, 120, GIB), "counts writes too");
}

TEST(a_rate_of_arithmetic) {
    struct result product = {.ceiling = FP32_CEILING, .suite = &sgemm_suite};
    assert_string_equal(reason_for(product, 120, MIB), "faster than the probe of the ceiling ran");
    product.test.sgemm.args.math = BITMILL_MATH_SPLIT;
    assert_string_equal(reason_for(product, 200, MIB), "may use tensor cores");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rate_of_memory),
        cmocka_unit_test(a_rate_of_arithmetic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
