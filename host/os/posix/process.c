#include "os_process.h"

#include "basics.h"

#include <dlfcn.h>
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#ifdef __APPLE__
#include <sys/sysctl.h>
#include <xlocale.h>
#else
#include <sys/auxv.h>
#include <sys/syscall.h>
#endif

uint64_t os_process_id(void) {
    return (uint64_t)getpid();
}

const char *setting(const char *variable) {
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}

void os_set_variable(const char *variable, const char *value) {
    setenv(variable, value, 1);
}

void *os_load_library(const char *name) {
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL);
}

void *os_find_function(void *library, const char *name) {
    return dlsym(library ? library : RTLD_DEFAULT, name);
}

void os_describe_load_error(char *text, size_t room) {
    snprintf(text, room, "%s", dlerror());
}

double os_parse_double(const char *text, char **end) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); /* built in, so it costs nothing */
    *end = (char *)text;
    if (!plain)
        return 0;
    double value = strtod_l(text, end, plain);
    freelocale(plain);
    return value;
}

/* ---- The CPU ---- */

#if !defined(__aarch64__)
#define HAS_ARM_FEATURE(linux_bit, apple_name) false
#elif !defined(__APPLE__)
#define HAS_ARM_FEATURE(linux_bit, apple_name) (getauxval(AT_HWCAP) & (linux_bit))
#else
#define HAS_ARM_FEATURE(linux_bit, apple_name) sysctl_is_set(apple_name)

static bool sysctl_is_set(const char *name) {
    int value = 0;
    return sysctlbyname(name, &value, &(size_t){sizeof value}, NULL, 0) == 0 && value;
}
#endif

bool os_has_arm_crc(void) {
    return HAS_ARM_FEATURE(HWCAP_CRC32, "hw.optional.armv8_crc32");
}

bool os_has_arm_dot_product(void) {
    return HAS_ARM_FEATURE(HWCAP_ASIMDDP, "hw.optional.arm.FEAT_DotProd");
}

#if defined(__x86_64__) && defined(__linux__)
/* From Linux 5.16's headers, which older systems lack. */
enum {
    GET_SUPPORTED_STATE = 0x1021, /* ARCH_GET_XCOMP_SUPP */
    REQUEST_STATE = 0x1023,       /* ARCH_REQ_XCOMP_PERM */
    TILE_STATE = 18               /* XFEATURE_XTILEDATA */
};

/* Linux supports the tile registers only if the CPU has them, and all such CPUs multiply bytes. */
bool os_supports_amx(void) {
    unsigned long supported = 0;
    return syscall(SYS_arch_prctl, GET_SUPPORTED_STATE, &supported) == 0 &&
           supported >> TILE_STATE & 1;
}

int os_request_amx(void) {
    return syscall(SYS_arch_prctl, REQUEST_STATE, (long)TILE_STATE) == 0 ? 0 : errno;
}

#else
bool os_supports_amx(void) {
    return false;
}

int os_request_amx(void) {
    return ENOSYS;
}
#endif
