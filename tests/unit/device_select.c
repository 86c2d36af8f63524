/* Which device a user's words pick. */
#include "made_up_devices.h"
#include "testing.h"

/* One device to a platform, so that "2:0" is devices[2]. */
static const struct device *pick(struct device *devices, size_t count, const char *spec,
                                 bitmill_error *error) {
    for (size_t i = 0; i < count; i++)
        snprintf(devices[i].info.index, sizeof devices[i].info.index, "%zu:0", i);
    *error = (bitmill_error){0};
    return device_select(devices, count, spec, error);
}

#define assert_picks(devices, spec, position)                                                      \
    assert_ptr_equal(pick(devices, COUNT_OF(devices), spec, &(bitmill_error){0}),                  \
                     &(devices)[position])

TEST(the_default_is_the_strongest_gpu_or_else_the_cpu) {
    struct device workstation[] = {pocl_cpu(), intel_gpu(), amd_gpu(), nvidia_gpu(86)};
    assert_picks(workstation, NULL, 3);
    assert_picks(workstation, "", 3);
    struct device integrated_with_more_units[] = {intel_gpu(), amd_gpu()};
    assert_picks(integrated_with_more_units, NULL, 1);
    struct device laptop[] = {pocl_cpu(), intel_gpu()};
    assert_picks(laptop, NULL, 1);
    struct device server[] = {pocl_cpu()};
    assert_picks(server, NULL, 0);
}

TEST(one_card_under_two_drivers_goes_to_the_one_with_ptx) {
    struct device devices[] = {pocl_cuda_gpu(), nvidia_gpu(86), rusticl_nvidia_gpu()};
    assert_picks(devices, "gpu", 1);
}

TEST(a_number_a_kind_or_part_of_a_name_picks) {
    struct device devices[] = {pocl_cpu(), intel_gpu(), amd_gpu()};
    assert_picks(devices, "1:0", 1);
    assert_picks(devices, "CPU", 0);
    assert_picks(devices, "gpu", 2);
    assert_picks(devices, "iris", 1);
    assert_picks(devices, "1100", 2);
}

TEST(a_named_device_never_falls_back) {
    struct device devices[] = {pocl_cpu()};
    const char *specs[] = {"gpu", "0:1", "1:0", "radeon"};
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        bitmill_error error;
        assert_null(pick(devices, 1, specs[i], &error));
        assert_int_equal(error.status, BITMILL_NO_DEVICE);
        assert_contains(error.message, specs[i]);
    }
}

TEST(a_name_that_fits_two_is_refused_with_their_numbers) {
    struct device devices[] = {nvidia_gpu(86), pocl_cpu(), nvidia_gpu(89)};
    bitmill_error error;
    assert_null(pick(devices, COUNT_OF(devices), "geforce", &error));
    assert_int_equal(error.status, BITMILL_INVALID_ARGUMENT);
    assert_contains(error.message, "0:0 (NVIDIA GeForce) and 2:0");
}

TEST(without_devices_it_says_what_to_install) {
    struct device none[] = {pocl_cpu()};
    bitmill_error error;
    assert_null(pick(none, 0, NULL, &error));
    assert_int_equal(error.status, BITMILL_NO_DEVICE);
    assert_contains(error.message, "pocl-opencl-icd");
}

/* The numbers of the devices that a list names, or the reason why it is refused. */
static bitmill_error set_of(const char *list) {
    struct device devices[] = {pocl_cpu(), amd_gpu(), nvidia_gpu(86), pocl_cpu(), intel_gpu()};
    snprintf(devices[4].info.problem, sizeof devices[4].info.problem, "its driver is too old");
    bitmill_error text;
    pick(devices, COUNT_OF(devices), "", &text);
    struct device_set set;
    bool is_read = device_select_set(devices, COUNT_OF(devices), list, &set, &text);
    for (size_t i = 0, used = 0; is_read && i < set.count; i++)
        used += (size_t)snprintf(text.message + used, sizeof text.message - used, "%s=%g ",
                                 set.devices[i]->info.index, set.weights[i]);
    return text;
}

TEST(a_list_names_each_usable_device_once) {
    const char *const cases[][2] = {
        {"all", "2:0=0 0:0=0 1:0=0 "}, /* not the CPU's second driver, nor the one with a problem */
        {"GPU", "2:0=0 1:0=0 "},
        {" cpu = 1 , geforce=30", "0:0=1 2:0=30 "},
        {"3:0,4:0", "3:0=0 4:0=0 "},
        {"gpu,1:0", "devices names 1:0 (gfx1100) twice"},
        {"0:0,", "item 2 of devices is empty; give all, or a list such as 0:0,0:1"},
        {"0:0=1,1:0", "devices is '0:0=1,1:0'; give a weight to every item, or to none"},
        {"all=0", "devices is 'all=0'; some weight must be above 0"},
        {"0:0=0.5", "devices has the weight '0.5'; it must be a whole number of 1 to 9 digits"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bitmill_error found = set_of(cases[i][0]);
        assert_string_equal(found.message, cases[i][1]);
    }
    assert_int_equal(set_of("0:0,9:9").status, BITMILL_NO_DEVICE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_is_the_strongest_gpu_or_else_the_cpu),
        cmocka_unit_test(one_card_under_two_drivers_goes_to_the_one_with_ptx),
        cmocka_unit_test(a_number_a_kind_or_part_of_a_name_picks),
        cmocka_unit_test(a_named_device_never_falls_back),
        cmocka_unit_test(a_name_that_fits_two_is_refused_with_their_numbers),
        cmocka_unit_test(without_devices_it_says_what_to_install),
        cmocka_unit_test(a_list_names_each_usable_device_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
