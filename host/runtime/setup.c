/* Diagnoses the OpenCL set-up. The loader silently skips a faulty driver, so this file repeats the
 * loader's steps to find the reason. */
#include "setup.h"

#include "os_files.h"
#include "platforms.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define CHECK_THE_HARDWARE                                                                         \
    "check that its hardware is present, that its kernel driver is loaded, and that you may open " \
    "it (the groups video and render)"

struct diagnosis {
    struct listener listener;
    bool is_thorough; /* a driver without hardware counts as a fault */
};

PRINTF_LIKE(2, 3) static void tell(struct diagnosis diagnosis, const char *format, ...) {
    char line[640];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    diagnosis.listener.say(diagnosis.listener.user, line);
}

/* `source` is the file or variable that names the library. NVIDIA's driver is used even if nothing
 * names it, so diagnose_nvidia makes the further checks of that driver. */
static void diagnose_library(struct diagnosis diagnosis, const char *library, const char *source) {
    struct driver driver = open_driver(library);
    if (!driver.loads)
        tell(diagnosis, "the driver that %s names does not load: %s; reinstall it, or remove %s",
             source, driver.load_error, source);
    else if (diagnosis.is_thorough && !driver.platform && !strstr(library, NVIDIA_LIBRARY))
        tell(diagnosis, "the driver that %s names finds no device; " CHECK_THE_HARDWARE, source);
}

/* An .icd file holds the name of one driver's library. */
static void diagnose_icd_file(void *user, const char *path) {
    struct diagnosis diagnosis = *(const struct diagnosis *)user;
    char library[OS_PATH_BYTES] = "";
    int file = os_open(path, OS_READ);
    if (file >= 0) {
        os_read(file, library, sizeof library - 1);
        os_close(file);
    }
    library[strcspn(library, "\n")] = '\0';
    if (*library)
        diagnose_library(diagnosis, library, path);
    else
        tell(diagnosis, "%s is empty or cannot be read; it must name a driver's library", path);
}

static void diagnose_vendors(struct diagnosis diagnosis) {
    const char *vendors = setting("OCL_ICD_VENDORS");
    if (!vendors)
        vendors =
            setting("OPENCL_VENDOR_PATH") ? setting("OPENCL_VENDOR_PATH") : "/etc/OpenCL/vendors";
    /* Besides a folder, ocl-icd takes one file of it. */
    const char *extension = strrchr(vendors, '.');
    if (!extension || strcmp(extension, ".icd") != 0)
        os_visit_files(vendors, ".icd", diagnose_icd_file, &diagnosis);
    else if (os_exists(vendors))
        diagnose_icd_file(&diagnosis, vendors);
}

static void diagnose_filenames(struct diagnosis diagnosis) {
    char library[OS_PATH_BYTES];
    for (const char *rest = setting("OCL_ICD_FILENAMES"); next_library(&rest, library);)
        diagnose_library(diagnosis, library, "OCL_ICD_FILENAMES");
}

static void diagnose_nvidia(struct diagnosis diagnosis, const struct platforms *listed) {
    struct driver driver = open_driver(NVIDIA_LIBRARY);
    const char *variable = variable_that_chooses_drivers();
    if (driver.loads && !driver.platform)
        tell(diagnosis, "NVIDIA's OpenCL driver is installed, but finds no GPU; check that "
                        "nvidia-smi works, and that CUDA_VISIBLE_DEVICES hides nothing");
    else if (driver.loads && variable && !platforms_include(listed, driver.platform))
        tell(diagnosis, "NVIDIA's OpenCL driver is installed, but left out; unset %s to use it",
             variable);
}

static void diagnose_drivers(struct diagnosis diagnosis) {
    bitmill_error error = {0};
    struct platforms listed = list_platforms(&error);
    if (error.status)
        return;
    if (OS_HAS_ICD_FILES)
        diagnose_vendors(diagnosis);
    diagnose_filenames(diagnosis);
    diagnose_nvidia(diagnosis, &listed);
    if (setting(EXTRA_DRIVER) && !variable_that_chooses_drivers())
        diagnose_library(diagnosis, setting(EXTRA_DRIVER), EXTRA_DRIVER);
}

static const char *fix_for_empty(const char *platform) {
    if (strstr(platform, "rusticl"))
        return "set RUSTICL_ENABLE to your GPU's driver, such as iris or radeonsi (which Mesa 22 "
               "lacks)";
    if (strstr(platform, "Portable") && setting("POCL_DEVICES"))
        return "unset POCL_DEVICES";
    return CHECK_THE_HARDWARE;
}

static void diagnose_platforms(struct diagnosis diagnosis) {
    struct platforms listed = list_platforms(&(bitmill_error){0});
    for (cl_uint i = 0; i < listed.count; i++) {
        char name[256] = "", fault[FAULT_BYTES];
        clGetPlatformInfo(listed.ids[i], CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
        if (find_cache_fault(name, fault))
            tell(diagnosis, "%s", fault);
        else if (count_devices(listed.ids[i]) == 0)
            tell(diagnosis, "platform %u (%s) has no devices; %s", i, name, fix_for_empty(name));
    }
}

void diagnose_setup(struct listener listener) {
    struct diagnosis diagnosis = {listener, .is_thorough = true};
    diagnose_platforms(diagnosis);
    diagnose_drivers(diagnosis);
}

void diagnose_idle_gpu(struct listener listener) {
    diagnose_drivers((struct diagnosis){listener, .is_thorough = false});
}
