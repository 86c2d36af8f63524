/* The OpenCL platforms: those that the loader lists, and drivers that nobody registered. */
#ifndef PLATFORMS_H
#define PLATFORMS_H

#include "failure.h"
#include "os_files.h"
#include "os_process.h"

/* The variable that names the library of one more driver, which need not be registered. */
#define EXTRA_DRIVER "BITMILL_EXTRA_DRIVER"

#define NVIDIA_LIBRARY "libnvidia-opencl.so.1"

enum {
    MOST_PLATFORMS = 64
};

struct platforms {
    cl_uint count;
    cl_platform_id ids[MOST_PLATFORMS];
};

/* The loader's platforms in its order, and then the platforms that it does not list. */
struct platforms list_platforms(bitmill_error *error);

/* Takes the next name from a list such as OCL_ICD_FILENAMES, which may be NULL. */
bool next_library(const char **list, char library[OS_PATH_BYTES]);

bool platforms_include(const struct platforms *list, cl_platform_id id);

/* 0 if the platform cannot tell: one broken driver must not hide the others. */
cl_uint count_devices(cl_platform_id platform);

/* A driver's library, opened as the loader would. The standard calls it an ICD. */
struct driver {
    bool loads;
    char load_error[256];
    cl_platform_id platform; /* the driver's first; NULL if it found no hardware */
};

struct driver open_driver(const char *library);

/* The name of the environment variable in which the user chose the drivers, or NULL. */
const char *variable_that_chooses_drivers(void);

#endif
