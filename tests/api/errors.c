/* A bad argument gets a message with its name, its value and the rule, and nothing is written. */
#include "on_device.h"

static uint32_t input[256], output[256];

#define POPCOUNT(...)                                                                              \
    bitmill_popcount(context,                                                                      \
                     &(bitmill_popcount_args){sizeof(bitmill_popcount_args), __VA_ARGS__}, NULL,   \
                     &outcome)
#define OPERANDS .input.host = input, .output.host = output
#define BSMAD(...)                                                                                 \
    bitmill_bsmad(                                                                                 \
        context,                                                                                   \
        &(bitmill_bsmad_args){sizeof(bitmill_bsmad_args), .warps = 1, OPERANDS, __VA_ARGS__},      \
        NULL, &outcome)
#define SGEMM(...)                                                                                 \
    bitmill_sgemm(context,                                                                         \
                  &(bitmill_sgemm_args){sizeof(bitmill_sgemm_args), .alpha = 1, .a.host = input,   \
                                        .b.host = input, .c.host = output, __VA_ARGS__},           \
                  NULL, &outcome)

static const bitmill_popcount_args valid = {sizeof valid, {.host = input}, 1, 4, {.host = output}};

TEST(missing_and_unsized_structs) {
    assert_rejected(bitmill_popcount(NULL, &valid, NULL, &outcome), "context is NULL");
    assert_rejected(bitmill_popcount(context, NULL, NULL, &outcome), "args is NULL");
    assert_rejected(bitmill_popcount(context, &(bitmill_popcount_args){0}, NULL, &outcome),
                    "args->struct_size is 0");
    assert_rejected(bitmill_popcount(context, &valid, &(bitmill_call){0}, &outcome),
                    "call->struct_size is 0");
    bitmill_call call = {sizeof call, .report = &(bitmill_report){0}};
    assert_rejected(bitmill_popcount(context, &valid, &call, &outcome),
                    "call->report->struct_size");
    call = (bitmill_call){sizeof call, .wait_count = 2};
    assert_rejected(bitmill_popcount(context, &valid, &call, &outcome), "wait_count is 2");
}

TEST(operands_that_are_absent_doubled_misaligned_or_short) {
    cl_mem buffer = buffer_of(input, 16);
    assert_rejected(POPCOUNT({0}, 1, 4, {.host = output}), "input needs 4 bytes, but has neither");
    assert_rejected(POPCOUNT({input, buffer}, 1, 4, {.host = output}), "input has both");
    assert_rejected(POPCOUNT({.host = input}, 1, 4, {NULL, buffer, 4}),
                    "counts.offset is 4; it must be a multiple of 8");
    assert_rejected(POPCOUNT({NULL, buffer, 13}, 1, 4, {.host = output}),
                    "input needs 4 bytes from offset 13, but its buffer has 16");
    clReleaseMemObject(buffer);
}

TEST(sizes_that_overflow) {
    size_t half = (size_t)1 << (4 * sizeof(size_t));
    assert_rejected(POPCOUNT({.host = input}, half, half, {.host = output}), "overflow");
    assert_rejected(POPCOUNT({input, NULL, SIZE_MAX}, 1, 4, {.host = output}), "overflow");
    assert_rejected(SGEMM(.m = half, .n = half, .k = half), "overflow");
}

TEST(objects_of_another_context) {
    cl_context other = clCreateContext(NULL, 1, &device.id, NULL, NULL, NULL);
    cl_mem buffer = clCreateBuffer(other, 0, 16, NULL, NULL);
    bitmill_call call = {sizeof call, .queue = clCreateCommandQueue(other, device.id, 0, NULL)};
    assert_rejected(POPCOUNT({.buffer = buffer}, 1, 4, {.host = output}),
                    "input.buffer belongs to another OpenCL context");
    assert_rejected(bitmill_popcount(context, &valid, &call, &outcome), "call->queue belongs");
    clReleaseCommandQueue(call.queue);
    clReleaseMemObject(buffer);
    clReleaseContext(other);
}

TEST(each_operations_own_rules) {
    assert_rejected(POPCOUNT({.host = input}, 1, 4, {.host = output}, 3), "count_bytes is 3");
    assert_rejected(POPCOUNT({.host = input}, 1, 32, {.host = output}, 1),
                    "row_bytes is 32; with count_bytes 1 it may be at most 31");
    bitmill_bitextract_args fields = {sizeof fields, .count = 1, .word_bits = 16, OPERANDS};
    assert_rejected(bitmill_bitextract(context, &fields, NULL, &outcome), "word_bits is 16");
    assert_rejected(BSMAD(.in_bits = 33, .out_bits = 4), "in_bits is 33");
    assert_rejected(BSMAD(.in_bits = 4, .out_bits = 4, .lanes = 33), "lanes is 33");
    assert_rejected(BSMAD(.in_bits = 1, .out_bits = 32), "128 output words");
    assert_rejected(SGEMM(.m = 2, .n = 3, .k = 4, .lda = 3), "lda is 3; it must be at least 4");
    assert_rejected(SGEMM(.layout = (bitmill_layout)2), "layout is 2");
    assert_rejected(SGEMM(.m = 2, .n = 2, .k = 2, .batch = &(bitmill_batch){2, 0, 0, 3}),
                    "batch->stride_c is 3");
    bitmill_bandwidth_args probe = {sizeof probe, BITMILL_ACCESS_COPY, .stride = 2};
    assert_rejected(bitmill_bandwidth(context, &probe, NULL, &outcome), "stride is 2");
}

TEST(a_named_variant_never_gives_way) {
    cl_event event = (cl_event)input;
    bitmill_call call = {sizeof call, .variant = "fastest", .event = &event};
    assert_rejected(bitmill_popcount(context, &valid, &call, &outcome), "'fastest' is not one of");
    assert_null(event);
    call.variant = "ptx";
    if (!device.ptx)
        assert_fails(bitmill_popcount(context, &valid, &call, &outcome), BITMILL_UNSUPPORTED,
                     "needs NVIDIA's OpenCL driver");
}

TEST(the_error_is_optional_and_a_success_clears_it) {
    assert_int_equal(bitmill_popcount(context, NULL, NULL, NULL), BITMILL_INVALID_ARGUMENT);
    outcome = (bitmill_error){BITMILL_DEVICE_FAILED, "stale"};
    assert_ok(POPCOUNT(.rows = 0));
    assert_int_equal(outcome.status, BITMILL_OK);
    assert_string_equal(outcome.message, "");
}

static int mark_output(__attribute__((unused)) void **state) {
    output[0] = 0xA5A5A5A5;
    return 0;
}

static int check_output(__attribute__((unused)) void **state) {
    return output[0] != 0xA5A5A5A5;
}

int main(void) {
#define UNWRITTEN(test) cmocka_unit_test_setup_teardown(test, mark_output, check_output)
    const struct CMUnitTest tests[] = {
        UNWRITTEN(missing_and_unsized_structs),
        UNWRITTEN(operands_that_are_absent_doubled_misaligned_or_short),
        UNWRITTEN(sizes_that_overflow),
        UNWRITTEN(objects_of_another_context),
        UNWRITTEN(each_operations_own_rules),
        UNWRITTEN(a_named_variant_never_gives_way),
        UNWRITTEN(the_error_is_optional_and_a_success_clears_it),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
