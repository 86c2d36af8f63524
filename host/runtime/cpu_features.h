/* Which vector instructions the kernels of a CPU device may use.
 *
 * A driver's compiler often knows less than the CPU has: PoCL takes every AVX-512 CPU for a
 * Skylake, and Intel's runtime parses kernels for no CPU at all. So the host queries its own CPU,
 * and passes the features to the compiler if it is sure that the kernels will run on that CPU. */
#ifndef CPU_FEATURES_H
#define CPU_FEATURES_H

#include <stdbool.h>
#include <stddef.h>

enum cpu_feature {
    CPU_AVX2 = 1 << 0,
    CPU_AVX512 = 1 << 1, /* as on Skylake: F, BW, DQ and VL */
    CPU_AVX512_VNNI = 1 << 2,
    CPU_AVX512_POPCOUNT = 1 << 3, /* VPOPCNTDQ */
    CPU_NEON = 1 << 4,
    CPU_NEON_DOT = 1 << 5,
    CPU_AVX_VNNI = 1 << 6, /* VNNI for vectors of 32 bytes, which needs no AVX-512 */
    CPU_AMX = 1 << 7,      /* usable only after os_request_amx */
};

/* What is known of a device and of the host. Plain data, so that tests can make it up. */
struct cpu_evidence {
    unsigned host_features;
    const char *platform; /* its name */
    bool is_cpu;
    bool
        runs_host_functions; /* as native kernels, which proves that the device is the host's CPU */
    bool is_retargeted;      /* the user has told the driver which CPU to compile for */
};

/* The features that the host's CPU has, and whose registers the operating system saves. */
unsigned host_cpu_features(void);

/* Whether the environment names a CPU for this platform's compiler. */
bool platform_is_retargeted(const char *platform);

unsigned usable_cpu_features(const struct cpu_evidence *evidence);

/* Appends the macros that cl/lib/base.cl reads. As build options, they are part of a driver's cache
 * key, so machines with different CPUs can safely share a cache. */
void add_cpu_options(unsigned features, char *options, size_t room);

#endif
