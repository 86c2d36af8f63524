/* Which variant each shape gets, on both sides of each boundary. */
#include "choice.h"
#include "made_up_devices.h"
#include "testing.h"

#include "sgemm/problem.h"

static const char *sgemm_choice(unsigned capability, size_t m, size_t n, size_t k, bool may_split) {
    struct device device = capability ? nvidia_gpu(capability) : amd_gpu();
    struct sgemm_problem problem = {m,
                                    n,
                                    k,
                                    1,
                                    .a = {.line = k, .term = 1},
                                    .b = {.line = 1, .term = n},
                                    .may_split = may_split};
    return choose_variant(&sgemm_operation, &device, &problem, NULL)->name;
}

TEST(fp32_tiles_fit_the_shape) {
    static const struct {
        size_t m, n, k;
        const char *variant;
    } shapes[] = {
        {1, 4096, 4096, "gpu-vector"}, {4096, 1, 4096, "gpu-vector"},
        {2, 4096, 4096, "gpu-flat"},   {32, 4096, 4096, "gpu-flat"},
        {33, 4096, 4096, "gpu-small"}, {4096, 2, 4096, "gpu-tall"},
        {4096, 32, 4096, "gpu-tall"},  {4096, 33, 4096, "gpu-small"},
        {32, 64, 4096, "gpu-small"},   {1280, 1408, 1024, "gpu-small"},
        {1280, 1536, 1024, "gpu"},     {4096, 4096, 4096, "gpu-large"},
        {4096, 4096, 511, "gpu"},      {4096, 4096, 513, "gpu-large"},
        {64, 64, 262144, "gpu-small"}, {768, 768, 768, "gpu-small"},
        {768, 864, 768, "gpu-medium"}, {768, 864, 255, "gpu-short"},
        {512, 512, 255, "gpu-small"},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        assert_string_equal(sgemm_choice(90, shapes[i].m, shapes[i].n, shapes[i].k, false),
                            shapes[i].variant);
    assert_string_equal(sgemm_choice(0, 4096, 4096, 4096, false), "gpu-light");
}

TEST(split_needs_tensor_cores_and_a_shape_that_gains) {
    assert_string_equal(sgemm_choice(90, 4096, 4096, 256, true), "split-wgmma");
    assert_string_equal(sgemm_choice(80, 4096, 4096, 256, true), "split-mma");
    assert_string_equal(sgemm_choice(120, 4096, 4096, 256, true), "split-mma");
    assert_string_equal(sgemm_choice(75, 4096, 4096, 256, true), "gpu-large");
    assert_string_equal(sgemm_choice(90, 4096, 4096, 252, true), "gpu-large");
    assert_string_equal(sgemm_choice(90, 512, 512, 512, true), "gpu-small");
}

TEST(an_empty_batch_may_ask_for_split_math) {
    struct device device = nvidia_gpu(90);
    struct sgemm_problem empty = {4096, 4096, 4096, .batches = 0, .may_split = true};
    assert_true(choose_variant(&sgemm_operation, &device, &empty, NULL)->split_math);
}

static const char *cpu_choice(size_t m, size_t n, size_t k, bool transpose_b) {
    struct device device = pocl_cpu();
    struct sgemm_problem problem = {.m = m,
                                    .n = n,
                                    .k = k,
                                    .batches = 1,
                                    .a = {.line = k, .term = 1},
                                    .b = {.line = transpose_b ? k : 1, .term = transpose_b ? 1 : n},
                                    .c = {.ld = n, .alpha = 1}};
    return choose_variant(&sgemm_operation, &device, &problem, NULL)->name;
}

TEST(a_cpu_packs_no_long_factor_for_a_few_rows_or_columns) {
    for (size_t few = 1; few <= 64; few++) {
        for (int transposed = 0; transposed < 2; transposed++) {
            assert_string_equal(cpu_choice(few, 4096, 4096, transposed), "cpu-thin");
            assert_string_equal(cpu_choice(4096, few, 4096, transposed), "cpu-thin");
        }
    }
}

TEST(a_cpu_packs_squares_and_short_sums) {
    assert_string_equal(cpu_choice(256, 256, 256, false), "cpu");
    assert_string_equal(cpu_choice(64, 65536, 16, false), "cpu");
    assert_string_equal(cpu_choice(16, 65536, 16, true), "cpu");
}

TEST(a_dot_product_fills_its_vectors_with_terms) {
    assert_string_equal(cpu_choice(1, 1, 1000000, false), "cpu-vector");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_batch_may_ask_for_split_math),
        cmocka_unit_test(fp32_tiles_fit_the_shape),
        cmocka_unit_test(split_needs_tensor_cores_and_a_shape_that_gains),
        cmocka_unit_test(a_cpu_packs_no_long_factor_for_a_few_rows_or_columns),
        cmocka_unit_test(a_cpu_packs_squares_and_short_sums),
        cmocka_unit_test(a_dot_product_fills_its_vectors_with_terms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
