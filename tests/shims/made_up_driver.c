/* An OpenCL driver whose GPUs can be listed, but not used. MADE_UP_DEVICES holds their names,
 * between spaces, and a name says what is wrong with the device: see `device_info`. Without names
 * the driver has no platform, as when the hardware is missing. */
#include "basics.h"

#include <CL/cl_icd.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

/* The loader finds the driver's functions at the start of each object. */
struct _cl_platform_id { /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
    const cl_icd_dispatch *functions;
};

struct _cl_device_id { /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
    const cl_icd_dispatch *functions;
    const char *name;
};

static struct _cl_platform_id the_platform;
static struct _cl_device_id devices[8];
static cl_uint device_count;

struct query {
    size_t room;
    void *to;
    size_t *answered;
};

static cl_int answer(struct query query, const void *value, size_t bytes) {
    if (query.to && query.room < bytes)
        return CL_INVALID_VALUE;
    if (query.to)
        memcpy(query.to, value, bytes);
    if (query.answered)
        *query.answered = bytes;
    return CL_SUCCESS;
}

static cl_int text(struct query query, const char *value) {
    return answer(query, value, strlen(value) + 1);
}

static cl_int flag(struct query query, cl_bool value) {
    return answer(query, &value, sizeof value);
}

/* NOLINTBEGIN(readability-non-const-parameter): the signatures are OpenCL's */
static cl_int platform_info(cl_platform_id platform, cl_platform_info what, size_t room, void *to,
                            size_t *answered) {
    (void)platform;
    struct query query = {room, to, answered};
    if (what == CL_PLATFORM_VERSION)
        return text(query, "OpenCL 1.2 made up");
    const char *name = getenv("MADE_UP_PLATFORM");
    if (what == CL_PLATFORM_NAME && name)
        return text(query, name);
    return text(query, what == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd" : "Made up");
}

static cl_int device_info(cl_device_id device, cl_device_info what, size_t room, void *to,
                          size_t *answered) {
    struct query query = {room, to, answered};
    const char *name = device->name;
    switch (what) {
    case CL_DEVICE_NAME:
    case CL_DEVICE_VENDOR:
    case CL_DRIVER_VERSION:
        return text(query, name);
    case CL_DEVICE_PLATFORM:
        return answer(query, &(cl_platform_id){&the_platform}, sizeof(cl_platform_id));
    case CL_DEVICE_TYPE:
        return answer(query, &(cl_device_type){CL_DEVICE_TYPE_GPU}, sizeof(cl_device_type));
    case CL_DEVICE_OPENCL_C_VERSION:
        return text(query, strstr(name, "old") ? "OpenCL C 1.1 Mesa 22.3" : "OpenCL C 2.0 ");
    case CL_DEVICE_PROFILE:
        return text(query, strstr(name, "embedded") ? "EMBEDDED_PROFILE" : "FULL_PROFILE");
    case CL_DEVICE_EXTENSIONS:
        return text(query, strstr(name, "int64") ? "cl_khr_fp16 cles_khr_int64" : "cl_khr_fp16");
    case CL_DEVICE_AVAILABLE:
        return flag(query, !strstr(name, "busy"));
    case CL_DEVICE_COMPILER_AVAILABLE:
        return flag(query, !strstr(name, "no-compiler"));
    case CL_DEVICE_ENDIAN_LITTLE:
        return flag(query, !strstr(name, "big-endian"));
    default: /* sizes and counts, of whatever width */
        return strstr(name, "silent") ? CL_INVALID_VALUE : answer(query, &(cl_uint){64}, 4);
    }
}
/* NOLINTEND(readability-non-const-parameter) */

static cl_int list_devices(cl_platform_id platform, cl_device_type type, cl_uint room,
                           cl_device_id *ids, cl_uint *count) {
    (void)platform;
    if (!(type & CL_DEVICE_TYPE_GPU))
        return CL_DEVICE_NOT_FOUND;
    for (cl_uint i = 0; i < room && i < device_count; i++)
        ids[i] = &devices[i];
    if (count)
        *count = device_count;
    return CL_SUCCESS;
}

static cl_context refuse_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *ids,
                                 void (*notify)(const char *, const void *, size_t, void *),
                                 void *user, cl_int *code) {
    (void)properties, (void)count, (void)ids, (void)notify, (void)user;
    *code = CL_DEVICE_NOT_AVAILABLE;
    return NULL;
}

__attribute__((constructor)) static void make_up_devices(void) {
    static const cl_icd_dispatch functions = {.clGetPlatformInfo = platform_info,
                                              .clGetDeviceIDs = list_devices,
                                              .clGetDeviceInfo = device_info,
                                              .clCreateContext = refuse_context};
    static char names[256];
    const char *wanted = getenv("MADE_UP_DEVICES");
    strncpy(names, wanted ? wanted : "", sizeof names - 1);
    the_platform.functions = &functions;
    char *rest = NULL;
    for (char *name = strtok_r(names, " ", &rest); name && device_count < COUNT_OF(devices);
         name = strtok_r(NULL, " ", &rest))
        devices[device_count++] = (struct _cl_device_id){&functions, name};
}

static cl_int list_platforms(cl_uint room, cl_platform_id *ids, cl_uint *count) {
    if (count)
        *count = device_count > 0;
    if (room > 0)
        ids[0] = &the_platform;
    return device_count > 0 ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR;
}

EXPORTED void *clGetExtensionFunctionAddress(const char *func_name) {
    if (!strcmp(func_name, "clGetPlatformInfo"))
        return __extension__(void *) platform_info;
    return !strcmp(func_name, "clIcdGetPlatformIDsKHR") ? __extension__(void *) list_platforms
                                                        : NULL;
}
