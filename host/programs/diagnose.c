#include "diagnose.h"

#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define NVIDIA_LIBRARY "libnvidia-opencl.so.1"

struct platforms {
    cl_uint count;
    cl_platform_id ids[64];
};

static struct platforms list_platforms(void) {
    struct platforms list = {0};
    if (clGetPlatformIDs(COUNT_OF(list.ids), list.ids, &list.count) != CL_SUCCESS)
        list.count = 0;
    list.count = (cl_uint)smaller(list.count, COUNT_OF(list.ids));
    return list;
}

unsigned find_empty_platforms(void (*say)(void *user, const char *line), void *user) {
    struct platforms list = list_platforms();
    for (cl_uint i = 0; i < list.count; i++) {
        cl_uint devices = 0;
        if (clGetDeviceIDs(list.ids[i], CL_DEVICE_TYPE_ALL, 0, NULL, &devices) == CL_SUCCESS &&
            devices > 0)
            continue;
        char name[256] = "", line[640];
        clGetPlatformInfo(list.ids[i], CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
        snprintf(line, sizeof line, "platform %u (%s) has no devices; %s", i, name,
                 strstr(name, "rusticl")
                     ? "set RUSTICL_ENABLE to your GPU's driver, such as radeonsi or iris"
                 : strstr(name, "Portable")
                     ? "unset POCL_DEVICES"
                     : "check that its hardware is present, that its kernel driver is "
                       "loaded, and that you may open it (the groups video and render)");
        say(user, line);
    }
    return list.count;
}

const char *unregistered_nvidia_hint(void) {
    struct platforms list = list_platforms();
    for (cl_uint i = 0; i < list.count; i++) {
        char vendor[256] = "";
        clGetPlatformInfo(list.ids[i], CL_PLATFORM_VENDOR, sizeof vendor - 1, vendor, NULL);
        if (strstr(vendor, "NVIDIA"))
            return NULL;
    }
    void *driver = dlopen(NVIDIA_LIBRARY, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!driver)
        return NULL;
    dlclose(driver);
    return "NVIDIA's OpenCL driver is installed but not registered, so its GPU is idle; "
           "write " NVIDIA_LIBRARY
           " into /etc/OpenCL/vendors/nvidia.icd, or set OCL_ICD_FILENAMES=" NVIDIA_LIBRARY;
}
