/* Lists the OpenCL platforms, including drivers that the loader does not know. */
#include "platforms.h"

#include "fork.h"
#include "os_files.h"
#include "os_threads.h"

#include <CL/cl_ext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The two functions by which a loader reaches a driver, from the extension cl_khr_icd. */
typedef void *find_function(const char *name);
typedef cl_int list_function(cl_uint room, cl_platform_id *ids, cl_uint *count);

const char *variable_that_chooses_drivers(void) {
    if (setting("OCL_ICD_VENDORS"))
        return "OCL_ICD_VENDORS";
    return setting("OCL_ICD_FILENAMES") ? "OCL_ICD_FILENAMES" : NULL;
}

struct driver open_driver(const char *library) {
    struct driver driver = {0};
    void *handle = os_load_library(library);
    void *entry = handle ? os_find_function(handle, "clGetExtensionFunctionAddress") : NULL;
    if (!entry) {
        os_describe_load_error(driver.load_error, sizeof driver.load_error);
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

bool next_library(const char **list, char library[OS_PATH_BYTES]) {
    if (!*list)
        return false;
    const char *start = *list + strspn(*list, OS_LIST_SEPARATOR);
    size_t length = strcspn(start, OS_LIST_SEPARATOR);
    snprintf(library, OS_PATH_BYTES, "%.*s", (int)length, start);
    *list = start + length;
    return length > 0;
}

static void add_platform(struct platforms *list, cl_platform_id id) {
    if (id && !platforms_include(list, id) && list->count < MOST_PLATFORMS)
        list->ids[list->count++] = id;
}

/* Drivers that the loader may not list. Every OpenCL object starts with its driver's table of
 * functions, so the loader serves their platforms all the same. Only a context's
 * CL_CONTEXT_PLATFORM property is checked against its list. */
static struct platforms named, unregistered;

/* Khronos's loader obeys this variable. ocl-icd, which a wheel carries, does not. */
static void open_named_drivers(void) {
    char library[OS_PATH_BYTES];
    for (const char *rest = setting("OCL_ICD_FILENAMES"); next_library(&rest, library);)
        add_platform(&named, open_driver(library).platform);
}

/* Containers get NVIDIA's libraries, but seldom the file that registers them. pip can install a
 * driver, but not register it. */
static void open_unregistered_drivers(void) {
    add_platform(&unregistered, open_driver(NVIDIA_LIBRARY).platform);
    if (setting(EXTRA_DRIVER))
        add_platform(&unregistered, open_driver(setting(EXTRA_DRIVER)).platform);
}

static void add_unlisted(struct platforms *list) {
    static os_once_flag named_once = OS_ONCE_INIT, unregistered_once = OS_ONCE_INIT;
    const struct platforms *more = &named;
    if (variable_that_chooses_drivers()) {
        os_once(&named_once, open_named_drivers);
    } else {
        os_once(&unregistered_once, open_unregistered_drivers);
        more = &unregistered;
    }
    for (cl_uint i = 0; i < more->count; i++)
        add_platform(list, more->ids[i]);
}

/* As it starts, Khronos's loader may cut OCL_ICD_FILENAMES at its first colon, in place. A child
 * process would then find only the first driver. */
static void start_loader(void) {
    char *libraries = getenv("OCL_ICD_FILENAMES");
    size_t length = libraries ? strlen(libraries) : 0;
    if (length > 0)
        clGetPlatformIDs(0, NULL, &(cl_uint){0});
    for (size_t i = 0; i < length; i++)
        if (libraries[i] == '\0')
            libraries[i] = *OS_LIST_SEPARATOR;
}

struct platforms list_platforms(bitmill_error *error) {
    struct platforms list = {0};
    if (!may_use_drivers(error))
        return list;
    static os_once_flag loader_once = OS_ONCE_INIT;
    os_once(&loader_once, start_loader);
    cl_uint registered = 0;
    cl_int code = clGetPlatformIDs(MOST_PLATFORMS, list.ids, &registered);
    if (code == CL_SUCCESS)
        list.count = (cl_uint)smaller(registered, MOST_PLATFORMS);
    else if (code != CL_PLATFORM_NOT_FOUND_KHR && !opencl_ok(error, code, "clGetPlatformIDs"))
        return list;
    add_unlisted(&list);
    return list;
}

cl_uint count_devices(cl_platform_id platform) {
    cl_uint count = 0;
    return clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count) == CL_SUCCESS ? count : 0;
}
