/* What is wrong with this machine's OpenCL set-up, and how to put it right. */
#ifndef DIAGNOSE_H
#define DIAGNOSE_H

#include "basics.h"

/* Gives a line for each platform without devices. Returns the number of platforms. */
unsigned find_empty_platforms(void (*say)(void *user, const char *line), void *user);

/* A line with the fix, if NVIDIA's OpenCL driver is installed but the loader does not list it. */
const char *unregistered_nvidia_hint(void);

#define NO_PLATFORM_ADVICE                                                                         \
    "no OpenCL platform is installed; install your GPU's OpenCL driver, or PoCL to use the CPU "   \
    "(on Debian and Ubuntu, the package pocl-opencl-icd)"

#endif
