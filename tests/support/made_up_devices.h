/* Devices that no test machine has, as their drivers describe them. */
#ifndef MADE_UP_DEVICES_H
#define MADE_UP_DEVICES_H

#include "device.h"

#include <stdio.h>

#define NVIDIA "NVIDIA Corporation"
#define POCL "The pocl project"

static inline struct device made_up_gpu(const char *platform_vendor, const char *vendor,
                                        const char *name, unsigned units, size_t max_group,
                                        size_t local_bytes) {
    struct device device = {.info = {.type = BITMILL_DEVICE_GPU,
                                     .compute_units = units,
                                     .memory_bytes = 8 * GIB,
                                     .max_allocation_bytes = 2 * GIB},
                            .max_group = max_group,
                            .local_bytes = local_bytes,
                            .image_width = 16384,
                            .image_height = 16384,
                            .clock_mhz = 1500};
    snprintf(device.platform_vendor, sizeof device.platform_vendor, "%s", platform_vendor);
    snprintf(device.info.vendor, sizeof device.info.vendor, "%s", vendor);
    snprintf(device.info.name, sizeof device.info.name, "%s", name);
    device.info.ptx = device_takes_ptx(&device);
    return device;
}

static inline struct device nvidia_gpu(unsigned compute_capability) {
    struct device device = made_up_gpu(NVIDIA, NVIDIA, "NVIDIA GeForce", 80, 1024, 48 * KIB);
    device.info.compute_capability = compute_capability;
    return device;
}

static inline struct device amd_gpu(void) {
    const char *amd = "Advanced Micro Devices, Inc.";
    return made_up_gpu(amd, amd, "gfx1100", 48, 256, 64 * KIB);
}

static inline struct device intel_gpu(void) {
    const char *intel = "Intel(R) Corporation";
    struct device device = made_up_gpu(intel, intel, "Intel(R) Iris(R) Xe", 96, 512, 64 * KIB);
    device.info.unified_memory = true;
    return device;
}

static inline struct device apple_gpu(void) {
    struct device device = made_up_gpu("Apple", "Apple", "Apple M2", 10, 256, 32 * KIB);
    device.info.unified_memory = true;
    return device;
}

static inline struct device pocl_cuda_gpu(void) {
    struct device device = made_up_gpu(POCL, NVIDIA, "NVIDIA GeForce", 80, 1024, 48 * KIB);
    device.image_width = device.image_height = 0;
    return device;
}

static inline struct device rusticl_nvidia_gpu(void) {
    return made_up_gpu("Mesa/X.org", NVIDIA, "NV167", 80, 1024, 48 * KIB);
}

static inline struct device pocl_cpu(void) {
    struct device device = made_up_gpu(POCL, "AuthenticAMD", "pthread-EPYC", 128, 4096, 512 * KIB);
    device.info.type = BITMILL_DEVICE_CPU;
    device.info.unified_memory = true;
    return device;
}

#endif
