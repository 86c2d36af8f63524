/* The harness must catch each way in which a kernel can be wrong. Each test runs the real
 * operation, and then spoils what it left on the device. */
#include "harness.h"
#include "testing.h"

#include <CL/cl.h>
#include <string.h>

enum {
    ROWS = 100
};

static struct harness harness;
static const struct suite *real_suite;
static void (*spoil)(struct trial *trial);

static const struct test_case counting = {
    .popcount = {.rows = ROWS, .row_bytes = 24, .count_bytes = 4}};

static bitmill_status run_spoiled(bitmill_context *context, struct trial *trial,
                                  const bitmill_call *call) {
    bitmill_status status = real_suite->run(context, trial, call);
    spoil(trial);
    return status;
}

static struct outcome run_with(const struct suite *suite, const struct test_case *test,
                               void (*fault)(struct trial *trial)) {
    struct suite spoiled = *suite;
    spoiled.run = run_spoiled;
    real_suite = suite;
    spoil = fault;
    return harness_run(&harness, &spoiled, NULL, test);
}

/* Overwrites the 32-bit word `index` words after an operand's start. */
static void put(const struct trial *trial, cl_mem buffer, size_t offset, ptrdiff_t index,
                uint32_t word) {
    cl_command_queue queue = trial->workspace->queue;
    assert_int_equal(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, offset + (size_t)(4 * index), 4,
                                          &word, 0, NULL, NULL),
                     CL_SUCCESS);
    clFinish(queue);
}

static void put_count(const struct trial *trial, ptrdiff_t index, uint32_t word) {
    put(trial, trial->test.popcount.counts.buffer, trial->test.popcount.counts.offset, index, word);
}

static void assert_caught(struct outcome outcome, const char *complaint) {
    assert_int_equal(outcome.verdict, FAILED);
    assert_contains(outcome.error.message, complaint);
    assert_true(outcome.rate == 0 && outcome.timing.samples == 0);
}

static void do_nothing(struct trial *trial) {
    (void)trial;
}

TEST(a_right_result_passes_and_is_timed) {
    struct outcome outcome = run_with(&popcount_suite, &counting, do_nothing);
    assert_int_equal(outcome.verdict, PASSED);
    assert_true(outcome.rate > 0 && outcome.timing.samples >= 3);
}

static void miscount(struct trial *trial) {
    put_count(trial, 37, 193);
}

TEST(one_wrong_element_is_caught) {
    struct outcome outcome = run_with(&popcount_suite, &counting, miscount);
    assert_caught(outcome, "element 37 is 193, not ");
    assert_int_equal(outcome.comparison.index, 37);
}

static bitmill_status run_one_row_short(bitmill_context *context, struct trial *trial,
                                        const bitmill_call *call) {
    bitmill_popcount_args args = trial->test.popcount;
    args.rows--;
    return bitmill_popcount(context, &args, call, &trial->error);
}

TEST(an_unwritten_element_is_caught_even_after_a_run_that_wrote_it) {
    struct suite lazy = popcount_suite;
    lazy.run = run_one_row_short;
    for (struct test_case test = counting; test.skew < 2; test.skew++, test.on_host = true) {
        assert_int_equal(harness_run(&harness, &popcount_suite, NULL, &test).verdict, PASSED);
        assert_caught(harness_run(&harness, &lazy, NULL, &test), "element 99 is");
    }
}

static void overrun(struct trial *trial) {
    put_count(trial, ROWS, 0);
}

static void underrun(struct trial *trial) {
    put_count(trial, -1, 0);
}

static void change_input(struct trial *trial) {
    put(trial, trial->test.popcount.input.buffer, trial->test.popcount.input.offset, 0, 0);
}

TEST(a_write_outside_the_output_is_caught) {
    assert_caught(run_with(&popcount_suite, &counting, overrun), "block around counts");
    assert_caught(run_with(&popcount_suite, &counting, underrun), "block around counts");
    assert_caught(run_with(&popcount_suite, &counting, change_input), "block around input");
}

static void put_nan(struct trial *trial) {
    put(trial, trial->test.sgemm.args.c.buffer, trial->test.sgemm.args.c.offset, 11, 0x7FC00000);
}

TEST(a_nan_does_not_slip_through_a_tolerance) {
    struct test_case product = {.sgemm.args = {.m = 5, .n = 6, .k = 7, .alpha = 1}};
    assert_caught(run_with(&sgemm_suite, &product, put_nan), "element 11 is nan");
}

static bitmill_status run_one_percent_off(bitmill_context *context, struct trial *trial,
                                          const bitmill_call *call) {
    bitmill_sgemm_args args = trial->test.sgemm.args;
    args.alpha *= 1.01F;
    return bitmill_sgemm(context, &args, call, &trial->error);
}

TEST(a_long_sum_that_is_one_percent_off_is_caught) {
    struct test_case product = {.sgemm.args = {.m = 4, .n = 4, .k = 262144, .alpha = 1}};
    struct suite scaled = sgemm_suite;
    scaled.run = run_one_percent_off;
    assert_int_equal(harness_run(&harness, &sgemm_suite, NULL, &product).verdict, PASSED);
    assert_caught(harness_run(&harness, &scaled, NULL, &product), "element");
}

static bitmill_status run_nothing(bitmill_context *context, struct trial *trial,
                                  const bitmill_call *call) {
    (void)context;
    (void)trial;
    call->report->variant = "idle";
    return BITMILL_OK;
}

static void count_catches(void *catches, const struct test_case *test) {
    struct suite idle = *real_suite;
    idle.run = run_nothing;
    *(size_t *)catches += harness_run(&harness, &idle, NULL, test).comparison.failed;
}

TEST(every_suite_notices_an_operation_that_does_nothing) {
    for (const struct suite *const *suite = suites; *suite; suite++) {
        const struct operation *operation = (*suite)->operation;
        const struct variant *portable = &operation->variants[operation->variant_count - 1];
        size_t catches = 0;
        real_suite = *suite;
        real_suite->list_cases(&(struct case_request){
            .variant = portable,
            .geometry = variant_geometry(harness.workspace.context, portable),
            .quick = true,
            .accept = count_catches,
            .user = &catches});
        if (catches == 0)
            fail_msg("%s passed with no result written", operation->name);
    }
}

static uint64_t first_input;

static void remember_input(struct trial *trial) {
    memcpy(&first_input, trial->workspace->blocks[0].host + trial->operands[0].lead + 24, 8);
}

static uint64_t input_with_seed(uint64_t seed) {
    harness.seed = seed;
    run_with(&popcount_suite, &counting, remember_input);
    return first_input;
}

TEST(a_seed_replays_its_data_whatever_ran_between) {
    uint64_t first = input_with_seed(7);
    assert_int_not_equal(input_with_seed(8), first);
    assert_int_equal(input_with_seed(7), first);
}

static int open_harness(__attribute__((unused)) void **state) {
    bitmill_context *context = NULL;
    bitmill_error error = {0};
    harness.seconds_per_case = 0.001;
    return bitmill_context_create(NULL, &context, &error) ||
           !workspace_open(&harness.workspace, context, &error);
}

static int close_harness(__attribute__((unused)) void **state) {
    workspace_close(&harness.workspace);
    bitmill_context_destroy(harness.workspace.context);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_right_result_passes_and_is_timed),
        cmocka_unit_test(one_wrong_element_is_caught),
        cmocka_unit_test(an_unwritten_element_is_caught_even_after_a_run_that_wrote_it),
        cmocka_unit_test(a_write_outside_the_output_is_caught),
        cmocka_unit_test(a_nan_does_not_slip_through_a_tolerance),
        cmocka_unit_test(a_long_sum_that_is_one_percent_off_is_caught),
        cmocka_unit_test(every_suite_notices_an_operation_that_does_nothing),
        cmocka_unit_test(a_seed_replays_its_data_whatever_ran_between),
    };
    return cmocka_run_group_tests(tests, open_harness, close_harness);
}
