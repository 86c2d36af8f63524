/* Reading what one device can do, and whether bitmill can use it. */
#include "device.h"

#include <CL/cl_ext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define QUERY(id, name, field)                                                                     \
    OPENCL(error, clGetDeviceInfo, id, name, sizeof(field), &(field), NULL)

enum {
    TEXT_BYTES = sizeof((bitmill_device_info){0}.name),
    LONGEST_DRIVER_TEXT = 4096
};

static void device_text(cl_device_id id, cl_device_info name, char *text, bitmill_error *error) {
    char whole[LONGEST_DRIVER_TEXT] = "";
    QUERY(id, name, whole);
    snprintf(text, TEXT_BYTES, "%.*s", TEXT_BYTES - 1, whole);
}

static void platform_text(cl_platform_id id, cl_platform_info name, char *text,
                          bitmill_error *error) {
    char whole[LONGEST_DRIVER_TEXT] = "";
    OPENCL(error, clGetPlatformInfo, id, name, sizeof whole, whole, NULL);
    snprintf(text, TEXT_BYTES, "%.*s", TEXT_BYTES - 1, whole);
}

bool device_takes_ptx(const struct device *device) {
    return strstr(device->platform_vendor, "NVIDIA") && strstr(device->info.vendor, "NVIDIA");
}

static void read_names(cl_device_id id, struct device *device, bitmill_error *error) {
    bitmill_device_info *info = &device->info;
    device_text(id, CL_DEVICE_NAME, info->name, error);
    device_text(id, CL_DEVICE_VENDOR, info->vendor, error);
    device_text(id, CL_DRIVER_VERSION, info->driver, error);
    cl_platform_id platform = NULL;
    if (!OPENCL(error, clGetDeviceInfo, id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform,
                NULL))
        return;
    platform_text(platform, CL_PLATFORM_NAME, info->platform, error);
    platform_text(platform, CL_PLATFORM_VENDOR, device->platform_vendor, error);
}

static void read_processor(cl_device_id id, struct device *device, bitmill_error *error) {
    bitmill_device_info *info = &device->info;
    cl_device_type type = 0;
    QUERY(id, CL_DEVICE_TYPE, type);
    info->type = type & CL_DEVICE_TYPE_GPU   ? BITMILL_DEVICE_GPU
                 : type & CL_DEVICE_TYPE_CPU ? BITMILL_DEVICE_CPU
                                             : BITMILL_DEVICE_OTHER;
    QUERY(id, CL_DEVICE_MAX_COMPUTE_UNITS, info->compute_units);
    QUERY(id, CL_DEVICE_MAX_CLOCK_FREQUENCY, device->clock_mhz);

    size_t extents[16] = {0};
    QUERY(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, device->max_group);
    QUERY(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, extents);
    device->max_group = smaller(device->max_group, extents[0]);

    cl_device_fp_config fp32 = 0, fp64 = 0;
    QUERY(id, CL_DEVICE_SINGLE_FP_CONFIG, fp32);
    QUERY(id, CL_DEVICE_DOUBLE_FP_CONFIG, fp64);
    device->has_fp64 = fp64 != 0;
    device->keeps_subnormals = fp32 & CL_FP_DENORM;
    device->has_fma = fp32 & CL_FP_FMA;
}

static void read_memory(cl_device_id id, struct device *device, bitmill_error *error) {
    bitmill_device_info *info = &device->info;
    cl_ulong local_bytes = 0;
    cl_bool images = CL_FALSE, unified = CL_FALSE;
    QUERY(id, CL_DEVICE_GLOBAL_MEM_SIZE, info->memory_bytes);
    QUERY(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, info->max_allocation_bytes);
    QUERY(id, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, info->cache_bytes);
    QUERY(id, CL_DEVICE_HOST_UNIFIED_MEMORY, unified);
    QUERY(id, CL_DEVICE_LOCAL_MEM_SIZE, local_bytes);
    QUERY(id, CL_DEVICE_IMAGE_SUPPORT, images);
    info->unified_memory = unified;
    device->local_bytes = local_bytes;
    if (images) {
        QUERY(id, CL_DEVICE_IMAGE2D_MAX_WIDTH, device->image_width);
        QUERY(id, CL_DEVICE_IMAGE2D_MAX_HEIGHT, device->image_height);
    }
}

static void read_nvidia_extras(cl_device_id id, struct device *device, bitmill_error *error) {
    cl_uint major = 0, minor = 0;
    /* Only NVIDIA's driver reports a watchdog. Any other GPU may be driving a display. */
    cl_bool watchdog = device->info.type == BITMILL_DEVICE_GPU;
    device->info.ptx = device_takes_ptx(device);
    if (device->info.ptx) {
        QUERY(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, major);
        QUERY(id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, minor);
        QUERY(id, CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV, watchdog);
    }
    device->has_watchdog = watchdog;
    device->info.compute_capability = major * 10 + minor;
}

static void read_cpu_features(cl_device_id id, struct device *device, bitmill_error *error) {
    cl_device_exec_capabilities executes = 0;
    QUERY(id, CL_DEVICE_EXECUTION_CAPABILITIES, executes);
    struct cpu_evidence evidence = {.host_features = host_cpu_features(),
                                    .platform = device->info.platform,
                                    .is_cpu = device->info.type == BITMILL_DEVICE_CPU,
                                    .runs_host_functions = executes & CL_EXEC_NATIVE_KERNEL,
                                    .is_retargeted = platform_is_retargeted(device->info.platform)};
    device->cpu_features = usable_cpu_features(&evidence);
}

#define LACKS(...) fail(error, BITMILL_NO_DEVICE, __VA_ARGS__)

static void require_flag(cl_device_id id, cl_device_info name, const char *otherwise,
                         bitmill_error *error) {
    cl_bool flag = CL_FALSE;
    QUERY(id, name, flag);
    if (!flag)
        LACKS("%s", otherwise);
}

static void require_opencl_c(cl_device_id id, bitmill_error *error) {
    char version[TEXT_BYTES]; /* "OpenCL C MAJOR.MINOR", then the vendor's words */
    device_text(id, CL_DEVICE_OPENCL_C_VERSION, version, error);
    char *end = NULL;
    unsigned long major = strtoul(version + strcspn(version, "0123456789"), &end, 10);
    unsigned long minor = *end == '.' ? strtoul(end + 1, NULL, 10) : 0;
    if (major * 10 + minor < 12)
        LACKS("it has OpenCL C %lu.%lu, and bitmill needs 1.2", major, minor);
}

/* 64-bit integers are optional only in the embedded profile. */
static void require_64_bit_integers(cl_device_id id, bitmill_error *error) {
    char profile[TEXT_BYTES];
    device_text(id, CL_DEVICE_PROFILE, profile, error);
    size_t bytes = 0;
    if (!strstr(profile, "EMBEDDED") ||
        !OPENCL(error, clGetDeviceInfo, id, CL_DEVICE_EXTENSIONS, 0, NULL, &bytes))
        return;
    char *extensions = allocate(error, bytes + 1, 1);
    if (extensions &&
        OPENCL(error, clGetDeviceInfo, id, CL_DEVICE_EXTENSIONS, bytes, extensions, NULL) &&
        !strstr(extensions, "cles_khr_int64"))
        LACKS("it has no 64-bit integers");
    free(extensions);
}

struct device device_read(cl_device_id id) {
    struct device device = {.info = {.struct_size = sizeof device.info, .id = id}};
    /* Each step runs even after a failure, so that the device is listed with what is known. The
     * requirements come first, since an old device fails later queries too. */
    bitmill_error fault = {0};
    require_flag(id, CL_DEVICE_AVAILABLE, "its driver says that it is not available", &fault);
    require_flag(id, CL_DEVICE_COMPILER_AVAILABLE, "its driver has no compiler", &fault);
    require_opencl_c(id, &fault);
    require_64_bit_integers(id, &fault);
    require_flag(id, CL_DEVICE_ENDIAN_LITTLE, "it is big-endian", &fault);
    read_names(id, &device, &fault);
    read_processor(id, &device, &fault);
    read_memory(id, &device, &fault);
    read_nvidia_extras(id, &device, &fault);
    read_cpu_features(id, &device, &fault);

    device.cannot_work = fault.status != BITMILL_OK;
    device.compiles_at_launch = strstr(device.info.platform, "Portable Computing Language") != NULL;
    device.cuts_loops = strstr(device.info.name, "llvmpipe") != NULL;
    if (device.cuts_loops)
        fail(&fault, BITMILL_NO_DEVICE,
             "llvmpipe ends long loops early, so large problems give wrong results; PoCL runs "
             "them on the CPU");
    if (strstr(device.info.platform, "OpenCLOn12"))
        fail(&fault, BITMILL_NO_DEVICE,
             "OpenCLOn12 translates to Direct3D, and is reported to crash programs; the GPU's own "
             "driver has OpenCL");
    snprintf(device.info.problem, sizeof device.info.problem, "%.*s",
             (int)sizeof device.info.problem - 1, fault.message);
    return device;
}
