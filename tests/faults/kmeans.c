/* Faults in k-means, whose calls are too long for injection.c to fail each OpenCL call. The rows
 * stream, and the start leaves a cluster empty or is drawn by k-means++. */
#include "cases.h"
#include "sweep.h"
#include "testing.h"

enum {
    ROWS = 40,
    OPENCL_STRIDE = 11 /* most calls set an argument of a kernel, and all fail alike */
};

static bitmill_context *context;
static bitmill_index *subject;

static struct trace strike(bitmill_kmeans_args args, enum fault_kind kind, size_t n) {
    bitmill_context_trim(context);
    struct census before = shim_census();
    bitmill_error error;
    bitmill_kmeans_summary summary = {.inertia = -1};
    args.summary = &summary;
    shim_arm(kind, n);
    bitmill_status status = bitmill_kmeans(context, &args, NULL, &error);
    struct trace trace = shim_disarm();
    if (trace.failed && (status || !is_dispensable(trace.failed)))
        assert_reported(kind, trace.failed, &error);
    else
        assert_true(status == BITMILL_OK && summary.inertia > 0);
    bitmill_context_trim(context);
    assert_no_leak(before, trace.failed);
    return trace;
}

static void sweep(bitmill_kmeans_args args) {
    args.summary = &(bitmill_kmeans_summary){0};
    assert_int_equal(bitmill_kmeans(context, &args, NULL, NULL), BITMILL_OK); /* which builds */
    for (size_t n = 1; strike(args, OPENCL_FAULT, n).failed; n += OPENCL_STRIDE)
        continue;
    for (size_t n = 1; strike(args, MEMORY_FAULT, n).failed; n++)
        continue;
}

TEST(a_given_start_with_an_empty_cluster) {
    sweep((bitmill_kmeans_args){sizeof(bitmill_kmeans_args), subject, .k = 2, .iterations = 1,
                                .tolerance = 1e-9, .first_centres = (float[]){1, 0, 1, 0}});
}

TEST(a_start_by_plus_plus) {
    sweep((bitmill_kmeans_args){sizeof(bitmill_kmeans_args), subject, .k = 2,
                                .start = BITMILL_KMEANS_PLUS_PLUS});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_given_start_with_an_empty_cluster),
        cmocka_unit_test(a_start_by_plus_plus),
    };
    static uint8_t rows[2 * ROWS];
    for (size_t i = 0; i < sizeof rows; i++)
        rows[i] = (uint8_t)(i * i);
    bitmill_index_args args = {sizeof args,
                               .rows = ROWS,
                               .input.host = rows,
                               .may_stream = true,
                               .max_device_bytes = 1,
                               .metric = BITMILL_COSINE,
                               .element = BITMILL_ELEMENT_UINT8,
                               .dimensions = 2};
    context = open_context(NULL);
    int failures = bitmill_index_create(context, &args, &subject, NULL, NULL) ||
                   cmocka_run_group_tests(tests, NULL, NULL);
    bitmill_index_destroy(subject);
    bitmill_context_destroy(context);
    return failures;
}
