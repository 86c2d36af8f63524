/* Environment variables, dynamic libraries, and the CPU features that the system enables. */
#ifndef OS_PROCESS_H
#define OS_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#define OS_LIST_SEPARATOR ";"  /* between the paths in a variable */
#define OS_HAS_ICD_FILES false /* the registry names the OpenCL drivers */
#else
#define OS_LIST_SEPARATOR ":"
#define OS_HAS_ICD_FILES true
#endif

uint64_t os_process_id(void);

/* An environment variable's value, or NULL if it is unset or empty. */
const char *setting(const char *variable);
void os_set_variable(const char *variable, const char *value);

/* Returns NULL on failure. A library is never unloaded, since a driver may have started threads. */
void *os_load_library(const char *name);

/* If `library` is NULL, searches the libraries already loaded, such as the OpenCL loader. */
void *os_find_function(void *library, const char *name);

/* Describes the last failure of os_load_library or os_find_function. */
void os_describe_load_error(char *text, size_t room);

/* strtod with a decimal point, whatever locale the application has chosen. */
double os_parse_double(const char *text, char **end);

/* Both are false unless the CPU is arm64. */
bool os_has_arm_crc(void);
bool os_has_arm_dot_product(void);

/* Whether the system can save AMX's tile registers. */
bool os_supports_amx(void);

/* Asks the system to let this process use AMX, and returns 0 or the `errno` of its refusal.
 *
 * The permission covers every thread, old or new, and cannot be given back. It makes the frame of a
 * signal 8 KiB larger. So Linux refuses it if some thread's alternate signal stack is too small for
 * that, and afterwards refuses such stacks. Hence nothing asks until a kernel needs AMX. */
int os_request_amx(void);

#endif
