/* The progress callback of every operation but search, on a device that claims to be so slow that
 * small problems take many launches. The harness checks the results. */
#include "context.h"
#include "harness.h"
#include "on_device.h"

static struct listener {
    const struct suite *suite;
    size_t turns, cancels_at; /* 0 for never */
    double fraction, longest_leap;
    bool went_back;
} listener;

static bool hear(void *user, double fraction) {
    struct listener *heard = user;
    heard->went_back |= fraction < heard->fraction;
    if (fraction - heard->fraction > heard->longest_leap)
        heard->longest_leap = fraction - heard->fraction;
    heard->fraction = fraction;
    return ++heard->turns != heard->cancels_at;
}

static bitmill_status run_listening(bitmill_context *own_context, struct trial *trial,
                                    const bitmill_call *call) {
    bitmill_call own = *call;
    own.on_progress = hear;
    own.user = &listener;
    return listener.suite->run(own_context, trial, &own);
}

static struct outcome run(const struct suite *suite, const char *variant, struct test_case test,
                          size_t cancels_at) {
    struct suite listening = *suite;
    listening.run = run_listening;
    listener = (struct listener){suite, .cancels_at = cancels_at};
    struct harness harness = {.seed = 1};
    assert_true(workspace_open(&harness.workspace, context, &outcome));
    struct outcome result = harness_run(&harness, &listening, variant, &test);
    workspace_close(&harness.workspace);
    return result;
}

static void assert_reports(const struct suite *suite, const char *variant, struct test_case test) {
    for (size_t on_host = 0; on_host < 2; on_host++) {
        test.on_host = on_host;
        assert_int_equal(run(suite, variant, test, 2).error.status, BITMILL_CANCELLED);
        assert_int_equal(listener.turns, 2);

        struct outcome result = run(suite, variant, test, 0);
        assert_string_equal(result.error.message, "");
        assert_int_equal(result.verdict, PASSED);
        assert_false(listener.went_back);
        assert_true(listener.fraction == 1);
        assert_true(listener.longest_leap < 0.6);
    }
}

TEST(popcount) {
    assert_reports(
        &popcount_suite, "portable",
        (struct test_case){.popcount = {.rows = 100003, .row_bytes = 9, .count_bytes = 1}});
    assert_reports(
        &popcount_suite, "portable",
        (struct test_case){.popcount = {.rows = 2, .row_bytes = 2 * MIB + 1, .count_bytes = 8}});
}

TEST(popcount_by_position) {
    bitmill_popcount_args args = {
        .rows = 500009, .row_bytes = 2, .count_bytes = 8, .column_bits = 1};
    assert_reports(&popcount_suite, "portable", (struct test_case){.popcount = args});
}

TEST(streams_of_fields) {
    struct test_case test = {.bitpack = {.count = 500009, .width = 19, .value_bits = 32}};
    assert_reports(&bitpack_suite, "portable", test);
    assert_reports(&bitunpack_suite, "portable", test);
}

TEST(bit_fields) {
    struct test_case test = {.bitfield = {.args = {.count = 500009, .word_bits = 32},
                                          .own_widths = true,
                                          .own_offsets = true}};
    assert_reports(&bitextract_suite, "portable", test);
    assert_reports(&bitinsert_suite, "portable", test);
}

TEST(bsmad) {
    assert_reports(
        &bsmad_suite, "portable",
        (struct test_case){.bsmad = {.warps = 4001, .lanes = 32, .in_bits = 4, .out_bits = 4}});
}

TEST(bandwidth) {
    static const bitmill_bandwidth_args probes[] = {
        {.access = BITMILL_ACCESS_READ, .count = 1000003},
        {.access = BITMILL_ACCESS_READ, .count = 50000, .passes = 21},
        {.access = BITMILL_ACCESS_READ, .count = 1000003, .stride = 3, .offset = 900001},
        {.access = BITMILL_ACCESS_WRITE, .count = 1000003, .stride = 3, .offset = 900001},
        {.access = BITMILL_ACCESS_WRITE, .count = 1000003},
        {.access = BITMILL_ACCESS_COPY, .count = 1000003},
    };
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        assert_reports(&bandwidth_suite, "portable", (struct test_case){.bandwidth = probes[i]});
}

TEST(sgemm) {
    struct test_case test = {.sgemm.args = {.m = 161, .n = 150, .k = 301, .alpha = 1, .beta = 2}};
    assert_reports(&sgemm_suite, "portable", test);
    test.sgemm.args.k = 3;
    test.sgemm.args.m = 9001;
    assert_reports(&sgemm_suite, "portable", test);
}

TEST(pack) {
    struct test_case test = {.igemm.b.args = {.type = BITMILL_S3, .rows = 1001, .k = 4099}};
    assert_reports(&pack_suite, "portable", test);
    test.igemm.b.args.transpose = true;
    assert_reports(&pack_suite, "portable", test);
}

static struct test_case product(bitmill_int_type a, size_t m, bitmill_int_type b, size_t n,
                                size_t k) {
    return (struct test_case){
        .igemm = {.a = {.args = {.type = a, .rows = m, .k = k}, .unpacked = true},
                  .b.args = {.type = b, .rows = n, .k = k, .transpose = true}}};
}

TEST(igemm) {
    assert_reports(&igemm_suite, "portable", product(BITMILL_U2, 301, BITMILL_PM1, 270, 500));
    assert_reports(&igemm_suite, "portable", product(BITMILL_S8, 9, BITMILL_S7, 1100, 2000));
    assert_reports(&igemm_suite, "thin", product(BITMILL_S8, 13, BITMILL_U1, 700, 1000));
}

static int open_slow(void **state) {
    open_context(state);
    context->device.info.type = BITMILL_DEVICE_CPU;
    context->device.info.compute_units = 1;
    context->device.clock_mhz = 1;
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(popcount),
        cmocka_unit_test(popcount_by_position),
        cmocka_unit_test(streams_of_fields),
        cmocka_unit_test(bit_fields),
        cmocka_unit_test(bsmad),
        cmocka_unit_test(bandwidth),
        cmocka_unit_test(sgemm),
        cmocka_unit_test(pack),
        cmocka_unit_test(igemm),
    };
    return cmocka_run_group_tests(tests, open_slow, close_context);
}
