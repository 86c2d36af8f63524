/* Diagnoses PoCL's kernel cache. If PoCL cannot create its cache folder, it lists no devices, and
 * if it cannot write there, every build fails. PoCL gives no reason in either case. */
#include "os_files.h"
#include "platforms.h"
#include "setup.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* Less than PoCL writes for the smallest of bitmill's programs. */
#define LEAST_ROOM (128 * KIB)

/* Finds the cache folder in the same way as PoCL. */
static void name_folder(char folder[OS_PATH_BYTES]) {
    if (setting("POCL_CACHE_DIR"))
        snprintf(folder, OS_PATH_BYTES, "%s", setting("POCL_CACHE_DIR"));
    else if (setting("XDG_CACHE_HOME"))
        snprintf(folder, OS_PATH_BYTES, "%s/pocl/kcache", setting("XDG_CACHE_HOME"));
    else if (setting("HOME"))
        snprintf(folder, OS_PATH_BYTES, "%s/.cache/pocl/kcache", setting("HOME"));
    else
        snprintf(folder, OS_PATH_BYTES, "/tmp/pocl/kcache");
}

bool find_cache_fault(const char *platform, char fault[FAULT_BYTES]) {
    if (!strstr(platform, "Portable Computing Language"))
        return false;
    char folder[OS_PATH_BYTES];
    name_folder(folder);
    int cause = os_predict_write_error(folder, LEAST_ROOM);
    if (cause)
        snprintf(fault, FAULT_BYTES,
                 "PoCL cannot write its kernel cache, %.256s: %s; " MOVE_THE_KERNEL_CACHE, folder,
                 strerror(cause));
    return cause != 0;
}
