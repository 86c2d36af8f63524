/* Detects the host CPU's vector instructions, and decides which of them a driver may use. */
#include "cpu_features.h"

#include "basics.h"
#include "os_process.h"
#include "platforms.h"

#include <stdio.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>

#define HAS(feature) __builtin_cpu_supports(feature)

/* Older compilers have no name for this feature. */
static bool has_avx_vnni(void) {
    const unsigned leaf = 7, subleaf = 1, bit = 4;
    unsigned eax = 0, others[3];
    return __get_cpuid_count(leaf, subleaf, &eax, others, others + 1, others + 2) && eax >> bit & 1;
}

static unsigned avx512_features(void) {
    if (!HAS("avx512f") || !HAS("avx512bw") || !HAS("avx512dq") || !HAS("avx512vl"))
        return 0;
    return CPU_AVX512 | (HAS("avx512vnni") ? CPU_AVX512_VNNI : 0) |
           (HAS("avx512vpopcntdq") ? CPU_AVX512_POPCOUNT : 0);
}

/* The answer is kept, since a virtual machine takes microseconds for each CPUID instruction. */
unsigned host_cpu_features(void) {
    static _Atomic unsigned features;
    if (!features && HAS("avx2") && HAS("fma"))
        features = CPU_AVX2 | avx512_features() | (has_avx_vnni() ? CPU_AVX_VNNI : 0) |
                   (os_supports_amx() ? CPU_AMX : 0);
    return features;
}

#elif defined(__aarch64__)
unsigned host_cpu_features(void) {
    return CPU_NEON | (os_has_arm_dot_product() ? CPU_NEON_DOT : 0);
}

#else
unsigned host_cpu_features(void) {
    return 0;
}
#endif

/* The drivers that are known to compile for the host's CPU. Others, such as Oclgrind, say that they
 * are CPUs, and interpret their kernels. */
static const struct cpu_driver {
    const char *platform;
    unsigned vnni_needs;             /* other features, without which VNNI is not offered */
    unsigned unusable;               /* features that its kernels cannot use */
    const char *target_variables[2]; /* with which a user can name another CPU */
} cpu_drivers[] = {
    {.platform = "Portable Computing Language",
     .target_variables = {"POCL_LLVM_CPU_NAME", "POCL_KERNELLIB_NAME"}},
    /* Intel's runtime accepts no assembly, and an intrinsic that its own target lacks would end the
     * process. It is known to target VNNI only on a CPU that has VPOPCNTDQ too. */
    {.platform = "Intel(R) OpenCL",
     .vnni_needs = CPU_AVX512_POPCOUNT,
     .unusable = CPU_AVX_VNNI | CPU_AMX,
     .target_variables = {"CL_CONFIG_CPU_TARGET_ARCH"}},
};

static const struct cpu_driver *find_driver(const char *platform) {
    for (size_t i = 0; i < COUNT_OF(cpu_drivers); i++)
        if (!strcmp(cpu_drivers[i].platform, platform))
            return &cpu_drivers[i];
    return NULL;
}

bool platform_is_retargeted(const char *platform) {
    const struct cpu_driver *driver = find_driver(platform);
    for (size_t i = 0; driver && i < COUNT_OF(driver->target_variables); i++)
        if (driver->target_variables[i] && setting(driver->target_variables[i]))
            return true;
    return false;
}

unsigned usable_cpu_features(const struct cpu_evidence *evidence) {
    const struct cpu_driver *driver = find_driver(evidence->platform);
    bool is_host = evidence->is_cpu && evidence->runs_host_functions;
    if (!driver || !is_host || evidence->is_retargeted)
        return 0;
    unsigned features = evidence->host_features & ~driver->unusable;
    bool allows_vnni = (features & driver->vnni_needs) == driver->vnni_needs;
    return allows_vnni ? features : features & ~(unsigned)CPU_AVX512_VNNI;
}

void add_cpu_options(unsigned features, char *options, size_t room) {
    size_t used = strlen(options);
    snprintf(options + used, room - used, " -DNATIVE_CPU%s%s%s%s%s",
             features & CPU_AVX2 ? " -DHOST_AVX2" : "",
             features & CPU_AVX_VNNI ? " -DHOST_AVX_VNNI" : "",
             features & CPU_AVX512_VNNI ? " -DHOST_VNNI" : "",
             features & CPU_AVX512_POPCOUNT ? " -DHOST_VPOPCNTDQ" : "",
             features & CPU_NEON_DOT ? " -DHOST_DOTPROD" : "");
}
