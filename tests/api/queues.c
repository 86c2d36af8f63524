/* The caller's buffers, queues and events. */
#include "on_device.h"

#include <stdlib.h>

/* Long enough that counting it takes two passes. */
#define BYTES (4 * MIB)

static bool is_complete(cl_event event) {
    cl_int status = CL_QUEUED;
    assert_cl(
        clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status == CL_COMPLETE;
}

static cl_event closed_gate(void) {
    cl_event gate = clCreateUserEvent(bitmill_context_opencl(context), NULL);
    assert_non_null(gate);
    return gate;
}

static void open_and_wait(cl_event gate, cl_event done) {
    assert_cl(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_cl(clWaitForEvents(1, &done));
    clReleaseEvent(gate);
    clReleaseEvent(done);
}

TEST(buffers_are_used_from_their_offsets) {
    uint32_t words[] = {0xAB, 0xCD0, 0xEF0, 7, 7, 7};
    cl_mem buffer = buffer_of(words, sizeof words);
    bitmill_bitextract_args args = {sizeof args, .count = 2, .input = {NULL, buffer, 4},
                                    .offset = 4, .width = 8, .output = {NULL, buffer, 12}};
    assert_ok(bitmill_bitextract(context, &args, NULL, &outcome));
    read_buffer(buffer, sizeof words, words);
    assert_memory_equal(words, ((uint32_t[]){0xAB, 0xCD0, 0xEF0, 0xCD, 0xEF, 7}), sizeof words);
    clReleaseMemObject(buffer);
}

TEST(one_host_operand_makes_a_call_block) {
    cl_command_queue queue = queue_with(0);
    cl_mem input = buffer_of("\xFF\x0F", 2);
    uint64_t total = 0;
    bitmill_popcount_args args = {sizeof args, {.buffer = input}, 1, 2, {.host = &total}};
    bitmill_call call = {sizeof call, .queue = queue};
    assert_ok(bitmill_popcount(context, &args, &call, &outcome));
    assert_int_equal(total, 12);
    clReleaseMemObject(input);
    clReleaseCommandQueue(queue);
}

/* The input arrives only after the call has returned, so a pass that starts early counts zeros. */
static void count_behind_a_gate(cl_command_queue_properties properties) {
    cl_command_queue queue = queue_with(properties), uploads = queue_with(0);
    void *zeros = calloc(BYTES, 1), *data = noise(BYTES, 1);
    uint64_t total = 0;
    cl_mem input = buffer_of(zeros, BYTES), count = buffer_of(&total, sizeof total);
    cl_event gate = closed_gate(), done = NULL;
    bitmill_popcount_args args = {sizeof args, {.buffer = input}, 1, BYTES, {.buffer = count}};
    bitmill_call call = {sizeof call, .queue = queue, .wait_count = 1, &gate, .event = &done};
    assert_ok(bitmill_popcount(context, &args, &call, &outcome));
    assert_cl(clFlush(queue));

    assert_cl(clEnqueueWriteBuffer(uploads, input, CL_TRUE, 0, BYTES, data, 0, NULL, NULL));
    assert_cl(clFinish(uploads));
    assert_false(is_complete(done));
    open_and_wait(gate, done);
    read_buffer(count, sizeof total, &total);
    assert_int_equal(total, bits_in(data, BYTES));

    clReleaseMemObject(input);
    clReleaseMemObject(count);
    clReleaseCommandQueue(queue);
    clReleaseCommandQueue(uploads);
    free(zeros);
    free(data);
}

TEST(a_call_waits_for_its_list_and_its_event_covers_every_pass) {
    count_behind_a_gate(0);
}

TEST(the_same_holds_on_an_out_of_order_queue) {
    count_behind_a_gate(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

TEST(calls_in_flight_together_do_not_share_scratch_memory) {
    enum {
        CALLS = 16
    };
    cl_command_queue queue = queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    uint8_t *data = noise(BYTES, 2);
    uint64_t totals[CALLS] = {0};
    cl_mem input = buffer_of(data, BYTES), counts[CALLS];
    cl_event gate = closed_gate(), done[CALLS];
    for (size_t i = 0; i < CALLS; i++) {
        counts[i] = buffer_of(&totals[i], sizeof *totals);
        bitmill_popcount_args args = {
            sizeof args, {NULL, input, i * KIB}, 1, BYTES / 2, {.buffer = counts[i]}};
        bitmill_call call = {sizeof call, .queue = queue, .wait_count = 1, &gate, &done[i]};
        assert_ok(bitmill_popcount(context, &args, &call, &outcome));
    }
    assert_cl(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_cl(clWaitForEvents(CALLS, done));
    for (size_t i = 0; i < CALLS; i++) {
        read_buffer(counts[i], sizeof *totals, &totals[i]);
        assert_int_equal(totals[i], bits_in(data + i * KIB, BYTES / 2));
        clReleaseMemObject(counts[i]);
        clReleaseEvent(done[i]);
    }
    clReleaseEvent(gate);
    clReleaseMemObject(input);
    clReleaseCommandQueue(queue);
    free(data);
}

TEST(events_chain_products_on_an_out_of_order_queue) {
    cl_command_queue queue = queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    float fibonacci[] = {1, 1, 1, 0};
    cl_mem powers[] = {buffer_of(fibonacci, sizeof fibonacci),
                       buffer_of(fibonacci, sizeof fibonacci)};
    cl_event gate = closed_gate(), events[5] = {gate};
    for (size_t i = 0; i < 4; i++) {
        bitmill_sgemm_args args = {sizeof args,
                                   .m = 2,
                                   .n = 2,
                                   .k = 2,
                                   .alpha = 1,
                                   .a.buffer = powers[i % 2],
                                   .b.buffer = powers[i % 2],
                                   .c.buffer = powers[1 - i % 2]};
        bitmill_call call = {sizeof call, .queue = queue, .wait_count = 1, &events[i],
                             &events[i + 1]};
        assert_ok(bitmill_sgemm(context, &args, &call, &outcome));
    }
    open_and_wait(gate, events[4]);
    read_buffer(powers[0], sizeof fibonacci, fibonacci);
    assert_memory_equal(fibonacci, ((float[]){1597, 987, 987, 610}), sizeof fibonacci);
    for (size_t i = 1; i < 4; i++)
        clReleaseEvent(events[i]);
    clReleaseMemObject(powers[0]);
    clReleaseMemObject(powers[1]);
    clReleaseCommandQueue(queue);
}

TEST(an_empty_problem_still_gives_an_event_that_follows_the_wait_list) {
    cl_command_queue queue = queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event gate = closed_gate(), done = NULL;
    bitmill_popcount_args args = {.struct_size = sizeof args};
    bitmill_call call = {sizeof call, .queue = queue, .wait_count = 1, &gate, .event = &done};
    assert_ok(bitmill_popcount(context, &args, &call, &outcome));
    assert_false(is_complete(done));
    open_and_wait(gate, done);
    clReleaseCommandQueue(queue);
}

TEST(enqueued_work_outlives_an_adopting_context) {
    bitmill_context *adopter = NULL;
    bitmill_context_options options = {sizeof options,
                                       .opencl_context = bitmill_context_opencl(context)};
    assert_ok(bitmill_context_create(&options, &adopter, &outcome));
    cl_command_queue queue = queue_with(0);
    void *data = noise(BYTES, 3);
    uint64_t total = 0;
    cl_mem input = buffer_of(data, BYTES), count = buffer_of(&total, sizeof total);
    cl_event gate = closed_gate(), done = NULL;
    bitmill_popcount_args args = {sizeof args, {.buffer = input}, 1, BYTES, {.buffer = count}};
    bitmill_call call = {sizeof call, .queue = queue, .wait_count = 1, &gate, .event = &done};
    assert_ok(bitmill_popcount(adopter, &args, &call, &outcome));
    bitmill_context_destroy(adopter);

    open_and_wait(gate, done);
    read_buffer(count, sizeof total, &total);
    assert_int_equal(total, bits_in(data, BYTES));
    clReleaseMemObject(input);
    clReleaseMemObject(count);
    clReleaseCommandQueue(queue);
    free(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_are_used_from_their_offsets),
        cmocka_unit_test(one_host_operand_makes_a_call_block),
        cmocka_unit_test(a_call_waits_for_its_list_and_its_event_covers_every_pass),
        cmocka_unit_test(the_same_holds_on_an_out_of_order_queue),
        cmocka_unit_test(calls_in_flight_together_do_not_share_scratch_memory),
        cmocka_unit_test(events_chain_products_on_an_out_of_order_queue),
        cmocka_unit_test(an_empty_problem_still_gives_an_event_that_follows_the_wait_list),
        cmocka_unit_test(enqueued_work_outlives_an_adopting_context),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
