/* Which variant each kind of device gets. */
#include "choice.h"
#include "made_up_devices.h"
#include "sgemm/problem.h"
#include "testing.h"

#include <bitmill/bitmill.h>
#include <string.h>

/* Pascal, Volta, Turing, Ampere, Ada, Hopper and Blackwell. */
static const unsigned capabilities[] = {60, 61, 70, 75, 80, 86, 89, 90, 100, 120};

static const struct sgemm_problem square = {4096,
                                            4096,
                                            4096,
                                            1,
                                            .a = {.line = 4096, .term = 1},
                                            .b = {.line = 1, .term = 4096},
                                            .c = {.ld = 4096, .alpha = 1}};

static const struct {
    const struct operation *operation;
    const void *problem;
} streams[] = {
    {&popcount_operation, &(bitmill_popcount_args){.rows = 1, .row_bytes = GIB, .count_bytes = 8}},
    {&bitextract_operation, &(bitmill_bitinsert_args){.count = GIB, .word_bits = 32}},
    {&bitinsert_operation, &(bitmill_bitinsert_args){.count = GIB, .word_bits = 64}},
    {&bsmad_operation, &(bitmill_bsmad_args){.warps = MIB, .lanes = 32, 4, 4}},
};

#define FOR_EVERY_ROW()                                                                            \
    for (const struct operation *const *table = operations; *table; table++)                       \
        for (const struct variant *row = (*table)->variants;                                       \
             row < (*table)->variants + (*table)->variant_count; row++)

static void assert_streams_take(const struct device *device, const char *name) {
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        assert_string_equal(
            choose_variant(streams[i].operation, device, streams[i].problem, NULL)->name, name);
}

static enum audience sgemm_audience(const struct device *device) {
    return choose_variant(&sgemm_operation, device, &square, NULL)->audience;
}

static void assert_refuses_ptx(const struct device *device, const char *reason) {
    FOR_EVERY_ROW() {
        bitmill_error error = {0};
        if (!row->needs.ptx)
            continue;
        assert_false(device_supports(device, row, &error));
        assert_int_equal(error.status, BITMILL_UNSUPPORTED);
        assert_contains(error.message, reason);
    }
}

TEST(nvidia_gets_ptx_from_pascal_to_blackwell) {
    for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
        struct device device = nvidia_gpu(capabilities[i]);
        assert_streams_take(&device, "ptx");
        assert_int_equal(sgemm_audience(&device), FOR_GPUS);
    }
}

TEST(no_card_gets_instructions_newer_than_itself) {
    for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
        struct device device = nvidia_gpu(capabilities[i]);
        FOR_EVERY_ROW() {
            if (row->needs.ptx > capabilities[i])
                assert_false(device_supports(&device, row, &(bitmill_error){0}));
        }
    }
    struct device turing = nvidia_gpu(75);
    bitmill_error error = {0};
    assert_false(device_supports(&turing, &(struct variant){"mma", .needs.ptx = 80}, &error));
    assert_string_equal(error.message, "mma needs compute capability 8.0; the device has 7.5");
}

TEST(other_drivers_get_no_ptx_even_on_an_nvidia_card) {
    const struct device devices[] = {amd_gpu(), intel_gpu(), apple_gpu(), pocl_cuda_gpu(),
                                     rusticl_nvidia_gpu()};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        assert_refuses_ptx(&devices[i], "needs NVIDIA's OpenCL driver");
        assert_streams_take(&devices[i], "portable");
        assert_int_equal(sgemm_audience(&devices[i]), FOR_GPUS);
    }
}

TEST(asking_for_portable_code_rules_out_ptx) {
    struct device device = nvidia_gpu(90);
    device.portable = true;
    assert_refuses_ptx(&device, "only portable code");
    assert_streams_take(&device, "portable");
}

TEST(a_cpu_gets_its_own_kernels) {
    struct device device = pocl_cpu();
    assert_string_equal(
        choose_variant(&popcount_operation, &device, streams[0].problem, NULL)->name, "cpu");
    assert_int_equal(sgemm_audience(&device), FOR_CPUS);
}

TEST(the_last_row_runs_on_the_least_of_devices) {
    struct device least = made_up_gpu("", "", "", 1, 1, 16 * KIB);
    least.image_width = least.image_height = 0;
    for (const struct operation *const *table = operations; *table; table++) {
        const struct variant *last = &(*table)->variants[(*table)->variant_count - 1];
        assert_string_equal(last->name, "portable");
        assert_true(device_supports(&least, last, &(bitmill_error){0}));
        assert_int_equal(group_on(&least, last), 1);
        assert_true(last->audience == FOR_ANY_DEVICE && !last->refuses && !last->suits);
    }
}

TEST(helpers_run_on_the_least_of_devices_unless_they_serve_ptx) {
    struct device least = made_up_gpu("", "", "", 1, 1, 16 * KIB);
    for (const struct operation *const *table = helpers; *table; table++) {
        const struct variant *last = &(*table)->variants[(*table)->variant_count - 1];
        const struct operation *const *helped = operations;
        while (*helped && strcmp((*helped)->name, (*table)->helps) != 0)
            helped++;
        assert_non_null(*helped);
        assert_true(last->needs.ptx || device_supports(&least, last, &(bitmill_error){0}));
        assert_true(last->audience == FOR_ANY_DEVICE && !last->refuses && !last->suits);
    }
}

TEST(falling_back_ends_at_portable_and_passes_the_classic_rows) {
    struct device device = amd_gpu();
    const struct variant *last = NULL;
    for (const struct variant *row = NULL;
         (row = choose_variant(&sgemm_operation, &device, &square, row)); last = row)
        assert_true(row->audience == FOR_GPUS || row->audience == FOR_ANY_DEVICE);
    assert_ptr_equal(last, &sgemm_operation.variants[sgemm_operation.variant_count - 1]);
}

static void assert_not_named(struct device device, const char *name, bitmill_status status,
                             const char *reason) {
    bitmill_error error = {0};
    assert_null(named_variant(&sgemm_operation, &device, &square, name, &error));
    assert_int_equal(error.status, status);
    assert_contains(error.message, reason);
}

TEST(a_named_variant_runs_or_says_why_not) {
    struct device device = amd_gpu();
    assert_string_equal(
        named_variant(&sgemm_operation, &device, &square, "cpu", &(bitmill_error){0})->name, "cpu");
    assert_not_named(device, "fastest", BITMILL_INVALID_ARGUMENT, "naive, naive-image, tiled");
    assert_not_named(pocl_cuda_gpu(), "tiled-image", BITMILL_UNSUPPORTED, "the device has none");
    assert_not_named(device, "cpu-thin", BITMILL_UNSUPPORTED, "more memory than a GPU can spare");
    device.image_width = 2048;
    assert_not_named(device, "naive-image", BITMILL_UNSUPPORTED, "largest image");
    device.local_bytes = KIB;
    assert_not_named(device, "gpu", BITMILL_UNSUPPORTED, "local memory; the device has 1024");
    device.max_group = 64;
    assert_not_named(device, "tiled", BITMILL_UNSUPPORTED, "256 work-items; the device allows 64");
}

TEST(a_cpu_that_ends_long_loops_gets_variants_with_short_ones) {
    struct device llvmpipe = pocl_cpu();
    llvmpipe.cuts_loops = true;
    assert_streams_take(&llvmpipe, "portable");
    assert_int_equal(sgemm_audience(&llvmpipe), FOR_ANY_DEVICE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cpu_that_ends_long_loops_gets_variants_with_short_ones),
        cmocka_unit_test(nvidia_gets_ptx_from_pascal_to_blackwell),
        cmocka_unit_test(no_card_gets_instructions_newer_than_itself),
        cmocka_unit_test(other_drivers_get_no_ptx_even_on_an_nvidia_card),
        cmocka_unit_test(asking_for_portable_code_rules_out_ptx),
        cmocka_unit_test(a_cpu_gets_its_own_kernels),
        cmocka_unit_test(the_last_row_runs_on_the_least_of_devices),
        cmocka_unit_test(helpers_run_on_the_least_of_devices_unless_they_serve_ptx),
        cmocka_unit_test(falling_back_ends_at_portable_and_passes_the_classic_rows),
        cmocka_unit_test(a_named_variant_runs_or_says_why_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
