#include "sweep.h"

#include "testing.h"

#include <string.h>

enum {
    LONGEST_STEP = 1000 /* in calls; a sweep takes the square of it */
};

/* The scratch pool does without the first two, by not reusing a buffer. The third only
 * tidies up, and the wall clock stands in for the fourth. Memory that cannot be wrapped is copied.
 */
bool is_dispensable(const char *function) {
    return !strcmp(function, "clGetEventInfo") || !strcmp(function, "clRetainEvent") ||
           !strcmp(function, "clFinish") || !strcmp(function, "clGetEventProfilingInfo") ||
           !strcmp(function, WRAPPING);
}

void assert_reported(enum fault_kind kind, const char *function, const bitmill_error *error) {
    if (error->status == BITMILL_OK)
        fail_msg("a failure of %s went unreported", function);
    if (kind == MEMORY_FAULT)
        assert_int_equal(error->status, BITMILL_OUT_OF_MEMORY);
    else
        assert_true(error->status == BITMILL_OUT_OF_MEMORY ||
                    error->status == BITMILL_DEVICE_FAILED);
    assert_contains(error->message, kind == MEMORY_FAULT ? "memory" : function);
}

void assert_no_leak(struct census before, const char *failed) {
    if (leak_since(before))
        fail_msg("%s leaked after a failure of %s", leak_since(before), failed ? failed : "none");
}

/* A platform or a device that fails a query is set aside, and the others are still listed. */
static bool was_set_aside(const char *failed, const bitmill_error *error) {
    if (!strcmp(failed, "clGetDeviceIDs"))
        return true;
    bool is_query = !strcmp(failed, "clGetDeviceInfo") || !strcmp(failed, "clGetPlatformInfo");
    bool is_named = error->status == BITMILL_NO_DEVICE && strstr(error->message, failed);
    return is_query && (error->status == BITMILL_OK || is_named);
}

static const char *strike(bitmill_status (*step)(bitmill_error *error), enum fault_kind kind,
                          size_t n) {
    struct census before = shim_census();
    bitmill_error error;
    shim_arm(kind, n);
    bitmill_status status = step(&error);
    const char *failed = shim_disarm().failed;
    assert_int_equal(status, error.status);
    if (!failed)
        assert_string_equal(error.message, "");
    else if (!was_set_aside(failed, &error) && (status || !is_dispensable(failed)))
        assert_reported(kind, failed, &error);
    assert_no_leak(before, failed);
    return failed;
}

void sweep_step(bitmill_status (*step)(bitmill_error *error)) {
    bitmill_error error;
    for (enum fault_kind kind = OPENCL_FAULT; kind <= MEMORY_FAULT; kind++) {
        size_t n = 0;
        do {
            assert_in_range(n, 0, LONGEST_STEP);
            if (step(&error))
                fail_msg("without a fault: %s", error.message);
        } while (strike(step, kind, ++n));
        print_message("%zu faults\n", n - 1);
        assert_true(n > 1);
    }
}
