/* What the device says of itself. SIMULATOR_CAPABILITY and SIMULATOR_UNITS set its compute
 * capability and its compute units. */
#include "driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

cl_int answer(const void *value, size_t bytes, size_t room, void *to, size_t *answered) {
    if (to && room < bytes)
        return CL_INVALID_VALUE;
    if (to)
        memcpy(to, value, bytes);
    if (answered)
        *answered = bytes;
    return CL_SUCCESS;
}

void *needed(void *pointer, const char *what) {
    if (!pointer) {
        fprintf(stderr, "simulator: could not get %s\n", what);
        abort();
    }
    return pointer;
}

static unsigned setting(const char *variable, unsigned usual) {
    const char *text = getenv(variable);
    return text ? (unsigned)strtoul(text, NULL, 10) : usual;
}

unsigned simulated_capability(void) {
    return setting("SIMULATOR_CAPABILITY", 90);
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info param_name,
                         size_t param_value_size, void *param_value, size_t *param_value_size_ret) {
    if (param_name == CL_PLATFORM_NAME || param_name == CL_PLATFORM_VENDOR)
        return ANSWER_TEXT("Simulated NVIDIA");
    return REAL(clGetPlatformInfo)(platform, param_name, param_value_size, param_value,
                                   param_value_size_ret);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret) {
    static const size_t extents[] = {MOST_ITEMS, 1, 1};
    switch (param_name) {
    case CL_DEVICE_NAME:
        return ANSWER_TEXT("Simulated GPU");
    case CL_DEVICE_VENDOR:
        return ANSWER_TEXT("Simulated NVIDIA");
    case CL_DEVICE_TYPE:
        return ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV:
        return ANSWER(cl_uint, simulated_capability() / 10);
    case CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV:
        return ANSWER(cl_uint, simulated_capability() % 10);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
        return ANSWER(cl_uint, setting("SIMULATOR_UNITS", 3));
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
        return ANSWER(size_t, MOST_ITEMS);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
        return ANSWER_BYTES(extents, sizeof extents);
    case CL_DEVICE_LOCAL_MEM_SIZE:
        return ANSWER(cl_ulong, 48 * KIB);
    case CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV:
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
    case CL_DEVICE_IMAGE_SUPPORT:
        return ANSWER(cl_bool, CL_FALSE);
    default:
        return REAL(clGetDeviceInfo)(device, param_name, param_value_size, param_value,
                                     param_value_size_ret);
    }
}
