/* Functions of glibc that macOS or Windows lacks. basics.h includes this header, so the rest of the
 * host code calls these functions by their usual names. */
#ifndef OS_LIBC_H
#define OS_LIBC_H

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef _WIN32
#include <strings.h>

static inline double wall_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Windows cannot pass a block from aligned_alloc to free. */
#define aligned_free free

#else
#ifndef _UCRT
#error "build with a MinGW-w64 for the UCRT, whose errno is the one that Python and MSVC read"
#endif
#include <malloc.h>

/* windows.h would bring thousands of macros into every file. */
union _LARGE_INTEGER;
__declspec(dllimport) int QueryPerformanceCounter(union _LARGE_INTEGER *ticks);
__declspec(dllimport) int QueryPerformanceFrequency(union _LARGE_INTEGER *ticks_per_second);

static inline double wall_seconds(void) {
    int64_t ticks = 0, ticks_per_second = 1;
    QueryPerformanceCounter((union _LARGE_INTEGER *)&ticks);
    QueryPerformanceFrequency((union _LARGE_INTEGER *)&ticks_per_second);
    return (double)ticks / (double)ticks_per_second;
}

#define aligned_alloc(alignment, bytes) _aligned_malloc(bytes, alignment)
#define aligned_free _aligned_free

#ifndef ESTALE
#define ESTALE 10070 /* as in Windows Sockets */
#endif

#define memmem os_memmem
#define stpcpy os_stpcpy
#define strcasestr os_strcasestr
#define strndup os_strndup
#define strsep os_strsep
void *os_memmem(const void *data, size_t bytes, const void *wanted, size_t wanted_bytes);
char *os_stpcpy(char *to, const char *from);
char *os_strcasestr(const char *text, const char *wanted);
char *os_strndup(const char *text, size_t most);
char *os_strsep(char **rest, const char *separators);
#endif

#ifndef __linux__
#define memrchr os_memrchr
#define reallocarray os_reallocarray

static inline void *os_memrchr(const void *data, int wanted, size_t bytes) {
    while (bytes-- > 0)
        if (((const unsigned char *)data)[bytes] == (unsigned char)wanted)
            return (char *)data + bytes;
    return NULL;
}

static inline void *os_reallocarray(void *old, size_t count, size_t size) {
    size_t bytes = 0;
    return __builtin_mul_overflow(count, size, &bytes) ? NULL : realloc(old, bytes);
}
#endif

#endif
