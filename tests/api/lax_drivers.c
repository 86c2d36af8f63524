/* Drivers and callers that give no more than OpenCL 1.2 promises. The driver shim plays them. */
#include "on_device.h"

#include <stdlib.h>
#include <string.h>

TEST(kernels_wait_for_writes_on_an_out_of_order_queue) {
    cl_command_queue queue = queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    setenv("SHIM_LATE_WRITES", "1", 1);
    for (size_t turn = 0; turn < 20; turn++) {
        size_t bytes = turn % 2 ? 1000 : MIB;
        void *data = noise(bytes, turn);
        uint64_t total = 0;
        bitmill_popcount_args args = {sizeof args, {.host = data}, 1, bytes, {.host = &total}};
        bitmill_call call = {sizeof call, .queue = queue};
        assert_ok(bitmill_popcount(context, &args, &call, &outcome));
        assert_int_equal(total, bits_in(data, bytes));
        free(data);
    }
    unsetenv("SHIM_LATE_WRITES");
    clReleaseCommandQueue(queue);
}

/* The input is written late to a buffer, and read from there into the memory that the call names.
 */
static void count_what_is_still_arriving(bool by_wait_list) {
    cl_command_queue queue = queue_with(0);
    uint64_t input = 0, total = 0;
    cl_mem buffer = buffer_of(&input, sizeof input);
    bitmill_popcount_args args = {sizeof args, {.host = &input}, 1, sizeof input, {.host = &total}};
    assert_ok(bitmill_popcount(context, &args, NULL, &outcome));

    cl_event arrived = NULL;
    setenv("SHIM_LATE_WRITES", "1", 1);
    assert_cl(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 1, "\x7F", 0, NULL, NULL));
    unsetenv("SHIM_LATE_WRITES");
    assert_cl(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 8, &input, 0, NULL, &arrived));
    assert_cl(clFlush(queue));
    bitmill_call listed = {sizeof listed, .wait_count = 1, .wait_list = &arrived};
    bitmill_call queued = {sizeof queued, .queue = queue};
    assert_ok(bitmill_popcount(context, &args, by_wait_list ? &listed : &queued, &outcome));
    assert_int_equal(total, 7);
    clReleaseEvent(arrived);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(queue);
}

TEST(host_memory_is_read_only_after_the_callers_commands) {
    count_what_is_still_arriving(true);
    count_what_is_still_arriving(false);
}

/* A buffer over memory that is `skew` bytes past a multiple of 128. */
struct skewed {
    char *block;
    cl_mem buffer;
};

static struct skewed skewed_copy(const void *contents, size_t bytes, size_t skew) {
    struct skewed copy = {aligned_alloc(128, round_up(bytes + skew, 128))};
    memcpy(copy.block + skew, contents, bytes);
    cl_int code = CL_SUCCESS;
    copy.buffer = clCreateBuffer(bitmill_context_opencl(context), CL_MEM_USE_HOST_PTR, bytes,
                                 copy.block + skew, &code);
    assert_cl(code);
    return copy;
}

static void release(struct skewed copy) {
    clReleaseMemObject(copy.buffer);
    free(copy.block);
}

static void multiply_skewed(const char *variant, size_t m) {
    enum {
        SIDE = 64
    };
    float a[SIDE * SIDE], c[SIDE * SIDE];
    for (size_t i = 0; i < COUNT_OF(a); i++)
        a[i] = (float)(i % 7);
    struct skewed factor = skewed_copy(a, sizeof a, sizeof *a);
    struct skewed result = skewed_copy(a, sizeof a, sizeof *a);
    bitmill_sgemm_args args = {sizeof args,
                               .m = m,
                               .n = SIDE,
                               .k = SIDE,
                               .alpha = 1,
                               .beta = 1,
                               .a.buffer = factor.buffer,
                               .b.buffer = factor.buffer,
                               .c.buffer = result.buffer};
    bitmill_call call = {sizeof call, variant};
    assert_ok(bitmill_sgemm(context, &args, &call, &outcome));
    read_buffer(result.buffer, sizeof c, c);
    for (size_t at = 0; at < m * SIDE; at++) {
        float sum = a[at];
        for (size_t term = 0; term < SIDE; term++)
            sum += a[at / SIDE * SIDE + term] * a[term * SIDE + at % SIDE];
        assert_true(c[at] == sum);
    }
    release(factor);
    release(result);
}

TEST(matrices_may_be_aligned_only_to_their_floats) {
    if (device.problem[0])
        skip(); /* llvmpipe, which cannot run most of these variants */
    multiply_skewed("gpu-small", 64);
    multiply_skewed("gpu-vector", 1);
    multiply_skewed("cpu", 64);
    multiply_skewed("cpu-thin", 7);
    multiply_skewed("cpu-vector", 1);
}

TEST(streams_may_be_aligned_only_to_their_elements) {
    const size_t count = 256 * KIB, bytes = count * sizeof(uint32_t);
    uint32_t *words = noise(bytes, 1), *fields = malloc(bytes);
    uint8_t *counts = malloc(count);
    struct skewed as_bytes = skewed_copy(words, bytes, 1), as_words = skewed_copy(words, bytes, 4);
    bitmill_popcount_args each = {
        sizeof each,     {.buffer = as_bytes.buffer}, count, sizeof *words, {.host = counts},
        .count_bytes = 1};
    bitmill_bitextract_args extract = {sizeof extract, .count = count,
                                       .input.buffer = as_words.buffer, .width = 9,
                                       .output.buffer = as_words.buffer};
    assert_ok(bitmill_popcount(context, &each, NULL, &outcome));
    assert_ok(bitmill_bitextract(context, &extract, NULL, &outcome));
    read_buffer(as_words.buffer, bytes, fields);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(counts[i], bits_in(&words[i], sizeof *words));
        assert_int_equal(fields[i], words[i] % 512);
    }
    release(as_bytes);
    release(as_words);
    free(words);
    free(fields);
    free(counts);
}

TEST(the_wall_clock_stands_in_for_missing_and_absurd_event_times) {
    static const char *const clocks[] = {"SHIM_NO_CLOCK", "SHIM_SLOW_CLOCK"};
    uint64_t total = 0;
    bitmill_popcount_args args = {sizeof args, {.host = "bits"}, 1, 4, {.host = &total}};
    bitmill_report report = {sizeof report};
    bitmill_call call = {sizeof call, .report = &report};
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        setenv(clocks[i], "1", 1);
        double start = wall_seconds();
        assert_ok(bitmill_popcount(context, &args, &call, &outcome));
        assert_true(report.device_seconds > 0);
        assert_true(report.device_seconds < 2 * (wall_seconds() - start) + 0.01);
        unsetenv(clocks[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_wait_for_writes_on_an_out_of_order_queue),
        cmocka_unit_test(host_memory_is_read_only_after_the_callers_commands),
        cmocka_unit_test(matrices_may_be_aligned_only_to_their_floats),
        cmocka_unit_test(streams_may_be_aligned_only_to_their_elements),
        cmocka_unit_test(the_wall_clock_stands_in_for_missing_and_absurd_event_times),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
