/* Which CPU instructions a device's kernels are offered, and what dispatch makes of them.
 * tests/cli/test_cpu_paths.py follows the offer into the kernels. */
#include "choice.h"
#include "made_up_devices.h"
#include "testing.h"

#include "sgemm/problem.h"

#include <stdlib.h>
#include <string.h>

#define POCL_PLATFORM "Portable Computing Language"
#define INTEL_PLATFORM "Intel(R) OpenCL"

enum {
    SKYLAKE = CPU_AVX2 | CPU_AVX512,
    CASCADE_LAKE = SKYLAKE | CPU_AVX512_VNNI,
    ICE_LAKE = CASCADE_LAKE | CPU_AVX512_POPCOUNT,
    ALDER_LAKE = CPU_AVX2 | CPU_AVX_VNNI,
    SAPPHIRE_RAPIDS = ICE_LAKE | CPU_AVX_VNNI | CPU_AMX,
    NEOVERSE = CPU_NEON | CPU_NEON_DOT,
};

static struct cpu_evidence the_host(const char *platform, unsigned features) {
    return (struct cpu_evidence){.host_features = features,
                                 .platform = platform,
                                 .is_cpu = true,
                                 .runs_host_functions = true};
}

static unsigned usable(struct cpu_evidence evidence) {
    return usable_cpu_features(&evidence);
}

TEST(pocl_gets_what_the_host_has_and_no_more) {
    const unsigned hosts[] = {0,          CPU_AVX2,        SKYLAKE,  CASCADE_LAKE, ICE_LAKE,
                              ALDER_LAKE, SAPPHIRE_RAPIDS, CPU_NEON, NEOVERSE};
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        assert_int_equal(usable(the_host(POCL_PLATFORM, hosts[i])), hosts[i]);
}

TEST(intel_gets_vnni_only_beside_vpopcntdq) {
    assert_int_equal(usable(the_host(INTEL_PLATFORM, ICE_LAKE)), ICE_LAKE);
    assert_int_equal(usable(the_host(INTEL_PLATFORM, CASCADE_LAKE)), SKYLAKE);
    assert_int_equal(usable(the_host(INTEL_PLATFORM, CPU_AVX2)), CPU_AVX2);
    assert_int_equal(usable(the_host(INTEL_PLATFORM, 0)), 0);
}

TEST(intel_gets_nothing_that_needs_assembly) {
    assert_int_equal(usable(the_host(INTEL_PLATFORM, SAPPHIRE_RAPIDS)), ICE_LAKE);
    assert_int_equal(usable(the_host(INTEL_PLATFORM, ALDER_LAKE)), CPU_AVX2);
}

TEST(a_device_that_is_not_the_host_gets_nothing) {
    struct cpu_evidence remote = the_host(POCL_PLATFORM, ICE_LAKE), gpu = remote;
    remote.runs_host_functions = false;
    gpu.is_cpu = false;
    assert_int_equal(usable(remote), 0);
    assert_int_equal(usable(gpu), 0);
    assert_int_equal(usable(the_host("Oclgrind", ICE_LAKE)), 0);
    assert_int_equal(usable(the_host("rusticl", ICE_LAKE)), 0);
    assert_int_equal(usable(the_host("Intel(R) OpenCL Graphics", ICE_LAKE)), 0);
}

TEST(a_driver_that_was_given_another_target_gets_nothing) {
    static const struct {
        const char *variable, *platform, *other_platform;
    } targets[] = {
        {"POCL_LLVM_CPU_NAME", POCL_PLATFORM, INTEL_PLATFORM},
        {"POCL_KERNELLIB_NAME", POCL_PLATFORM, INTEL_PLATFORM},
        {"CL_CONFIG_CPU_TARGET_ARCH", INTEL_PLATFORM, POCL_PLATFORM},
    };
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        unsetenv(targets[i].variable);
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        assert_false(platform_is_retargeted(targets[i].platform));
        setenv(targets[i].variable, "haswell", 1);
        assert_true(platform_is_retargeted(targets[i].platform));
        assert_false(platform_is_retargeted(targets[i].other_platform));
        unsetenv(targets[i].variable);
    }
    struct cpu_evidence evidence = the_host(POCL_PLATFORM, ICE_LAKE);
    evidence.is_retargeted = true;
    assert_int_equal(usable(evidence), 0);
}

static void assert_options(unsigned features, const char *expected) {
    char options[OPTIONS_BYTES] = "-DGROUP=1";
    add_cpu_options(features, options, sizeof options);
    assert_string_equal(options + strlen("-DGROUP=1 "), expected);
}

/* PoCL calls the three x86 CPUs by one name, so only the options part them in its cache. */
TEST(cpus_with_other_instructions_get_other_options) {
    assert_options(0, "-DNATIVE_CPU");
    assert_options(SKYLAKE, "-DNATIVE_CPU -DHOST_AVX2");
    assert_options(CASCADE_LAKE, "-DNATIVE_CPU -DHOST_AVX2 -DHOST_VNNI");
    assert_options(ICE_LAKE, "-DNATIVE_CPU -DHOST_AVX2 -DHOST_VNNI -DHOST_VPOPCNTDQ");
    assert_options(ALDER_LAKE, "-DNATIVE_CPU -DHOST_AVX2 -DHOST_AVX_VNNI");
    assert_options(CPU_NEON, "-DNATIVE_CPU");
    assert_options(NEOVERSE, "-DNATIVE_CPU -DHOST_DOTPROD");
}

static const char *sgemm_variant(unsigned features) {
    const size_t side = 4096;
    struct sgemm_problem square = {.m = side,
                                   .n = side,
                                   .k = side,
                                   .batches = 1,
                                   .a = {.line = side, .term = 1},
                                   .b = {.line = 1, .term = side}};
    struct device device = pocl_cpu();
    device.cpu_features = features;
    return choose_variant(&sgemm_operation, &device, &square, NULL)->name;
}

TEST(only_avx512_gets_the_wide_fp32_kernel) {
    assert_string_equal(sgemm_variant(0), "cpu");
    assert_string_equal(sgemm_variant(CPU_AVX2), "cpu");
    assert_string_equal(sgemm_variant(NEOVERSE), "cpu");
    assert_string_equal(sgemm_variant(SKYLAKE), "cpu-wide");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pocl_gets_what_the_host_has_and_no_more),
        cmocka_unit_test(intel_gets_vnni_only_beside_vpopcntdq),
        cmocka_unit_test(intel_gets_nothing_that_needs_assembly),
        cmocka_unit_test(a_device_that_is_not_the_host_gets_nothing),
        cmocka_unit_test(a_driver_that_was_given_another_target_gets_nothing),
        cmocka_unit_test(cpus_with_other_instructions_get_other_options),
        cmocka_unit_test(only_avx512_gets_the_wide_fp32_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
