/* Which variant and form integer products get on each generation of card. */
#include "choice.h"
#include "made_up_devices.h"
#include "testing.h"

#include "igemm/choices.h"

static void assert_takes(struct device device, size_t m, bitmill_int_type a, bitmill_int_type b,
                         const char *name, const char *options) {
    const size_t n = 16384, k = 16384;
    struct igemm_problem problem = {k, smallest_shape(m, k, coding_of(a)),
                                    smallest_shape(n, k, coding_of(b))};
    const struct variant *variant = choose_variant(&igemm_operation, &device, &problem, NULL);
    assert_string_equal(variant->name, name);
    assert_string_equal(variant->flavors[variant->flavor ? variant->flavor(&device, &problem) : 0],
                        options);
}

TEST(each_generation_gets_its_best_instruction) {
    assert_takes(nvidia_gpu(61), 16384, BITMILL_U1, BITMILL_U1, "tiled", "");
    assert_takes(nvidia_gpu(75), 16384, BITMILL_U1, BITMILL_U1, "mma", "");
    assert_takes(nvidia_gpu(80), 16384, BITMILL_U1, BITMILL_U1, "mma", "");
    assert_takes(nvidia_gpu(90), 16384, BITMILL_U1, BITMILL_U1, "wgmma", "-DSHORT_SUMS");
    assert_takes(nvidia_gpu(120), 16384, BITMILL_U1, BITMILL_U1, "mma", "-DBYTES");
    assert_takes(amd_gpu(), 16384, BITMILL_U1, BITMILL_U1, "tiled", "");
}

TEST(planes_give_way_to_bytes_beyond_seven_passes) {
    assert_takes(nvidia_gpu(90), 16384, BITMILL_U1, BITMILL_S7, "wgmma", "");
    assert_takes(nvidia_gpu(90), 16384, BITMILL_S2, BITMILL_S4, "wgmma", "-DBYTES");
}

TEST(thin_products_read_the_long_factor_as_it_is_stored) {
    assert_takes(nvidia_gpu(90), 1, BITMILL_S8, BITMILL_S4, "thin-mma", "-DROWS=1");
    assert_takes(nvidia_gpu(90), 4, BITMILL_S8, BITMILL_S4, "thin-mma", "-DROWS=4");
    assert_takes(nvidia_gpu(90), 5, BITMILL_S8, BITMILL_S4, "flat-mma", "-DSPREAD");
    assert_takes(nvidia_gpu(90), 16, BITMILL_S4, BITMILL_S8, "thin-mma", "-DROWS=16 -DBYTES");
    assert_takes(nvidia_gpu(90), 17, BITMILL_S4, BITMILL_S8, "wgmma", "-DBYTES");
    assert_takes(nvidia_gpu(90), 17, BITMILL_S8, BITMILL_S4, "wgmma", "-DBYTES");
    assert_takes(nvidia_gpu(90), 17, BITMILL_S8, BITMILL_U1, "wgmma", "");
    assert_takes(amd_gpu(), 16, BITMILL_S8, BITMILL_S4, "thin", "");
}

TEST(turing_and_blackwell_widen_the_planes_of_a_thin_product) {
    assert_takes(nvidia_gpu(75), 16, BITMILL_S8, BITMILL_S4, "thin-widening", "-DPLANES=4");
    assert_takes(nvidia_gpu(120), 1, BITMILL_U1, BITMILL_U5, "thin-widening", "-DPLANES=7");
}

TEST(a_turing_chip_without_tensor_cores_takes_dot_products) {
    struct device device = nvidia_gpu(75);
    snprintf(device.info.name, sizeof device.info.name, "NVIDIA GeForce GTX 1660 SUPER");
    assert_takes(device, 16384, BITMILL_S8, BITMILL_S8, "tiled", "-DBYTES");
    snprintf(device.info.name, sizeof device.info.name, "Tesla T4");
    assert_takes(device, 16384, BITMILL_S8, BITMILL_S8, "mma", "-DBYTES");
}

TEST(turing_takes_bytes_where_planes_would_overflow) {
    const struct coded_matrix factor = {.matrix.lines = 128, .coding = coding_of(BITMILL_U7)};
    const struct device turing = nvidia_gpu(75);
    struct igemm_problem problem = {.k = (1 << 30) / (127 * 127), .a = factor, .b = factor};
    assert_int_equal(mma_form(&turing, &problem), PLANES_FLAVOR);
    problem.k++;
    assert_int_equal(mma_form(&turing, &problem), BYTES_FLAVOR);
}

TEST(a_cpu_looks_planes_up_until_bytes_are_faster) {
    struct device device = pocl_cpu();
    device.cpu_features = CPU_AVX2;
    assert_takes(device, 1, BITMILL_S8, BITMILL_U1, "cpu-lookup", "-DDIGITS=2");
    assert_takes(device, 1, BITMILL_S8, BITMILL_S7, "cpu-lookup", "-DDIGITS=2");
    assert_takes(device, 4096, BITMILL_S8, BITMILL_S4, "cpu-lookup", "-DDIGITS=2");
    assert_takes(device, 4096, BITMILL_U4, BITMILL_S4, "cpu-lookup", "-DDIGITS=1");
    assert_takes(device, 4096, BITMILL_S8, BITMILL_S7, "cpu", "-DBYTES");
    assert_takes(device, 1, BITMILL_S8, BITMILL_S8, "cpu", "-DBYTES");
    assert_takes(device, 1, BITMILL_U1, BITMILL_U1, "cpu", "");
}

TEST(a_cpu_with_no_byte_shuffle_looks_nothing_up) {
    struct device device = pocl_cpu();
    assert_takes(device, 1, BITMILL_S8, BITMILL_U1, "cpu", "");
    device.cpu_features = CPU_AVX2;
    device.portable = true;
    assert_takes(device, 1, BITMILL_S8, BITMILL_U1, "cpu", "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_generation_gets_its_best_instruction),
        cmocka_unit_test(planes_give_way_to_bytes_beyond_seven_passes),
        cmocka_unit_test(thin_products_read_the_long_factor_as_it_is_stored),
        cmocka_unit_test(turing_and_blackwell_widen_the_planes_of_a_thin_product),
        cmocka_unit_test(a_turing_chip_without_tensor_cores_takes_dot_products),
        cmocka_unit_test(turing_takes_bytes_where_planes_would_overflow),
        cmocka_unit_test(a_cpu_looks_planes_up_until_bytes_are_faster),
        cmocka_unit_test(a_cpu_with_no_byte_shuffle_looks_nothing_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
