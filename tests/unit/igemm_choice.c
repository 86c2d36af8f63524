/* Which variant and form integer products get on each generation of card. */
#include "choice.h"
#include "made_up_devices.h"
#include "testing.h"

#include "igemm/choices.h"

static void assert_takes(struct device device, size_t m, bitmill_int_type a, bitmill_int_type b,
                         const char *name, const char *options) {
    const size_t n = 16384, k = 16384;
    struct igemm_problem problem = {k, stored_shape(m, k, code_format_of(a)),
                                    stored_shape(n, k, code_format_of(b))};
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
    assert_takes(nvidia_gpu(90), 16384, BITMILL_U1, BITMILL_S6, "wgmma", "");
    assert_takes(nvidia_gpu(90), 16384, BITMILL_S2, BITMILL_S4, "wgmma", "-DBYTES");
}

TEST(seven_bits_are_multiplied_as_eight_are) {
    assert_takes(nvidia_gpu(90), 1, BITMILL_U7, BITMILL_S7, "thin-mma", "-DROWS=16 -DBYTES");
    assert_true(stored_shape(1, 4096, code_format_of(BITMILL_U7)).as_bytes);
    assert_false(stored_shape(1, 4096, code_format_of(BITMILL_U6)).as_bytes);
}

TEST(thin_products_read_the_long_factor_as_it_is_stored) {
    assert_takes(nvidia_gpu(80), 1, BITMILL_S8, BITMILL_S4, "thin-mma", "-DROWS=1");
    assert_takes(nvidia_gpu(80), 4, BITMILL_S8, BITMILL_S4, "thin-mma", "-DROWS=4");
    assert_takes(nvidia_gpu(80), 5, BITMILL_S8, BITMILL_S4, "flat-mma", "-DSPREAD");
    assert_takes(nvidia_gpu(80), 16, BITMILL_S4, BITMILL_S8, "thin-mma", "-DROWS=16 -DBYTES");
    assert_takes(nvidia_gpu(80), 17, BITMILL_S4, BITMILL_S8, "mma", "-DBYTES");
    assert_takes(nvidia_gpu(80), 17, BITMILL_S8, BITMILL_S4, "mma", "-DBYTES");
    assert_takes(nvidia_gpu(80), 17, BITMILL_S8, BITMILL_U1, "mma", "");
    assert_takes(amd_gpu(), 16, BITMILL_S8, BITMILL_S4, "thin", "");
}

static struct igemm_problem s8_times(size_t m, size_t n, size_t k, bitmill_int_type b) {
    return (struct igemm_problem){.k = k,
                                  .a = stored_shape(m, k, code_format_of(BITMILL_S8)),
                                  .b = stored_shape(n, k, code_format_of(b))};
}

static void assert_picks(struct device device, size_t m, size_t n, size_t k, bitmill_int_type b,
                         const char *name) {
    struct igemm_problem problem = s8_times(m, n, k, b);
    assert_string_equal(choose_variant(&igemm_operation, &device, &problem, NULL)->name, name);
}

static size_t slices_of(struct device device, size_t m, size_t n, size_t k) {
    struct igemm_problem problem = s8_times(m, n, k, BITMILL_S8);
    const struct variant *variant = choose_variant(&igemm_operation, &device, &problem, NULL);
    return count_slices(&device, variant, problem.a.matrix, problem.b.matrix);
}

static struct device h100(void) {
    struct device device = nvidia_gpu(90);
    device.info.compute_units = 132;
    return device;
}

TEST(an_h100_takes_the_variant_that_was_measured_fastest) {
    assert_picks(h100(), 1, 8192, 8192, BITMILL_S8, "thin-mma");
    assert_picks(h100(), 32, 8192, 8192, BITMILL_S8, "wgmma-64");
    assert_picks(h100(), 256, 8192, 8192, BITMILL_S8, "wgmma-128");
    assert_picks(h100(), 512, 8192, 8192, BITMILL_S8, "wgmma");
    assert_picks(h100(), 32, 8192, 8192, BITMILL_S4, "widening-64");
    assert_picks(h100(), 256, 8192, 8192, BITMILL_S4, "widening-128");
    assert_picks(h100(), 512, 8192, 8192, BITMILL_S4, "widening-256");
    assert_picks(h100(), 8192, 8192, 8192, BITMILL_S4, "wgmma");
    assert_picks(h100(), 1, 262144, 32768, BITMILL_U1, "thin-mma");
    assert_picks(h100(), 16, 262144, 32768, BITMILL_U1, "flat-wgmma");
}

TEST(short_lines_are_left_to_tiles) {
    assert_picks(h100(), 1000000, 3, 3, BITMILL_S8, "wgmma-64");
    assert_picks(nvidia_gpu(80), 1000000, 3, 3, BITMILL_S8, "mma");
    assert_picks(amd_gpu(), 1000000, 3, 3, BITMILL_S8, "tiled");
}

TEST(only_a_small_c_with_many_terms_is_split) {
    const struct device devices[] = {h100(), nvidia_gpu(80), amd_gpu()};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        assert_in_range(slices_of(devices[i], 256, 256, 131008), 8, 132);
        assert_in_range(slices_of(devices[i], 4, 4, 131008), 8, 1024);
        assert_int_equal(slices_of(devices[i], 256, 256, 512), 1);
        assert_int_equal(slices_of(devices[i], 4096, 4096, 131008), 1);
    }
}

TEST(turing_and_blackwell_widen_the_planes_of_a_thin_product) {
    assert_takes(nvidia_gpu(75), 16, BITMILL_S8, BITMILL_S4, "thin-widening", "-DPLANES=4");
    assert_takes(nvidia_gpu(120), 1, BITMILL_U1, BITMILL_U5, "thin-widening", "-DPLANES=6");
}

TEST(a_turing_chip_without_tensor_cores_takes_dot_products) {
    struct device device = nvidia_gpu(75);
    snprintf(device.info.name, sizeof device.info.name, "NVIDIA GeForce GTX 1660 SUPER");
    assert_takes(device, 16384, BITMILL_S8, BITMILL_S8, "tiled", "-DBYTES");
    snprintf(device.info.name, sizeof device.info.name, "Tesla T4");
    assert_takes(device, 16384, BITMILL_S8, BITMILL_S8, "mma", "-DBYTES");
}

TEST(turing_takes_bytes_where_planes_would_overflow) {
    const struct coded_matrix factor = {.matrix.lines = 128, .format = code_format_of(BITMILL_U7)};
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
    assert_takes(device, 1, BITMILL_S8, BITMILL_S6, "cpu-lookup", "-DDIGITS=2");
    assert_takes(device, 4096, BITMILL_S8, BITMILL_S4, "cpu-lookup", "-DDIGITS=2");
    assert_takes(device, 4096, BITMILL_U4, BITMILL_S4, "cpu-lookup", "-DDIGITS=1");
    assert_takes(device, 4096, BITMILL_S8, BITMILL_S6, "cpu-widening", "-DPLANES=6");
    assert_takes(device, 1, BITMILL_S8, BITMILL_S8, "cpu", "-DBYTES");
    assert_takes(device, 1, BITMILL_U1, BITMILL_U1, "cpu", "");
}

TEST(vnni_takes_bytes_sooner) {
    struct device device = pocl_cpu();
    device.cpu_features = CPU_AVX2 | CPU_AVX512 | CPU_AVX512_VNNI | CPU_AVX512_POPCOUNT;
    assert_takes(device, 1, BITMILL_S8, BITMILL_S4, "cpu-lookup", "-DDIGITS=2");
    assert_takes(device, 16, BITMILL_S8, BITMILL_U1, "cpu-widening", "-DPLANES=4");
    assert_takes(device, 16, BITMILL_S4, BITMILL_S8, "cpu", "-DBYTES");
    assert_takes(device, 1, BITMILL_S2, BITMILL_S2, "cpu", "");
    assert_takes(device, 4096, BITMILL_U1, BITMILL_U1, "cpu", "");
    assert_takes(device, 4096, BITMILL_U1, BITMILL_S2, "cpu", "");
    assert_takes(device, 4096, BITMILL_S2, BITMILL_S2, "cpu-widening", "-DPLANES=4");
}

TEST(amx_takes_all_but_thin_products) {
    struct device device = pocl_cpu();
    device.cpu_features = CPU_AVX2 | CPU_AVX512 | CPU_AVX512_VNNI | CPU_AVX512_POPCOUNT | CPU_AMX;
    device.local_bytes = 2 * MIB;
    assert_takes(device, 4096, BITMILL_S8, BITMILL_S8, "amx", "-DBYTES");
    assert_takes(device, 4096, BITMILL_U4, BITMILL_S4, "amx", "-DBYTES");
    assert_takes(device, 4096, BITMILL_U1, BITMILL_U1, "amx", "");
    assert_takes(device, 32, BITMILL_S8, BITMILL_S8, "cpu", "-DBYTES");
    assert_takes(device, 1, BITMILL_S8, BITMILL_S4, "cpu-lookup", "-DDIGITS=2");
    device.portable = true;
    assert_takes(device, 4096, BITMILL_S8, BITMILL_S8, "cpu", "-DBYTES");
}

TEST(a_cpu_widens_a_only_where_b_is_narrow) {
    struct device device = pocl_cpu();
    device.cpu_features = CPU_AVX2 | CPU_AVX512 | CPU_AVX512_VNNI | CPU_AVX512_POPCOUNT;
    struct igemm_problem problem = {.k = 4096,
                                    .a = stored_shape(4096, 4096, code_format_of(BITMILL_S4)),
                                    .b = stored_shape(16, 4096, code_format_of(BITMILL_S8))};
    assert_true(is_faster_by_widening(&device, &problem));
    problem.b = stored_shape(1024, 4096, code_format_of(BITMILL_S8));
    assert_false(is_faster_by_widening(&device, &problem));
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
        cmocka_unit_test(seven_bits_are_multiplied_as_eight_are),
        cmocka_unit_test(thin_products_read_the_long_factor_as_it_is_stored),
        cmocka_unit_test(an_h100_takes_the_variant_that_was_measured_fastest),
        cmocka_unit_test(short_lines_are_left_to_tiles),
        cmocka_unit_test(only_a_small_c_with_many_terms_is_split),
        cmocka_unit_test(turing_and_blackwell_widen_the_planes_of_a_thin_product),
        cmocka_unit_test(a_turing_chip_without_tensor_cores_takes_dot_products),
        cmocka_unit_test(turing_takes_bytes_where_planes_would_overflow),
        cmocka_unit_test(a_cpu_looks_planes_up_until_bytes_are_faster),
        cmocka_unit_test(vnni_takes_bytes_sooner),
        cmocka_unit_test(amx_takes_all_but_thin_products),
        cmocka_unit_test(a_cpu_widens_a_only_where_b_is_narrow),
        cmocka_unit_test(a_cpu_with_no_byte_shuffle_looks_nothing_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
