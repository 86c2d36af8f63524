/* Fails the n-th OpenCL call, and the n-th allocation, for every n. Each fault must give a status
 * and a message, leak nothing, and leave a context that works. */
#include "cases.h"
#include "context.h"
#include "sweep.h"
#include "testing.h"

#include <stdlib.h>

enum {
    LONGEST_SWEEP = 400 /* a longer run only repeats its loop more often */
};

/* The suite's `run` has no argument to spare for this. */
static struct fault {
    const struct suite *suite;
    enum fault_kind kind;
    size_t n;
    bool own_queue;
    struct trace trace;
} current;

/* Open throughout, which also keeps the driver from unloading its compiler. */
static bitmill_context *shared;

static bitmill_status run_armed(bitmill_context *context, struct trial *trial,
                                const bitmill_call *call) {
    bitmill_call own = *call;
    cl_event unwritten = (cl_event)&own, event = current.own_queue ? unwritten : NULL;
    if (current.own_queue) {
        own.queue = trial->workspace->queue;
        own.event = &event;
    }
    shim_arm(current.kind, current.n);
    bitmill_status status = current.suite->run(context, trial, &own);
    current.trace = shim_disarm();
    assert_int_equal(clFinish(trial->workspace->queue), CL_SUCCESS);
    assert_ptr_not_equal(event, unwritten);
    if (event)
        clReleaseEvent(event);
    return status;
}

static struct outcome run_with(struct fault fault, bitmill_context *context, const char *variant,
                               const struct test_case *test) {
    struct suite armed = *fault.suite;
    armed.run = run_armed;
    current = fault;
    return run_case(context, &armed, variant, test);
}

/* Returns the function that failed, or NULL if the run has fewer calls than that. */
static const char *inject(struct fault fault, bitmill_context *context, const char *variant,
                          const struct test_case *test) {
    struct outcome outcome = run_with(fault, context, variant, test);
    const char *failed = current.trace.failed;
    if (!failed || (is_dispensable(failed) && !outcome.error.status))
        assert_passed(outcome);
    else if (!outcome.error.status)
        fail_msg("%s %s %s: a failure of %s went unreported", outcome.operation, outcome.variant,
                 outcome.label, failed);
    else
        assert_reported(fault.kind, failed, &outcome.error);
    assert_passed(run_case(context, fault.suite, variant, test));
    return failed;
}

/* The sequences of calls that have been swept already. */
struct swept {
    size_t count, faults;
    uint64_t signatures[1024];
};

static bool is_new(struct swept *swept, uint64_t signature) {
    for (size_t i = 0; i < swept->count; i++)
        if (swept->signatures[i] == signature)
            return false;
    assert_true(swept->count < COUNT_OF(swept->signatures));
    swept->signatures[swept->count++] = signature;
    return true;
}

static void sweep_calls(struct swept *swept, struct fault fault, const char *variant,
                        const struct test_case *test) {
    for (fault.kind = OPENCL_FAULT; fault.kind <= MEMORY_FAULT; fault.kind++) {
        fault.n = 0;
        bitmill_context_trim(shared);
        struct census before = shim_census();
        assert_passed(run_with(fault, shared, variant, test));
        size_t calls = current.trace.calls;
        if (calls > LONGEST_SWEEP || !is_new(swept, current.trace.signature))
            continue;
        for (fault.n = 1; fault.n <= calls; fault.n++) {
            bitmill_context_trim(shared);
            const char *failed = inject(fault, shared, variant, test);
            swept->faults += failed != NULL;
            bitmill_context_trim(shared);
            /* Operands that happen to be aligned otherwise take another flavor, which the context
             * then keeps. That happens once, whereas a leak comes again. */
            if (leak_since(before)) {
                before = shim_census();
                inject(fault, shared, variant, test);
                bitmill_context_trim(shared);
            }
            assert_no_leak(before, failed);
        }
    }
}

static void sweep_case(struct swept *swept, struct fault fault, const char *variant,
                       const struct test_case *test, bool in_chunks) {
    bitmill_device_info *device = &shared->device.info, real = *device;
    struct outcome outcome = run_case(shared, fault.suite, variant, test); /* which builds */
    /* The smallest allocations, from a quarter of the data, with which the case can run. */
    for (size_t limit = larger(outcome.bytes / 4, KIB); in_chunks && limit < GIB; limit *= 2) {
        device->max_allocation_bytes = limit;
        outcome = run_case(shared, fault.suite, variant, test);
        if (outcome.verdict == PASSED)
            break;
        assert_true(outcome.verdict == SKIPPED || outcome.error.status == BITMILL_OUT_OF_MEMORY);
    }
    if (outcome.verdict != SKIPPED)
        sweep_calls(swept, fault, variant, test);
    *device = real;
}

/* Variants with one launch plan make the same calls, so the last that can run stands for all. */
static bool stands_for_its_plan(const struct operation *operation, size_t row) {
    const struct variant *variants = operation->variants;
    for (size_t later = row + 1; later < operation->variant_count; later++)
        if (variants[later].enqueue == variants[row].enqueue &&
            variants[later].strategy == variants[row].strategy &&
            variant_supported(shared, &variants[later], NULL) == BITMILL_OK)
            return false;
    return variant_supported(shared, &variants[row], NULL) == BITMILL_OK;
}

enum style {
    ON_HOST,
    IN_CHUNKS,
    ON_BUFFERS,
    ONLY_ENQUEUED
};

static void sweep_operations(enum style style) {
    static struct case_list list;
    for (const struct suite *const *suite = suites; *suite; suite++) {
        if ((*suite)->borrows_kernels) /* cluster.c sweeps their long calls */
            continue;
        const struct operation *operation = (*suite)->operation;
        struct swept swept = {0};
        for (size_t row = 0; row < operation->variant_count; row++) {
            if (!stands_for_its_plan(operation, row))
                continue;
            list_quick_cases(shared, *suite, &operation->variants[row], &list);
            for (size_t i = 0; i < list.count; i++) {
                list.cases[i].on_host = style == ON_HOST || style == IN_CHUNKS;
                sweep_case(&swept, (struct fault){*suite, .own_queue = style == ONLY_ENQUEUED},
                           operation->variants[row].name, &list.cases[i], style == IN_CHUNKS);
            }
        }
        print_message("%s: %zu faults\n", operation->name, swept.faults);
        assert_true(swept.faults > 0);
    }
}

TEST(calls_on_host_memory) {
    sweep_operations(ON_HOST);
}

TEST(calls_on_host_memory_in_chunks) {
    sweep_operations(IN_CHUNKS);
}

/* Chunks that are uploaded beside the kernels, through pinned memory. */
TEST(calls_on_a_device_with_a_memory_of_its_own) {
    struct test_case test = {.on_host = true,
                             .popcount = {.rows = 5, .row_bytes = 512 * KIB, .count_bytes = 8}};
    struct swept swept = {0};
    bitmill_device_info *device = &shared->device.info, real = *device;
    device->unified_memory = false;
    device->max_allocation_bytes = MIB;
    sweep_case(&swept, (struct fault){&popcount_suite}, NULL, &test, false);
    assert_true(swept.faults > 0);
    *device = real;
    bitmill_context_trim(shared);
}

TEST(blocking_calls_on_buffers) {
    sweep_operations(ON_BUFFERS);
}

TEST(calls_that_only_enqueue) {
    sweep_operations(ONLY_ENQUEUED);
}

static void sweep_first_call(struct fault fault, const struct test_case *test) {
    /* So small a search would run on the host, and build no kernel. */
    const char *variant = fault.suite == &search_suite ? "portable" : NULL, *failed = NULL;
    do {
        fault.n++;
        struct census before = shim_census();
        bitmill_context *fresh = open_context(NULL);
        failed = inject(fault, fresh, variant, test);
        bitmill_context_destroy(fresh);
        assert_no_leak(before, failed);
    } while (failed);
    assert_true(fault.n > 1);
}

TEST(first_calls_which_build_the_kernels) {
    for (const struct suite *const *suite = suites; *suite; suite++) {
        if ((*suite)->borrows_kernels)
            continue;
        struct test_case test = typical_case(shared, *suite);
        sweep_first_call((struct fault){*suite, COMPILER_FAULT}, &test);
        sweep_first_call((struct fault){*suite, MEMORY_FAULT}, &test);
    }
}

static bitmill_status create_from(const bitmill_context_options *options, bitmill_error *error) {
    bitmill_context *context = NULL;
    bitmill_status status = bitmill_context_create(options, &context, error);
    assert_true((context != NULL) == (status == BITMILL_OK));
    bitmill_context_destroy(context);
    return status;
}

static bitmill_status create(bitmill_error *error) {
    return create_from(NULL, error);
}

static bitmill_status adopt(bitmill_error *error) {
    bitmill_context_options options = {sizeof options, .opencl_context = shared->opencl};
    return create_from(&options, error);
}

static bitmill_status build_own_program(bitmill_error *error) {
    bitmill_program_args args = {sizeof args, "#include <bitmill/bits.cl>\nkernel void k() {}"};
    cl_program program = NULL;
    bitmill_status status = bitmill_build_program(shared->opencl, &args, &program, error);
    assert_true((program != NULL) == (status == BITMILL_OK));
    if (program)
        clReleaseProgram(program);
    return status;
}

static bitmill_status describe(bitmill_error *error) {
    bitmill_device_info info = {sizeof info};
    return bitmill_device_describe(0, &info, error);
}

static bitmill_status count(bitmill_error *error) {
    return bitmill_device_count(&(size_t){0}, error);
}

TEST(finding_devices_and_making_contexts) {
    sweep_step(count);
    sweep_step(describe);
    sweep_step(create);
    sweep_step(adopt);
    sweep_step(build_own_program);
}

TEST(the_census_sees_a_leak) {
    struct census before = shim_census();
    cl_mem buffer = clCreateBuffer(shared->opencl, CL_MEM_READ_WRITE, 4, NULL, NULL);
    assert_string_equal(leak_since(before), "buffers");
    clReleaseMemObject(buffer);
    void *block = allocate(&(bitmill_error){0}, 1, 1);
    assert_string_equal(leak_since(before), "host blocks");
    free(block);
    assert_null(leak_since(before));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_census_sees_a_leak),
        cmocka_unit_test(finding_devices_and_making_contexts),
        cmocka_unit_test(calls_on_host_memory),
        cmocka_unit_test(calls_on_host_memory_in_chunks),
        cmocka_unit_test(calls_on_a_device_with_a_memory_of_its_own),
        cmocka_unit_test(blocking_calls_on_buffers),
        cmocka_unit_test(calls_that_only_enqueue),
        cmocka_unit_test(first_calls_which_build_the_kernels),
    };
    shared = open_context(NULL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    bitmill_context_destroy(shared);
    return failures;
}
