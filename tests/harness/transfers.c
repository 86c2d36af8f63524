/* The runtime's copies, with slots so small that every ring wraps, and writes that start late. */
#include "operands.h"
#include "parallel.h"

/* After the runtime's headers, since cmocka makes a macro of `fail`. */
#include "on_device.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define SLOT_BYTES (1100 * KIB)
#define BYTES (5 * MIB + 3)

static void begin(struct job *job, const bitmill_call *call) {
    size_t no_args[2] = {sizeof no_args}, own[2];
    assert_true(job_begin(job, context, call, own, sizeof own, no_args));
}

/* A slot takes at most an eighth of the memory. */
static int open_small(void **state) {
    open_context(state);
    context->device.info.memory_bytes = 8 * SLOT_BYTES;
    return 0;
}

/* No assertions, since other threads run it too. */
static bool round_trip(struct job *job, bool uploads, uint64_t seed) {
    char *data = noise(BYTES, seed), *sent = noise(BYTES, seed), *back = calloc(BYTES, 1);
    struct view view = view_at(job_scratch(job, BYTES + 5), 5);
    (uploads ? job_upload : job_send)(job, view, sent, BYTES);
    memset(sent, 0, BYTES);
    job_receive(job, view, back, BYTES);
    bool is_same = job_ok(job) && memcmp(back, data, BYTES) == 0;
    free(data);
    free(sent);
    free(back);
    return is_same;
}

TEST(long_copies_arrive_whole_on_queues_of_either_order) {
    cl_command_queue queue = queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    for (size_t way = 0; way < 4; way++) {
        struct job job;
        begin(&job, &(bitmill_call){sizeof(bitmill_call), .queue = way / 2 ? queue : NULL});
        assert_true(round_trip(&job, way % 2, way));
        assert_ok(job_end(&job, &outcome));
    }
    clReleaseCommandQueue(queue);
}

TEST(many_short_copies_keep_their_order) {
    uint32_t seen[3 * RING_COPIES] = {0};
    struct job job;
    begin(&job, NULL);
    struct view view = job_scratch(&job, sizeof *seen);
    for (uint32_t i = 0; i < COUNT_OF(seen); i++) {
        job_send(&job, view, &i, sizeof i);
        job_receive_later(&job, view, &seen[i], sizeof *seen);
    }
    assert_true(job_wait(&job));
    for (uint32_t i = 0; i < COUNT_OF(seen); i++)
        assert_int_equal(seen[i], i);
    assert_ok(job_end(&job, &outcome));
}

/* A command that stays unfinished until the test sets the event. */
static cl_event stall(struct job *job) {
    cl_event gate = clCreateUserEvent(context->opencl, NULL), stalled = NULL;
    assert_cl(clEnqueueMarkerWithWaitList(job->queue, 1, &gate, &stalled));
    job_follow(job, stalled);
    return gate;
}

TEST(copies_and_fences_do_not_wait_for_a_stalled_kernel) {
    char *data = noise(BYTES, 1), *back = calloc(BYTES, 1), early = 0, late = 0;
    struct job job;
    begin(&job, NULL);
    struct view small = job_scratch(&job, 1), large = job_scratch(&job, BYTES);
    job_send(&job, small, "a", 1);
    job_receive_later(&job, small, &early, 1);
    size_t fence = job_fence(&job);

    cl_event gate = stall(&job);
    job_send(&job, small, "b", 1);
    job_receive_later(&job, small, &late, 1);
    assert_true(job_await(&job, fence));
    assert_int_equal(early, 'a');
    if (!device.unified_memory)
        job_upload(&job, large, data, BYTES);
    assert_int_equal(late, 0);

    assert_cl(clSetUserEventStatus(gate, CL_COMPLETE));
    job_receive(&job, large, back, BYTES);
    assert_int_equal(late, 'b');
    assert_true(device.unified_memory || memcmp(back, data, BYTES) == 0);
    assert_ok(job_end(&job, &outcome));
    clReleaseEvent(gate);
    free(data);
    free(back);
}

TEST(an_upload_follows_the_last_holder_of_its_scratch) {
    char *data = noise(MIB, 1), *back = calloc(MIB, 1);
    struct job job;
    begin(&job, NULL);
    struct view first = job_scratch(&job, MIB);
    job_send(&job, first, back, KIB);
    job_zero(&job, first, MIB);
    job_release(&job, 0);
    struct view second = job_scratch(&job, MIB);
    assert_ptr_equal(second.buffer, first.buffer);
    unsetenv("SHIM_LATE_WRITES");
    job_upload(&job, second, data, MIB);
    setenv("SHIM_LATE_WRITES", "1", 1);
    job_receive(&job, second, back, MIB);
    assert_memory_equal(back, data, MIB);
    assert_ok(job_end(&job, &outcome));
    free(data);
    free(back);
}

static void move_rows(size_t row_bytes, size_t rows) {
    struct region from = {
        .offset = 7, .row_bytes = row_bytes, .rows = rows, .pitch = row_bytes + 499};
    struct region to = {.offset = 1, .row_bytes = row_bytes, .rows = rows, .pitch = row_bytes + 1};
    char *data = noise(BYTES, 1), *back = calloc(BYTES, 1);
    struct job job;
    begin(&job, NULL);
    job_receive_rows(&job, job_read(&job, (bitmill_input){.host = data}, from), back, to);
    assert_ok(job_end(&job, &outcome));
    for (size_t row = 0; row < to.rows; row++) {
        assert_int_equal(back[row * to.pitch], 0);
        assert_memory_equal(back + to.offset + row * to.pitch,
                            data + from.offset + row * from.pitch, to.row_bytes);
    }
    free(data);
    free(back);
}

TEST(rows_travel_without_what_lies_between_them) {
    move_rows(1001, 3000);
    move_rows(10007, 300);
}

static void travel(void *failures, size_t first, size_t end) {
    struct job job;
    size_t no_args[2] = {sizeof no_args}, own[2];
    job_begin(&job, context, NULL, own, sizeof own, no_args);
    *(atomic_int *)failures += !round_trip(&job, first % 2, end);
    job_end(&job, NULL);
}

TEST(threads_share_a_context) {
    atomic_int failures = 0;
    parallel_for(8, 1, travel, &failures);
    assert_int_equal(failures, 0);
}

TEST(read_only_pages_are_wrapped_or_left_to_be_copied) {
    char *pages = mmap(NULL, MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), byte = 1;
    struct job job;
    begin(&job, NULL);
    setenv("SHIM_NO_HOST_POINTERS", "1", 1);
    assert_null(job_wrap(&job, pages, MIB).buffer);
    unsetenv("SHIM_NO_HOST_POINTERS");
    struct view view = job_wrap(&job, pages + 4, MIB - 4);
    assert_int_equal(view.buffer != NULL, device.unified_memory);
    if (view.buffer) {
        assert_false(view_is_aligned(view, 16));
        job_receive(&job, view, &byte, 1);
        assert_int_equal(byte, 0);
    }
    assert_ok(job_end(&job, &outcome));
    munmap(pages, MIB);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_copies_arrive_whole_on_queues_of_either_order),
        cmocka_unit_test(many_short_copies_keep_their_order),
        cmocka_unit_test(copies_and_fences_do_not_wait_for_a_stalled_kernel),
        cmocka_unit_test(an_upload_follows_the_last_holder_of_its_scratch),
        cmocka_unit_test(rows_travel_without_what_lies_between_them),
        cmocka_unit_test(threads_share_a_context),
        cmocka_unit_test(read_only_pages_are_wrapped_or_left_to_be_copied),
    };
    setenv("SHIM_LATE_WRITES", "1", 1);
    int failures = cmocka_run_group_tests_name("as it is", tests, open_small, close_context);
    setenv("SHIM_DISCRETE", "1", 1);
    return failures + cmocka_run_group_tests_name("discrete", tests, open_small, close_context);
}
