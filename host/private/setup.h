/* What is wrong with this machine's OpenCL set-up, and how to put it right. Not installed. */
#ifndef SETUP_H
#define SETUP_H

#include <stdbool.h>

/* Receives one line for each fault. */
struct listener {
    void (*say)(void *user, const char *line);
    void *user;
};

/* Reports drivers that do not load or find no hardware, and platforms that have no device or cannot
 * compile. */
void diagnose_setup(struct listener listener);

/* Reports only the faults that suggest that a GPU is present but unused. It leaves out drivers that
 * find no hardware, since many machines have those. */
void diagnose_idle_gpu(struct listener listener);

#define INSTALL_A_DRIVER                                                                           \
    "install your GPU's OpenCL driver, or PoCL to use the CPU (on Debian and Ubuntu, the package " \
    "pocl-opencl-icd)"

#define MOVE_THE_KERNEL_CACHE                                                                      \
    "set POCL_CACHE_DIR to a folder that you can write to and that has room"

enum {
    FAULT_BYTES = 448 /* a line that fits in a bitmill_error, with room to spare */
};

/* Whether the platform of this name needs a kernel cache that it cannot write. If so, `fault`
 * names the folder, the cause and the fix. */
bool find_cache_fault(const char *platform, char fault[FAULT_BYTES]);

#endif
