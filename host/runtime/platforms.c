#include "platforms.h"

#include "fork.h"

#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* The two functions by which a loader reaches a driver, from the extension cl_khr_icd. */
typedef void *find_function(const char *name);
typedef cl_int list_function(cl_uint room, cl_platform_id *ids, cl_uint *count);

const char *setting(const char *variable) {
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}

const char *variable_that_chooses_drivers(void) {
    if (setting("OCL_ICD_VENDORS"))
        return "OCL_ICD_VENDORS";
    return setting("OCL_ICD_FILENAMES") ? "OCL_ICD_FILENAMES" : NULL;
}

struct driver open_driver(const char *library) {
    struct driver driver = {0};
    /* It is never closed, since a driver may have started threads. */
    void *handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
    void *entry = handle ? dlsym(handle, "clGetExtensionFunctionAddress") : NULL;
    if (!entry) {
        snprintf(driver.load_error, sizeof driver.load_error, "%s", dlerror());
        return driver;
    }
    driver.loads = true;
    find_function *find = __extension__(find_function *) entry;
    list_function *list = __extension__(list_function *) find("clIcdGetPlatformIDsKHR");
    cl_uint count = 0;
    if (!list || list(1, &driver.platform, &count) != CL_SUCCESS || count == 0)
        driver.platform = NULL;
    return driver;
}

bool platforms_include(const struct platforms *list, cl_platform_id id) {
    for (cl_uint i = 0; i < list->count; i++)
        if (list->ids[i] == id)
            return true;
    return false;
}

static cl_platform_id nvidia_platform, extra_platform;

static void open_nvidia_driver(void) {
    nvidia_platform = open_driver(NVIDIA_LIBRARY).platform;
}

static void open_extra_driver(void) {
    if (setting(EXTRA_DRIVER))
        extra_platform = open_driver(setting(EXTRA_DRIVER)).platform;
}

static void add_platform(struct platforms *list, cl_platform_id id) {
    if (id && !platforms_include(list, id) && list->count < MOST_PLATFORMS)
        list->ids[list->count++] = id;
}

/* Containers get NVIDIA's libraries, but seldom the file that registers them, and pip can install a
 * driver but not register it. Every OpenCL object
 * starts with its driver's table of functions, so the loader serves a platform that it never
 * listed. Only a context's CL_CONTEXT_PLATFORM property is checked against that list. */
static void add_unregistered(struct platforms *list) {
    static pthread_once_t nvidia_once = PTHREAD_ONCE_INIT, extra_once = PTHREAD_ONCE_INIT;
    pthread_once(&nvidia_once, open_nvidia_driver);
    pthread_once(&extra_once, open_extra_driver);
    add_platform(list, nvidia_platform);
    add_platform(list, extra_platform);
}

struct platforms list_platforms(bitmill_error *error) {
    struct platforms list = {0};
    if (!may_use_drivers(error))
        return list;
    cl_uint registered = 0;
    cl_int code = clGetPlatformIDs(MOST_PLATFORMS, list.ids, &registered);
    if (code == CL_SUCCESS)
        list.count = (cl_uint)smaller(registered, MOST_PLATFORMS);
    else if (code != CL_PLATFORM_NOT_FOUND_KHR && !opencl_ok(error, code, "clGetPlatformIDs"))
        return list;
    if (!variable_that_chooses_drivers())
        add_unregistered(&list);
    return list;
}

cl_uint count_devices(cl_platform_id platform) {
    cl_uint count = 0;
    return clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count) == CL_SUCCESS ? count : 0;
}
