/* Making and adopting contexts, their callbacks, and structs of another release's size. */
#include "on_device.h"

#include <stdio.h>
#include <string.h>

static uint64_t total;
static const bitmill_popcount_args two_bytes = {
    sizeof two_bytes, {.host = "\xFF\x0F"}, 1, 2, {.host = &total}};

TEST(a_listed_device_opens_by_its_number) {
    size_t count = 0;
    bitmill_device_info listed = {.struct_size = sizeof listed}, opened = listed;
    assert_ok(bitmill_device_count(&count, &outcome));
    assert_ok(bitmill_device_describe(count - 1, &listed, &outcome));
    assert_rejected(bitmill_device_describe(count, &opened, &outcome), "below the device count");

    bitmill_context *own = NULL;
    bitmill_context_options options = {sizeof options, .device = listed.index};
    assert_ok(bitmill_context_create(&options, &own, &outcome));
    assert_ok(bitmill_context_device(own, &opened, &outcome));
    assert_ptr_equal(opened.id, listed.id);
    bitmill_context_destroy(own);
}

TEST(an_unknown_device_leaves_no_context) {
    bitmill_context *own = context;
    bitmill_context_options options = {sizeof options, .device = "abacus"};
    assert_fails(bitmill_context_create(&options, &own, &outcome), BITMILL_NO_DEVICE, "'abacus'");
    assert_null(own);
}

static cl_uint references_to(cl_context opencl) {
    cl_uint count = 0;
    assert_cl(clGetContextInfo(opencl, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, NULL));
    return count;
}

TEST(an_adopted_context_is_retained_and_released) {
    cl_context opencl = clCreateContext(NULL, 1, &device.id, NULL, NULL, NULL);
    bitmill_context *own = NULL;
    bitmill_context_options options = {sizeof options, .opencl_context = opencl};
    assert_ok(bitmill_context_create(&options, &own, &outcome));
    assert_true(references_to(opencl) > 1);
    bitmill_context_destroy(own);
    assert_int_equal(references_to(opencl), 1);

    assert_ok(bitmill_context_create(&options, &own, &outcome));
    assert_ptr_equal(bitmill_context_opencl(own), opencl);
    clReleaseContext(opencl);
    total = 0;
    assert_ok(bitmill_popcount(own, &two_bytes, NULL, &outcome));
    assert_int_equal(total, 12);
    bitmill_context_destroy(own);
}

TEST(choosing_and_adopting_exclude_each_other) {
    bitmill_context *own = NULL;
    bitmill_context_options both = {sizeof both, "cpu", bitmill_context_opencl(context)};
    assert_rejected(bitmill_context_create(&both, &own, &outcome), "options->device is 'cpu'");
    bitmill_context_options half = {sizeof half, .opencl_device = device.id};
    assert_rejected(bitmill_context_create(&half, &own, &outcome), "options->opencl_context");
}

static void count_build(void *builds, const bitmill_build *build) {
    assert_true(build->succeeded);
    assert_contains(build->name, "popcount.");
    assert_null(strstr(build->options, "NATIVE_CPU"));
    ++*(size_t *)builds;
}

TEST(a_kernel_is_built_once_even_across_a_trim) {
    size_t builds = 0;
    bitmill_context *own = NULL;
    bitmill_context_options options = {sizeof options, .portable = true, .on_build = count_build,
                                       .user = &builds};
    assert_ok(bitmill_context_create(&options, &own, &outcome));
    assert_int_equal(builds, 0);
    assert_ok(bitmill_popcount(own, &two_bytes, NULL, &outcome));
    size_t at_first = builds; /* two, where the driver allows the kernel only a smaller group */
    assert_in_range(at_first, 1, 2);
    bitmill_context_trim(own);
    assert_ok(bitmill_popcount(own, &two_bytes, NULL, &outcome));
    assert_int_equal(builds, at_first);
    bitmill_context_destroy(own);
}

TEST(fields_that_an_older_caller_lacks_take_their_defaults) {
    bitmill_popcount_args older = two_bytes;
    older.struct_size = offsetof(bitmill_popcount_args, count_bytes);
    older.count_bytes = 3;
    total = UINT64_MAX;
    assert_ok(bitmill_popcount(context, &older, NULL, &outcome));
    assert_int_equal(total, 12);
}

TEST(a_newer_callers_extra_fields_must_be_zero) {
    struct {
        bitmill_popcount_args args;
        size_t extra;
    } newer = {two_bytes, 0};
    newer.args.struct_size = sizeof newer;
    assert_ok(bitmill_popcount(context, &newer.args, NULL, &outcome));
    newer.extra = 1;
    assert_rejected(bitmill_popcount(context, &newer.args, NULL, &outcome), "does not have");
}

TEST(results_fill_just_the_size_that_the_caller_declared) {
    bitmill_report older = {offsetof(bitmill_report, device_seconds), .device_seconds = -1};
    bitmill_call call = {sizeof call, .report = &older};
    assert_ok(bitmill_popcount(context, &two_bytes, &call, &outcome));
    assert_true(older.variant && older.device_seconds == -1);

    struct {
        bitmill_device_info info;
        size_t extra;
    } newer = {{.struct_size = sizeof newer}, 7};
    assert_ok(bitmill_context_device(context, &newer.info, &outcome));
    assert_string_equal(newer.info.name, device.name);
    assert_true(newer.info.struct_size == sizeof newer && newer.extra == 0);
}

TEST(the_library_is_the_version_of_its_headers) {
    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", BITMILL_VERSION_MAJOR, BITMILL_VERSION_MINOR,
             BITMILL_VERSION_PATCH);
    assert_string_equal(bitmill_version(), version);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_listed_device_opens_by_its_number),
        cmocka_unit_test(an_unknown_device_leaves_no_context),
        cmocka_unit_test(an_adopted_context_is_retained_and_released),
        cmocka_unit_test(choosing_and_adopting_exclude_each_other),
        cmocka_unit_test(a_kernel_is_built_once_even_across_a_trim),
        cmocka_unit_test(fields_that_an_older_caller_lacks_take_their_defaults),
        cmocka_unit_test(a_newer_callers_extra_fields_must_be_zero),
        cmocka_unit_test(results_fill_just_the_size_that_the_caller_declared),
        cmocka_unit_test(the_library_is_the_version_of_its_headers),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
