/* PoCL compiles through files. If it cannot make its cache folder it has no devices, and if it
 * cannot write there every build fails. It says why in neither case. */
#include "platforms.h"
#include "setup.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Less than PoCL writes for the smallest of bitmill's programs. */
#define LEAST_ROOM (128 * KIB)

/* By PoCL's rules. */
static void name_folder(char folder[PATH_MAX]) {
    if (setting("POCL_CACHE_DIR"))
        snprintf(folder, PATH_MAX, "%s", setting("POCL_CACHE_DIR"));
    else if (setting("XDG_CACHE_HOME"))
        snprintf(folder, PATH_MAX, "%s/pocl/kcache", setting("XDG_CACHE_HOME"));
    else if (setting("HOME"))
        snprintf(folder, PATH_MAX, "%s/.cache/pocl/kcache", setting("HOME"));
    else
        snprintf(folder, PATH_MAX, "/tmp/pocl/kcache");
}

/* The errno that stands in the way of making the folder and a file in it, or 0. */
static int obstacle(const char *folder) {
    char path[PATH_MAX + 2];
    snprintf(path, sizeof path, "%s/.", folder); /* which a file in its place fails */
    char *nearest = path;
    while (access(nearest, W_OK | X_OK) != 0) {
        if (errno != ENOENT || !strcmp(nearest, "."))
            return errno;
        nearest = dirname(nearest);
    }
    struct statvfs disk;
    if (statvfs(nearest, &disk) == 0 && disk.f_blocks > 0 &&
        size_product(disk.f_bavail, disk.f_frsize) < LEAST_ROOM)
        return ENOSPC;
    struct rlimit file_bytes;
    if (getrlimit(RLIMIT_FSIZE, &file_bytes) == 0 && file_bytes.rlim_cur < LEAST_ROOM)
        return EFBIG;
    return 0;
}

bool find_cache_fault(const char *platform, char fault[FAULT_BYTES]) {
    if (!strstr(platform, "Portable Computing Language"))
        return false;
    char folder[PATH_MAX];
    name_folder(folder);
    int cause = obstacle(folder);
    if (cause)
        snprintf(fault, FAULT_BYTES,
                 "PoCL cannot write its kernel cache, %.256s: %s; " MOVE_THE_KERNEL_CACHE, folder,
                 strerror(cause));
    return cause != 0;
}
