/* Contexts under threads, beside each other, made again, and used for long. */
#include "cases.h"
#include "shim.h"
#include "testing.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    THREADS = 8,
    MOST_SUITES = 16
};

/* One case of each operation. */
static struct test_case cases[MOST_SUITES];
static size_t suite_count;

/* Takes the operations in turn, on host memory in one round and on buffers in the next. */
static struct outcome run_turn(bitmill_context *context, size_t turn) {
    struct test_case test = cases[turn % suite_count];
    test.on_host = turn / suite_count % 2 == 0;
    return run_case(context, suites[turn % suite_count], NULL, &test);
}

static void run_round(bitmill_context *context) {
    for (size_t turn = 0; turn < 2 * suite_count; turn++)
        assert_passed(run_turn(context, turn));
}

struct worker {
    pthread_t thread;
    bitmill_context *context;
    size_t first_turn;
    struct outcome outcome; /* the first that did not pass, else the last */
};

static void *work(void *state) {
    struct worker *worker = state;
    for (size_t turn = 0; turn < 100 && worker->outcome.verdict == PASSED; turn++) {
        worker->outcome = run_turn(worker->context, worker->first_turn + turn);
        if (turn % 25 == 0)
            bitmill_context_trim(worker->context);
    }
    return NULL;
}

/* Pairs of threads start on the same operation, so that they race to build it. */
TEST(eight_threads_share_a_context) {
    bitmill_context *context = open_context(NULL);
    struct worker workers[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){.context = context, .first_turn = i / 2};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
    for (size_t i = 0; i < THREADS; i++)
        assert_passed(workers[i].outcome);
    bitmill_context_destroy(context);
}

static void interleave(bitmill_context *first, bitmill_context *second) {
    for (size_t turn = 0; turn < 2 * suite_count; turn++) {
        assert_passed(run_turn(first, turn));
        assert_passed(run_turn(second, turn));
    }
    bitmill_context_destroy(first);
    run_round(second);
    bitmill_context_destroy(second);
}

TEST(two_contexts_on_one_device) {
    interleave(open_context(NULL), open_context(NULL));
}

TEST(two_devices) {
    bitmill_device_info one = {sizeof one}, other = {sizeof other};
    assert_int_equal(bitmill_device_describe(0, &one, NULL), BITMILL_OK);
    assert_int_equal(bitmill_device_describe(1, &other, NULL), BITMILL_OK);
    interleave(open_context(one.index), open_context(other.index));
}

TEST(a_context_is_destroyed_and_made_again) {
    for (int life = 0; life < 3; life++) {
        bitmill_context *context = open_context(NULL);
        run_round(context);
        bitmill_context_destroy(context);
    }
}

/* The driver's included. */
static size_t heap_in_use(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

TEST(ten_thousand_calls_take_no_more_memory_than_a_few) {
    bitmill_context *context = open_context(NULL);
    run_round(context);
    bitmill_context_trim(context);
    struct census before = shim_census();
    size_t heap_before = heap_in_use();
    for (size_t turn = 0; turn < 10000; turn++)
        assert_passed(run_turn(context, turn));
    bitmill_context_trim(context);
    assert_null(leak_since(before));
    /* Less than the smallest block for each call. */
    assert_in_range(heap_in_use(), 0, heap_before + 256 * KIB);
    bitmill_context_destroy(context);
}

static int choose_cases(__attribute__((unused)) void **state) {
    bitmill_context *context = open_context(NULL);
    for (; suites[suite_count] && suite_count < MOST_SUITES; suite_count++)
        cases[suite_count] = typical_case(context, suites[suite_count]);
    bitmill_context_destroy(context);
    return 0;
}

static int nothing_is_alive(__attribute__((unused)) void **state) {
    assert_null(leak_since((struct census){0}));
    return 0;
}

int main(void) {
    setenv("POCL_DEVICES", "pthread pthread", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(eight_threads_share_a_context, nothing_is_alive),
        cmocka_unit_test_teardown(two_contexts_on_one_device, nothing_is_alive),
        cmocka_unit_test_teardown(two_devices, nothing_is_alive),
        cmocka_unit_test_teardown(a_context_is_destroyed_and_made_again, nothing_is_alive),
        cmocka_unit_test_teardown(ten_thousand_calls_take_no_more_memory_than_a_few,
                                  nothing_is_alive),
    };
    return cmocka_run_group_tests(tests, choose_cases, NULL);
}
