/* Linked into a copy of the program, this fails the OpenCL call that FAIL_OPENCL_CALL numbers. */
#include "shim.h"

#include <stdlib.h>

__attribute__((constructor)) static void arm(void) {
    const char *n = getenv("FAIL_OPENCL_CALL");
    shim_arm(OPENCL_FAULT, n ? strtoul(n, NULL, 10) : 0);
}
