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

static bool device_text(cl_device_id id, cl_device_info name, char *text, bitmill_error *error) {
    char whole[LONGEST_DRIVER_TEXT] = "";
    bool ok = QUERY(id, name, whole);
    snprintf(text, TEXT_BYTES, "%.*s", TEXT_BYTES - 1, whole);
    return ok;
}

static bool platform_text(cl_platform_id id, cl_platform_info name, char *text,
                          bitmill_error *error) {
    char whole[LONGEST_DRIVER_TEXT] = "";
    bool ok = OPENCL(error, clGetPlatformInfo, id, name, sizeof whole, whole, NULL);
    snprintf(text, TEXT_BYTES, "%.*s", TEXT_BYTES - 1, whole);
    return ok;
}

bool device_takes_ptx(const struct device *device) {
    return strstr(device->platform_vendor, "NVIDIA") && strstr(device->info.vendor, "NVIDIA");
}

static bool read_names(cl_device_id id, struct device *device, bitmill_error *error) {
    bitmill_device_info *info = &device->info;
    cl_platform_id platform = NULL;
    return OPENCL(error, clGetDeviceInfo, id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform,
                  NULL) &&
           platform_text(platform, CL_PLATFORM_NAME, info->platform, error) &&
           platform_text(platform, CL_PLATFORM_VENDOR, device->platform_vendor, error) &&
           device_text(id, CL_DEVICE_NAME, info->name, error) &&
           device_text(id, CL_DEVICE_VENDOR, info->vendor, error) &&
           device_text(id, CL_DRIVER_VERSION, info->driver, error);
}

static bool read_limits(cl_device_id id, struct device *device, bitmill_error *error) {
    bitmill_device_info *info = &device->info;
    cl_device_type type = 0;
    cl_ulong local_bytes = 0;
    cl_bool images = CL_FALSE, unified = CL_FALSE;
    size_t extents[16] = {0};
    if (!(QUERY(id, CL_DEVICE_TYPE, type) &&
          QUERY(id, CL_DEVICE_MAX_COMPUTE_UNITS, info->compute_units) &&
          QUERY(id, CL_DEVICE_MAX_CLOCK_FREQUENCY, device->clock_mhz) &&
          QUERY(id, CL_DEVICE_GLOBAL_MEM_SIZE, info->memory_bytes) &&
          QUERY(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, info->max_allocation_bytes) &&
          QUERY(id, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, info->cache_bytes) &&
          QUERY(id, CL_DEVICE_HOST_UNIFIED_MEMORY, unified) &&
          QUERY(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, device->max_group) &&
          QUERY(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, extents) &&
          QUERY(id, CL_DEVICE_LOCAL_MEM_SIZE, local_bytes) &&
          QUERY(id, CL_DEVICE_IMAGE_SUPPORT, images)))
        return false;
    info->type = type & CL_DEVICE_TYPE_GPU   ? BITMILL_DEVICE_GPU
                 : type & CL_DEVICE_TYPE_CPU ? BITMILL_DEVICE_CPU
                                             : BITMILL_DEVICE_OTHER;
    info->unified_memory = unified;
    device->max_group = smaller(device->max_group, extents[0]);
    device->local_bytes = local_bytes;
    return !images || (QUERY(id, CL_DEVICE_IMAGE2D_MAX_WIDTH, device->image_width) &&
                       QUERY(id, CL_DEVICE_IMAGE2D_MAX_HEIGHT, device->image_height));
}

static bool read_device(cl_device_id id, struct device *device, bitmill_error *error) {
    *device = (struct device){.info = {.struct_size = sizeof device->info, .id = id}};
    if (!read_names(id, device, error) || !read_limits(id, device, error))
        return false;
    device->info.ptx = device_takes_ptx(device);
    cl_uint major = 0, minor = 0;
    /* Only NVIDIA's driver tells. Any other GPU may be driving a display. */
    cl_bool watchdog = device->info.type == BITMILL_DEVICE_GPU;
    if (device->info.ptx && !(QUERY(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, major) &&
                              QUERY(id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, minor) &&
                              QUERY(id, CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV, watchdog)))
        return false;
    device->has_watchdog = watchdog;
    device->info.compute_capability = major * 10 + minor;
    return true;
}

/* A platform that cannot list its devices has none: one broken driver must not hide the others. */
static cl_uint devices_on(cl_platform_id platform) {
    cl_uint count = 0;
    return clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count) == CL_SUCCESS ? count : 0;
}

static void read_platform(cl_platform_id platform, cl_uint number, struct device *devices,
                          cl_uint count, bitmill_error *error) {
    cl_device_id *ids = allocate(error, count, sizeof(cl_device_id));
    if (ids && OPENCL(error, clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, count, ids, NULL))
        for (cl_uint i = 0; i < count && read_device(ids[i], &devices[i], error); i++)
            snprintf(devices[i].info.index, sizeof devices[i].info.index, "%u:%u", number, i);
    free(ids);
}

struct device *device_list(size_t *count, bitmill_error *error) {
    enum {
        MOST_PLATFORMS = 64
    };
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0, counts[MOST_PLATFORMS];
    *count = 0;
    cl_int code = clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count);
    if (code != CL_PLATFORM_NOT_FOUND_KHR && !opencl_ok(error, code, "clGetPlatformIDs"))
        return NULL;
    platform_count = code == CL_SUCCESS ? (cl_uint)smaller(platform_count, MOST_PLATFORMS) : 0;

    size_t total = 0;
    for (cl_uint p = 0; p < platform_count; p++)
        total += counts[p] = devices_on(platforms[p]);
    struct device *devices = allocate(error, total, sizeof *devices), *next = devices;
    for (cl_uint p = 0; p < platform_count && !error->status; next += counts[p++])
        if (counts[p] > 0)
            read_platform(platforms[p], p, next, counts[p], error);
    if (error->status) {
        free(devices);
        return NULL;
    }
    *count = total;
    return devices;
}

bool device_describe(cl_device_id id, struct device *device, bitmill_error *error) {
    size_t count = 0, at = 0;
    struct device *devices = device_list(&count, error);
    if (!devices)
        return false;
    while (at < count && devices[at].info.id != id)
        at++;
    if (at < count)
        *device = devices[at];
    free(devices);
    return at < count || read_device(id, device, error);
}

bitmill_status bitmill_device_count(size_t *count, bitmill_error *error) {
    bitmill_error outcome = {0};
    if (count)
        free(device_list(count, &outcome));
    else
        REJECT(&outcome, "count is NULL");
    return conclude(&outcome, error);
}

bitmill_status bitmill_device_describe(size_t position, bitmill_device_info *info,
                                       bitmill_error *error) {
    bitmill_error outcome = {0};
    size_t count = 0;
    struct device *devices = device_list(&count, &outcome);
    if (position < count)
        export_struct(&devices[position].info, sizeof *info, info, "info", &outcome);
    else
        REJECT(&outcome, "position is %zu; it must be below the device count, %zu", position,
               count);
    free(devices);
    return conclude(&outcome, error);
}
